/* Users' own JobSets, Jobs and pods, as the admission policies leave them, and their controllers. */
#pragma once

#include "core/types/source.h"
#include "workload.h"

struct gang {
    struct stored *source;
    const struct tpu_job *spec; /* what it asks for, with a head as a companion */
    struct job truth;
    struct job *job; /* NULL until the controller has made its TpuSliceJob */
    struct gang_job *jobs;
    size_t job_count;
    bool is_syncing;

    /* Of one group of a source that has several. */
    struct owner *owner;
    const char *group;
    struct stored **pods;        /* the latest for each host */
    struct stored *stateful_set; /* of a LeaderWorkerSet's workers */
};

/* What the Job controller knows of one Job. */
struct gang_job {
    struct gang *gang;
    int64_t index, size;
    struct stored *stored, **pods; /* the latest for each index */
    bool *is_complete, *is_counted;
    bool is_failing, has_failed, has_succeeded, is_syncing;
    int64_t not_before_ms;
};

void gang_submit(struct world *world, enum kind kind, const struct tpu_job *spec, struct job truth);

struct ownership gang_owned_by(const char *kind, const struct stored *owner);

/* For each change of a source, or of one of its Jobs or pods. */
void gang_notice(struct world *world, struct stored *stored);

/* Someone else is about to delete that source or Job. */
void gang_note_struck(struct world *world, const struct stored *stored);

/* A draft of the source with a copy of its `struct source` to edit. */
struct source *gang_edit_source(struct world *world, const struct stored *stored, void **draft);
