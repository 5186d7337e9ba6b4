#pragma once

#include "util/buf.h"
#include "util/json.h"

/* Appends a text field of CSV that no spreadsheet takes for a formula, and no terminal for a command. */
void csv_add_text(struct arena *arena, struct buf *line, const char *text);

/* A line of the members' names if `is_heading`, else of their values. */
void csv_add_object(struct arena *arena, struct buf *text, const cJSON *object, bool is_heading);
