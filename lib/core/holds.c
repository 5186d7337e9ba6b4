#include "core/holds.h"

#include "core/changes.h"
#include "core/ledger/tree.h"

/* Returns whether it has any times. */
static bool note_times(struct core *core, const struct hold_terms *terms)
{
    core->next_hold_ms = MIN(core->next_hold_ms, hold_next_change_ms(terms, core->step.now_ms));
    return terms->from_ms || terms->until_ms;
}

void holds_review(struct core *core)
{
    if (!due_or_requeue(&core->step, core->next_hold_ms))
        return;
    core->next_hold_ms = NEVER_MS;
    MAP_EACH(struct entry, entry, &core->cache.tables[KIND_SLICE].entries)
        if (note_times(core, &((const struct tpu_slice *)entry->object)->hold_terms))
            fleet_published_changed(&core->fleet, entry->object->name, entry, true);
    MAP_EACH(struct entry, entry, &core->cache.tables[KIND_QUEUE].entries) {
        if (note_times(core, &((const struct tpu_queue *)entry->object)->stop_terms)) {
            changes_note_policy(core, entry->object);
            tree_entry_changed(&core->ledger, entry, true);
        }
    }
    due_or_requeue(&core->step, core->next_hold_ms);
}
