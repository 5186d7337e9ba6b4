/* Who holds or has reserved which units, and how much quota each queue and cohort uses. Nothing else writes
 * either. It does not know why a job is admitted, and jobs are only identities to it.
 *
 * All of it is derived from the jobs' records. Most holders are idle, so their allocations are entered once
 * and stay. ledger_reset() drops everything else, and the few other jobs are then entered again. */
#pragma once

#include "core/fleet/demand.h"
#include "core/ledger/quota.h"

struct backfill;
struct core;
struct job;

struct unit_use {
    struct job *holder, *reserver;
    /* Other jobs, whose claim or reservation may still stand on the server. Two are enough to tell any job
     * whether there is one besides itself. */
    struct job *previous_holders[2];
    struct job *next_holder; /* a job that will have it once writes under way are confirmed */
    struct job *idle_holder;
    int64_t idle_until_ms;     /* when that one will have left at the latest */
    struct backfill *backfill; /* the backfill reservation that it is part of */
    bool is_touched;           /* since the last reset */
};

/* What one job is charged for. */
struct allocation {
    struct account *account; /* NULL: nothing */
    int64_t chips;
    int64_t released; /* of those, by the what-if that is under way */

    bool is_idle;
    int64_t idle_until_ms; /* these three are kept only while it is idle */
    struct quota_node *queue;
    struct vec units;
};

struct ledger_listener {
    struct core *core;
    struct quota_node *(*allocate)(void); /* with the parts that higher layers keep */
    void (*release)(struct core *core, struct quota_node *node);
};

struct ledger {
    struct step *step;
    const struct cache *cache;
    struct fleet *fleet;
    struct ledger_listener listener;

    struct map queues, cohorts; /* of struct quota_node; see tree.h */
    struct vec nodes;           /* both together */
    struct vec roots;
    bool tree_is_outdated;
    uint64_t tree_revision; /* moves whenever the trees are built anew */

    uint64_t revision;       /* moves with every change that is no what-if */
    uint64_t reset_revision; /* what it was just after the last reset */
    uint64_t idle_revision;  /* moves whenever a unit gets or loses an idle holder */
    struct vec touched_nodes, touched_units, promised_units;

    struct journal_entry *journal; /* of the what-ifs that are under way */
    size_t journal_len, journal_cap, depth;
};

/* Leaves only the idle holders, the next holders and the backfill reservations. */
void ledger_reset(struct ledger *ledger);

/* Makes a holder idle, with its present charge and the units that are then added, and takes that back.
 * ledger_reset() must follow. */
void ledger_set_idle(struct ledger *ledger, struct job *job, struct allocation *allocation,
                     struct quota_node *queue);
void ledger_add_idle_unit(struct allocation *allocation, struct unit *unit, int64_t until_ms);
void ledger_clear_idle(struct ledger *ledger, struct job *job, struct allocation *allocation);

/* For a job that has gone. */
void ledger_forget_job(struct ledger *ledger, const struct job *job);

/* A job's allocation means nothing after a reset, unless it is idle. This empties it. */
void allocation_clear(struct allocation *allocation);

/* Charges the job to another account, or to none. What it had before stays charged in VIEW_CONFIRMED. */
void ledger_allocate(struct ledger *ledger, struct allocation *allocation, struct account *account,
                     int64_t chips);

/* Quota that a job has given up, but that the server may still show as its own. */
void ledger_charge_unconfirmed(struct ledger *ledger, struct account *account, int64_t chips);

/* Lists the job under its queue and that queue's root. */
enum admission { ADMISSION_HOLDS, ADMISSION_PROVISIONS, ADMISSION_NEW };
void ledger_add_admitted(struct ledger *ledger, struct job *job, struct quota_node *queue,
                         enum admission admission);

/* Each accepts NULL for nobody. */
void ledger_set_holder(struct ledger *ledger, struct unit *unit, struct job *job);
void ledger_set_reserver(struct ledger *ledger, struct unit *unit, struct job *job);
void ledger_set_backfill(struct ledger *ledger, struct unit *unit, struct backfill *backfill);

void ledger_add_previous_holder(struct ledger *ledger, struct unit *unit, struct job *job);

/* Lasts until the next ledger_begin_step(). */
void ledger_set_next_holder(struct ledger *ledger, struct unit *unit, struct job *job);
void ledger_begin_step(struct ledger *ledger);

/* What-ifs, which may nest. Each ends in a rollback or a commit of the mark that ledger_begin() gave. Only
 * ledger_charge() and ledger_keep() may change the ledger meanwhile. */
size_t ledger_begin(struct ledger *ledger);
void ledger_rollback(struct ledger *ledger, size_t mark);
void ledger_commit(struct ledger *ledger, size_t mark);

/* Chips that belong to no job, negative to take some off. Accepts a NULL account. */
void ledger_charge(struct ledger *ledger, struct account *account, int64_t chips);

/* Leaves that many chips of a job's charge on. */
void ledger_keep(struct ledger *ledger, struct allocation *allocation, int64_t chips);

static inline void ledger_release(struct ledger *ledger, struct allocation *allocation)
{
    ledger_keep(ledger, allocation, 0);
}

static inline void ledger_restore(struct ledger *ledger, struct allocation *allocation)
{
    ledger_keep(ledger, allocation, allocation->chips);
}

/* Those units of the group that nobody held at some time since the last reset. */
const struct vec *ledger_unheld(struct ledger *ledger, struct group *group);

/* Never 0. While it stands still, so do the units of each group and their idle holders. */
static inline uint64_t ledger_idle_revision(const struct ledger *ledger)
{
    return 1 + ledger->idle_revision + ledger->fleet->revision;
}

/* The next reset renews the node's usage. */
void ledger_touch_node(struct ledger *ledger, struct quota_node *node);

/* For a unit that is about to be freed. */
void ledger_forget_unit(struct ledger *ledger, const struct unit *unit);
void ledger_fini(struct ledger *ledger);

/* Of this very unit, not of one that shares hosts with it. */
static inline struct job *unit_present_or_previous_holder(const struct unit *unit)
{
    return unit->use->holder ? unit->use->holder : unit->use->previous_holders[0];
}

/* A job other than `except` that holds, or may still be stored as holding, any of the unit's hosts. */
struct job *unit_holder(const struct unit *unit, const struct job *except);
struct job *unit_previous_holder(const struct unit *unit, const struct job *except);

/* The sub-slice of `parent` that has that host and a present or previous holder, or NULL. */
const struct unit *unit_claimed_subslice(const struct unit *parent, const char *host_name);
