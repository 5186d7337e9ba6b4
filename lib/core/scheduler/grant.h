/* Carries plans out: gives a job its units and quota, or reserves them, or waits for writes to be confirmed.
 */
#pragma once

#include "core/scheduler/plan.h"

/* One admission pass. */
struct pass {
    struct scheduler *scheduler;
    struct vec queues;  /* that have a head */
    struct vec holders; /* that have their quota and lack part of their set, in order */
    size_t served_holders;
    shape_set due_shapes;
    uint64_t decisions;
    size_t grants, claims; /* those of them that give something out: sooner or later, and at once */
    bool has_touched_ledger;
    bool has_held_quota; /* since the backfill reservations were last made */
};

static inline void pass_note_decision(struct pass *pass)
{
    pass->decisions++;
    pass->has_touched_ledger = true;
}

/* Whether the rest is for the next step. The loop has other work too. */
bool pass_has_claimed_enough(const struct pass *pass);

/* For a plan of at least GRADE_PREEMPT. */
void grant_carry_out(struct pass *pass, struct job *job, const struct plan *outline);

/* For a plan that fits and names its units. */
void grant_claim(struct scheduler *scheduler, struct job *job, const struct plan *plan);

/* Gives a job what it has reserved once its victims have left, or drops a reservation that cannot be met. */
void grant_reserved(struct scheduler *scheduler, struct job *job);
