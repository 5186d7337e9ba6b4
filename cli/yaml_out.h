#pragma once

#include <stdio.h>

#include "util/json.h"

/* Writes one YAML document, without a leading "---", that reads back as `value`. */
void yaml_print(FILE *out, const cJSON *value);
