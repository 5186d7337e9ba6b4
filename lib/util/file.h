#pragma once

#include "util/buf.h"

/* Appends a file, or what a pipe gives, to `text`. Returns 0, -EFBIG or another negative errno. The caller
 * releases `text` either way. */
int file_read(const char *path, size_t max_bytes, struct buf *text);
