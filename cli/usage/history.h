/* Reads the usage history, and adds what the jobs and slices that exist have used since. */
#pragma once

#include "api/usage_rows.h"
#include "cli.h"

struct history_reader {
    struct cli *cli;
    int64_t from_ms, until_ms, now_ms;
    void *user;
    /* Each chip-second comes once, in rows that are cut to those times. `namespace` is "" for the fleet. */
    void (*take)(void *user, const char *namespace, const struct usage_row *row);
    text_list notes; /* on what was left out */
};

/* Of a namespace, or with NULL of all that may be read. Both return NULL, or why they could not. */
const char *history_read_jobs(struct history_reader *reader, const char *namespace);
const char *history_read_fleet(struct history_reader *reader);
