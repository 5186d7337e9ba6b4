/* What the oracle's parts share. */
#pragma once

#include <inttypes.h>

#include "util/str.h"

#include "../model/handlers.h"
#include "oracle.h"

struct oracle {
    int64_t surprised_ms; /* when a dead controller's write last landed */
    int64_t dry_runs;
    struct plan *plans; /* every reservation so far, newest first */
};

/* A job's status is about to go from `before` to `after`. */
struct transition {
    const struct request *request;
    const struct job *job;
    const char *key;
    const struct record *before, *after;
};

void holding_judge_record(struct world *world, const struct transition *change);
void holding_judge_labels(struct world *world, const struct request *request, const struct stored *node);
void holding_judge_jobset(struct world *world, const struct request *request, const struct run *run);
void holding_judge_force(struct world *world, const struct request *request, const struct worker *worker);
void holding_judge_release(struct world *world, const struct request *request, const struct job *job);
void holding_judge_settled(struct world *world);

void usage_judge_record(struct world *world, const struct transition *change);
void usage_judge_settled(struct world *world);

void capacity_judge_creation(struct world *world, const struct request *request);
void capacity_judge_settled(struct world *world);

void slices_judge_write(struct world *world, const struct request *request, const struct stored *target);
void slices_judge_launch(struct world *world, const struct request *request, const struct run *run);
void slices_judge_settled(struct world *world);

/* How many units like this one make a slice of the job. */
int64_t units_per_slice(const struct job *job, const struct slice *unit);

void gangs_judge_write(struct world *world, const struct request *request, const struct stored *target);
void gangs_judge_settled(struct world *world);

void eviction_judge_record(struct world *world, const struct transition *change);

void budgets_judge_victims(struct world *world, const struct transition *change);
bool budgets_protect(const struct world *world, const struct job *job);

void blame_judge_record(struct world *world, const struct transition *change);
void blame_note_list(struct world *world, enum kind kind);

/* Which jobs count against quota, besides the one that asks. */
struct usage_query {
    bool (*counts)(const struct world *world, const struct job *other, const struct usage_query *query);
    const struct job *asker;
    const char *flavor;
    int64_t chips;     /* that it asks for, if not chips_of() */
    bool minds_cohort; /* as in Kueue, a cohort that is past its quota takes even from what a queue never
                          lends */
};

/* The queue or cohort whose limit the asker would pass, or NULL. */
const char *usage_limit_passed(const struct world *world, const struct usage_query *query);

const struct quota *usage_quota(const struct tpu_queue *queue, const char *flavor);
bool usage_is_shared(const struct world *world, const struct tpu_queue *a, const struct tpu_queue *b);

/* Whether the job holds quota in the query's flavor. */
bool usage_is_admitted(const struct world *world, const struct job *other, const struct usage_query *query);

/* Whether its sender can be held to what other jobs' records say: a dead leader's write may land at any
 * time, and its successor cannot know of it at once. */
bool is_informed(const struct world *world, const struct request *request);

bool holds_full_set(const struct world *world, const struct run *run);
bool record_holds(const struct record *record, const char *slice);
bool list_names(text_list names, const char *name);
bool record_evicts(const struct record *record, const struct job *victim);
bool is_victim(const struct world *world, const struct job *job);

bool record_has_host(const struct world *world, const struct record *record, const struct host *host);
bool record_overlaps(const struct world *world, const struct record *record, const struct slice *slice);

/* A job other than `except` whose record holds any host of the slice, or NULL. */
const struct job *holder_of(const struct world *world, const char *slice, const struct job *except);

const struct tpu_queue *queue_of(const struct world *world, const struct job *job); /* or NULL */
int64_t priority_of(const struct world *world, const struct job *job);

/* Whether the job may run there in that flavor and zone. */
bool slice_suits(const struct slice *slice, const struct job *job, const char *flavor, const char *zone);

/* Whether the server would create all that the job asks for. */
bool is_creatable(const struct job *job);

static inline const struct record *record_of(const struct job *job)
{
    return job->stored->job->status;
}

static inline const struct condition *condition_of(const struct record *record, const char *type)
{
    LIST_EACH(struct condition, condition, record->conditions)
        if (str_eq(condition->type, type))
            return condition;
    return NULL;
}

static inline const char *key_of(const struct job *job)
{
    return job->stored->object->key;
}

static inline int64_t least_slices(const struct tpu_job *spec)
{
    return spec->slice_counts.len ? spec->slice_counts.at[0] : spec->slices;
}

/* What it has quota for, or else waits for. usage.c holds the record's figure against its slices. */
static inline int64_t chips_of(const struct job *job)
{
    return record_of(job)->flavor ? record_of(job)->chips
                                  : least_slices(job->stored->job) * shape_size(job->shape);
}

static inline struct oracle *oracle_of(const struct world *world)
{
    return world->observer.state;
}

/* Declares `const struct job *item`, for each job on the server. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here.
#define JOB_EACH(item, world)                                                                                \
    VEC_EACH(const struct job, item, &(world)->jobs)                                                         \
        if (!item->stored->gone)
// NOLINTEND(bugprone-macro-parentheses)
