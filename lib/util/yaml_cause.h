/* What editors, web pages and chats do to YAML. The parser's own words would not name it. */
#pragma once

#include "util/mem.h"

/* "line 3: ..." for a parser that has failed at that line, or NULL if no such cause is found. */
const char *yaml_cause_of_failure(struct arena *arena, const char *text, size_t length, size_t line);

/* For an unquoted scalar, which takes in what only looks like a space. NULL if it is sound. */
const char *yaml_cause_in_scalar(struct arena *arena, const char *scalar);
