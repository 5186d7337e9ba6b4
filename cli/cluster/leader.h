/* The controllers that hold a Lease, in whichever namespaces they were installed. */
#pragma once

#include "cluster/cluster.h"

struct leader {
    const char *namespace, *holder;
    int64_t renewed_ms, expires_ms;
};

/* Adds a struct leader, in the command's arena, for each Lease whose term has not run out. */
struct reply leaders_find(struct cli *cli, struct vec *leaders);

/* The name of its pod, if it runs in one. */
const char *leader_host(struct cli *cli, const struct leader *leader) NEVER_NULL;
