/* Text to and from standard, padded base64. */
#pragma once

#include "util/mem.h"

char *base64_encode(struct arena *arena, const char *text) NEVER_NULL;

/* Skips white space. NULL if the input is not base64, or if what it holds has a NUL byte. */
char *base64_decode(struct arena *arena, const char *encoded);
