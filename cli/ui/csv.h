#pragma once

#include "util/buf.h"

/* Appends a text field of CSV that no spreadsheet takes for a formula, and no terminal for a command. */
void csv_add_text(struct arena *arena, struct buf *line, const char *text);
