/* YAML 1.1 into JSON, as kubectl reads it: anchors, merges, `yes` and `no`, octal numbers. JSON is YAML too. */
#pragma once

#include "util/json.h"

#define YAML_MAX_BYTES (16 << 20)
#define YAML_MAX_DEPTH 100
#define YAML_MAX_VALUES 1000000 /* with aliases expanded */

/* Returns an array of the documents that are not empty, which the caller deletes. On failure it returns NULL,
 * and the caller frees the message in `*error`, which names the line. */
cJSON *yaml_to_json(const char *text, size_t length, char **error);
