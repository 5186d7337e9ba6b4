/* How a command on many objects is getting on. */
#pragma once

#include "cli.h"
#include "ui/screen.h"

struct tally {
    struct cli *cli;
    const char *noun;
    size_t count, done;
    text_list failed;
    struct spinner spinner;
};

/* Counts one with that exit status, and shows the progress on a terminal until tally_hide(). */
void tally_add(struct tally *tally, const char *name, int status);
void tally_add_failure(struct tally *tally, const char *name); /* of one that has been counted */
void tally_hide(struct tally *tally);

/* Names those that failed, and returns an exit status. */
int tally_finish(struct tally *tally);
