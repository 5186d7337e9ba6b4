/* Builds the quota nodes from the TpuQueues and TpuCohorts. A node and its accounts stay where they are for
 * as long as it exists, and idle holders stay charged. */
#pragma once

#include "core/ledger/ledger.h"

/* Of a TpuQueue or TpuCohort that has been added or changed. A new spec counts from the next tree_refresh().
 */
void tree_entry_changed(struct ledger *ledger, struct entry *entry, bool is_respecified);

/* No job may be charged to the queue any more. */
void tree_entry_removed(struct ledger *ledger, const struct entry *entry);

/* Begins a step. Returns whether anything was built. */
bool tree_refresh(struct ledger *ledger);

/* NULL if there is none, or it has yet to be built. */
struct quota_node *tree_node(const struct ledger *ledger, enum kind kind, const char *name);

void tree_fini(struct ledger *ledger);
