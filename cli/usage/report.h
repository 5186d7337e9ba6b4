/* Usage, added up: what `kubectl tpu usage -o json` prints. */
#pragma once

#include "cli.h"

/* As they are typed, or NULL. */
struct usage_question {
    const char *namespace; /* NULL: all */
    const char *by, *since, *until, *month;
    bool is_of_fleet; /* the items are then the fleet's */
};

struct usage_report {
    cJSON *json;     /* kept until the command ends; NULL on a failure */
    text_list keys;  /* the members that tell items apart */
    text_list notes; /* on what is left out */
    const char *problem;
    bool is_misuse;
};

struct usage_report usage_report(struct cli *cli, struct usage_question question);

/* Its items, under a line of headings. */
const char *usage_report_csv(struct arena *arena, const struct usage_report *report) NEVER_NULL;
