/* Backfill, as in Slurm: reserves units and quota for jobs that have waited too long, and lends them to jobs
 * that will have ended in time. The reservations are derived from the ledger. Only a borrower's deadline is
 * stored. */
#pragma once

#include "core/scheduler/plan.h"

struct backfill {
    struct job *job;
    struct rank rank;
    struct account *account;
    bool borrows, is_on_cubes;
    struct vec units;
    struct vec awaited;  /* the jobs that must end first */
    int64_t start_ms;    /* when the last of them with a time limit will have */
    bool start_is_known; /* all have one */

    /* What is needed of it once its job or its queue may have gone. */
    const char *queue;
    shape_set shapes;
    uint64_t digest;
};

/* Puts those of the last step back in force, unless anything that they depend on has changed. */
void backfill_begin_pass(struct scheduler *scheduler);
/* Whether that will go through all pending jobs. */
bool backfill_will_try_all(const struct scheduler *scheduler);
/* After a decision that may have changed them. */
void backfill_renew(struct scheduler *scheduler);

/* Whether carrying that plan out may change the reservations. */
bool backfill_is_touched(const struct scheduler *scheduler, const struct job *job, const struct plan *plan);

void backfill_end_step(struct scheduler *scheduler);

/* The longest that a waiting job would keep the units that it borrows from a reservation, or NEVER_MS. */
int64_t backfill_stay_ms(const struct job *job);

/* Whether the reservation keeps the job of that entry off its units. */
bool backfill_excludes(struct step *step, const struct backfill *backfill, const struct queue_entry *entry);

/* The reservation that is made for this job, or NULL. */
const struct backfill *backfill_of(const struct scheduler *scheduler, const struct job *job);

/* The reservation that keeps the job off this unit, or NULL. */
const struct backfill *backfill_against(struct step *step, const struct job *job, const struct unit *unit);

/* A job whose reservation keeps this one from units that are free in these groups, or from its quota; else
 * NULL.
 */
const struct job *backfill_blocker(struct scheduler *scheduler, const struct job *job,
                                   const struct vec *groups);
const struct job *backfill_quota_owner(struct scheduler *scheduler, const struct job *job,
                                       struct account *account);

/* When the job must start to leave if it is admitted by that plan; 0 if it borrows from no reservation. */
int64_t backfill_deadline_ms(struct scheduler *scheduler, const struct job *job, const struct plan *plan);

/* Whether `holder` is past that deadline, and `job` has a reservation. */
bool backfill_has_outstayed(struct scheduler *scheduler, const struct job *holder, const struct job *job);
