/* Finds the structure of JSON text without parsing or checking it. The text may come in pieces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one stands before the first byte. */
struct json_scan {
    size_t depth; /* brackets that are open */
    bool in_string, escaped;
};

/* Moves past the next bracket, comma or colon that has at most `depth` other brackets open around it, and
 * returns where that is. Returns `end` if there is none. */
const char *json_scan_next(struct json_scan *scan, const char *at, const char *end, size_t depth);
