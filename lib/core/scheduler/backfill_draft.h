/* Works out one backfill reservation: which jobs must end for it, and which units it then gets. */
#pragma once

#include "core/scheduler/backfill.h"

/* It has no job if the group or the account could never do. */
struct backfill backfill_draft(struct ledger *ledger, struct job *job, struct account *account,
                               const struct group *group);

bool backfill_is_sooner(const struct backfill *a, const struct backfill *b);

/* Whether its job would have its quota, as the ledger stands. */
bool backfill_has_quota(const struct backfill *backfill);

/* Whether a reservation has any of its hosts. */
bool backfill_reserves(const struct unit *unit);

/* Of the jobs that have any of its hosts, the last to end. */
struct job *backfill_occupier(const struct unit *unit);
