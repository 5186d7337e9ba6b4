/* The controller's core, run against a replica of the cluster. All that it sends to the real one are reads
 * and dry runs. */
#pragma once

#include "cluster/cluster.h"
#include "plan/replica.h"

struct rehearsal {
    struct cli *cli;
    struct replica replica;
    struct map applied; /* the keys of the jobs that the files name */
};

/* Reads the cluster. Like the next two, it returns an exit status. Call rehearsal_fini() either way. */
int rehearsal_open(struct cli *cli, struct rehearsal *rehearsal);

/* Applies an object with the server's defaults, and lets the core react. */
int rehearsal_apply(struct rehearsal *rehearsal, enum kind kind, const cJSON *document);

/* Runs on for a few seconds of the core's time, in which it brings every explanation up to date. */
int rehearsal_finish(struct rehearsal *rehearsal);

void rehearsal_fini(struct rehearsal *rehearsal);

/* False for a JobSet, Job or pod outside the managed namespaces. */
bool rehearsal_takes(struct rehearsal *rehearsal, enum kind kind, const cJSON *document);
