/* A search for victims: takes jobs out of the books tentatively, until the preemptor would really fit. */
#pragma once

#include "core/admission/plan.h"

/* Kueue's classes, in the order in which they are taken. */
enum standing {
    STANDING_OUTRANKED, /* it borrows what is nearer to the preemptor in the tree */
    STANDING_BORROWER,
    STANDING_OWN_QUEUE,
};

/* A slice that the preemptor could have once all who hold any of its hosts have left. */
struct prize {
    struct slice *slice;
    size_t holders_left;
};

struct candidate {
    struct job *job;
    enum standing standing;
    bool forfeit;       /* it is leaving anyway, or has outstayed its backfill, so no policy protects it */
    struct vec prizes;  /* that it has a share in */
    int64_t unsaved_ms; /* the work that it would lose */
    bool taken, set_aside;
};

struct trial {
    struct core *core;
    const struct job *job;
    struct account *account;
    int64_t chips;
    size_t slices_needed, slices_found;
    struct vec prizes;
    struct vec candidates; /* in order */
    struct vec victims;    /* of struct candidate, as they were taken */
};

void trial_take(struct trial *trial, struct candidate *candidate);

/* Unless it may borrow, the preemptor must also end within its nominal quota. */
bool trial_fits(const struct trial *trial, bool may_borrow);

/* While slices are short, only those who free some are worth taking. */
bool trial_can_use(const struct trial *trial, const struct candidate *candidate);

/* Puts back every victim that is not needed, latest first. */
void trial_minimise(struct trial *trial, bool may_borrow);

void trial_undo(struct trial *trial);
