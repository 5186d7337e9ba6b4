/* YAML 1.1 into JSON, as kubectl reads it: anchors, merges, `yes` and `no`, octal numbers, and the last of
 * two equal keys. It also takes one or more JSON objects in a row. */
#pragma once

#include "util/json.h"

/* These hold for the text, and again with its aliases expanded. */
enum { YAML_MAX_BYTES = 16U << 20U, YAML_MAX_DEPTH = 100, YAML_MAX_VALUES = 1000000 };

/* Returns an array of the documents that are not empty, which the caller deletes. On failure it returns
 * NULL, and the caller frees the message in `*error`, which names the line. */
cJSON *yaml_to_json(const char *text, size_t length, char **error);
