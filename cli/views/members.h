/* A job's pods: its workers, and its companions. */
#pragma once

#include "cluster/subject.h"

struct member {
    const struct pod *pod;
    const cJSON *json;
    const char *companion; /* NULL for a worker */
    int64_t index;         /* within its slice or its companion */
    const char *name;      /* "1/3" for worker 3 of slice 1, "head/0" for a companion */
    const char *slice;     /* the TpuSlice, while the history has the attempt */
};

/* From the pods that the subject's store has: by attempt, then workers before companions, then by index. */
struct vec members_of(const struct subject *subject);

/* Only those of the latest attempt that has any. */
struct vec members_latest(const struct subject *subject);

void members_draw(struct page *page, const struct vec *members);
cJSON *members_to_json(const struct vec *members) NEVER_NULL;
