/* The TpuSliceJob that the flags of `submit` describe. */
#pragma once

#include "cli.h"
#include "core/types/objects.h"

struct submission {
    const char *name;
    label_list values; /* of a variant of a sweep */
    const char *user;  /* or NULL */
};

/* The caller deletes the result. */
cJSON *submission_render(struct cli *cli, const struct submission *job) NEVER_NULL;
