/* LeaderWorkerSets and RayClusters, whose gangs come and go, and their controllers. */
#pragma once

#include "gangs.h"

enum { MOST_GROUPS = 3 };

struct owner {
    struct stored *stored;
    struct stored *leaders; /* the StatefulSet of a LeaderWorkerSet */
    struct stored *budget;  /* that selects the first pod of each group, or NULL */
    struct gang groups[MOST_GROUPS];
    int64_t replicas;
    int64_t changed_ms;    /* the last change of it, its budget or a pod */
    bool waits_for_leader; /* workers are made only once their leader has a host */
    bool is_syncing;
};

void groups_submit(struct world *world, enum kind kind, const struct tpu_job *spec, struct job truth);
void groups_scale(struct world *world, struct owner *owner, int64_t replicas);
void groups_add_budget(struct world *world, struct owner *owner);
void groups_edit_budget(struct world *world, struct owner *owner, int64_t min_available);

/* For each change of the owner or of anything of its groups. */
void groups_notice(struct world *world, struct owner *owner);

/* How many of the group's pods exist. */
int64_t groups_count_pods(const struct gang *group);
