#include "core/types/managed_labels.h"

#include "util/str.h"

bool node_state_is_foreign(const struct node *node)
{
    return node->managed.state && str_index(node->managed.state, state_names + 1, STATE_COUNT - 1) < 0;
}

bool node_pin_is_ours(const struct node *node)
{
    const struct managed_labels *have = &node->managed;
    return have->claim || have->guard != GUARD_NONE || !(have->pin || have->tainted);
}

struct managed_labels managed_labels_for(struct managed_labels wanted, const struct node *node)
{
    const struct managed_labels *have = &node->managed;
    if (node_state_is_foreign(node))
        wanted.state = have->state;
    if (wanted.guard && node->no_scale_down && have->guard != GUARD_OURS)
        wanted.guard = GUARD_THEIRS;
    if (!wanted.claim && !node_pin_is_ours(node)) {
        wanted.pin = have->pin;
        wanted.tainted = have->tainted;
    }
    return wanted;
}

struct managed_labels managed_labels_without_ours(const struct node *node)
{
    return managed_labels_for((struct managed_labels){0}, node);
}

bool node_carries(const struct node *node, const struct managed_labels *wanted)
{
    const struct managed_labels *have = &node->managed;
    return str_eq(have->state, wanted->state) && str_eq(have->claim, wanted->claim) &&
           str_eq(have->pin, wanted->pin) && have->tainted == wanted->tainted &&
           have->guard == wanted->guard && have->quarantined_until_ms == wanted->quarantined_until_ms &&
           (node->no_scale_down || !wanted->guard);
}
