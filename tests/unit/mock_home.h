/* Cuts a test off from the user: an empty environment, and a temporary folder as HOME and working folder. */
#pragma once

void mock_home_set_up(void);
void mock_home_tear_down(void);

/* Paths and texts live in unit_arena. */
const char *mock_path(const char *name);
const char *mock_write(const char *name, const char *text); /* makes its folders, and returns its path */
const char *mock_read(const char *name);                    /* "" if it is missing */

/* Sends standard error to a file, which mock_stderr() returns before it puts things back. */
void mock_capture_stderr(void);
const char *mock_stderr(void);
