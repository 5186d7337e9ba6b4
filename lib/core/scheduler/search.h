/* A search for victims: takes jobs out of the ledger in a what-if, until the preemptor would really fit. */
#pragma once

#include "core/scheduler/scheduler.h"

/* Kueue's classes, in the order in which they are taken. */
enum victim_class {
    CLASS_OUTRANKED, /* it borrows what is nearer to the preemptor in the tree */
    CLASS_BORROWER,
    CLASS_OWN_QUEUE,
};

/* The units of one block. Where a slice is one unit, all count as one block. */
struct block_tally {
    uint64_t block_id;
    size_t found, most; /* that the preemptor could have now, and if all candidates left */
    bool is_own;        /* it holds some */
};

/* A unit that the preemptor could have once all who hold any of its hosts have left. */
struct held_unit {
    struct unit *unit;
    size_t holders_left;
    struct block_tally *block;
};

/* What a PodDisruptionBudget still allows, once the victims that have been taken have stopped. */
struct allowance {
    const struct disruption_budget *budget;
    int64_t pods;
};

/* One thing that can be asked of a job. An elastic job has a candidate for each smaller count, and a last one
 * that stops it. Each includes those before it. */
struct candidate {
    struct job *job;
    int64_t keeps; /* slices */
    struct candidate *previous, *next;
    bool is_leaving;
    enum victim_class class;
    bool is_unprotected;   /* it is leaving anyway, or has outstayed its backfill, so no policy protects it */
    struct vec held_units; /* that it has a share in */
    struct vec allowances; /* that cover its pods */
    int64_t unsaved_ms;    /* the work that it would lose */
    bool taken, set_aside;
};

struct search {
    struct scheduler *scheduler;
    const struct job *job;
    struct account *account;
    int64_t chips;
    size_t slice_size, slices_needed, slices_found;
    struct vec blocks, held_units, allowances;
    const struct block_tally *only_block; /* in which victims may free units; NULL for any */
    bool ignores_budgets;
    struct vec candidates; /* in order */
    struct vec victims;    /* of struct candidate, as they were taken */
};

/* Both note a unit that the preemptor could have: now, or once its holders have left. */
void search_add_vacancy(struct search *search, const struct unit *unit);
struct held_unit *search_add_held(struct search *search, struct unit *unit, size_t holders) NEVER_NULL;

/* Finds the budgets that cover a new candidate. */
void search_note_budgets(struct search *search, struct candidate *candidate);
bool search_budgets_allow(const struct search *search, const struct candidate *candidate);

void search_take(struct search *search, struct candidate *candidate);

/* Beyond what has been taken from its job so far. */
int64_t search_chips_freed(const struct candidate *candidate);

/* Unless it may borrow, the preemptor must also end within its nominal quota. */
bool search_fits(const struct search *search, bool may_borrow);

/* While slices are short, only those who free some are worth taking. */
bool search_can_use(const struct search *search, const struct candidate *candidate);

/* Puts back every victim that is not needed, latest first. */
void search_minimise(struct search *search, bool may_borrow);

void search_undo(struct search *search);
