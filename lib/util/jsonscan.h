/* Follows the nesting of JSON text a byte at a time, without parsing or checking it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one stands before the first byte. */
struct json_scan {
    size_t depth; /* brackets that are open */
    bool in_string, escaped;
};

/* Returns false for a byte of a string, quotes included. */
static inline bool json_scan_step(struct json_scan *scan, char byte)
{
    if (scan->in_string) {
        scan->in_string = scan->escaped || byte != '"';
        scan->escaped = !scan->escaped && byte == '\\';
        return false;
    }
    if (byte == '{' || byte == '[')
        scan->depth++;
    else if ((byte == '}' || byte == ']') && scan->depth)
        scan->depth--;
    scan->in_string = byte == '"';
    return !scan->in_string;
}
