/* The jobs that a command is about: those that it names, or those that its flags select. */
#pragma once

#include "cluster/subject.h"

#define SELECTION_FLAGS                                                                                      \
    {"selector", 'l', "SELECTOR", "The jobs with these labels, such as team=nlp"},                           \
        {"queue", 0, "QUEUE", "The jobs of this queue"}, {"sweep", 0, "SWEEP", "The jobs of this sweep"},    \
        {"failed", 0, NULL, "The jobs that have failed"}

bool selection_has_flags(const struct cli *cli);

/* Loads the jobs that the flags select, or without any all of them, as a list of struct item. Returns an exit
 * status. */
int selection_load(struct cli *cli, struct store *store, bool keep_json, struct vec *items);

struct action {
    int (*act)(struct subject *subject);
    bool (*suits)(const struct tpu_job *job); /* the flags select only such jobs; NULL for any */
    const char *question;                     /* "Delete", if a selection by flags has to be confirmed */
    bool takes_all;                           /* --all selects every job */
};

/* Acts on each job, whether or not that fails for another, and only then waits for what --wait asks. */
int selection_run(struct cli *cli, struct action action);

bool selection_is_unfinished(const struct tpu_job *job);
