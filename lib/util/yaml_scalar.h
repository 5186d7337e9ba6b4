/* What a YAML scalar means, by the rules of go-yaml v2, which kubectl uses. */
#pragma once

#include "util/json.h"

/* `tag` may be NULL; `plain` means neither quoted nor a block. The caller deletes the result. On failure it
 * is NULL, and `*problem` is a constant text. */
cJSON *yaml_scalar_to_json(const char *text, const char *tag, bool plain, const char **problem);
