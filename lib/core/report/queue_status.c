#include "core/report/queue_status.h"

#include <math.h>
#include <stdlib.h>

#include "util/buf.h"
#include "util/hash.h"
#include "util/str.h"

#define LARGEST_SHARE 1e9

static const char *idle_flavors(struct step *step, const struct quota_node *node, const struct map *flavors)
{
    struct buf text = {0};
    LIST_EACH(struct quota, quota, node->spec->quotas)
        if (!map_get(flavors, quota->flavor))
            buf_printf(&text, "%s%s", text.len ? ", " : "; no slice has the flavor ", quota->flavor);
    return str_or(buf_move_to(&text, step->scratch), "");
}

static struct condition activity(struct step *step, const struct quota_node *node, const struct map *flavors)
{
    struct condition active = {"Active", "False", NULL, NULL, step->now_ms, node->spec->object.generation};
    const struct hold_terms *terms = &node->spec->stop_terms;
    if (node->in_cycle) {
        active.reason = "CohortCycle";
        active.message = step_printf(
            step, "nothing is admitted, because the parents of cohort %s form a cycle", node->spec->parent);
    } else if (node->spec->object.invalid) {
        active.reason = "Invalid";
        active.message = node->spec->object.invalid;
    } else if (node->stop_policy != STOP_NONE) {
        active.reason = "Stopped";
        active.message = step_printf(step, "nothing is admitted%s%s",
                                     terms->until_ms ? "" : " until spec.stopPolicy is None",
                                     hold_text(step->scratch, terms));
    } else {
        active.status = "True";
        active.reason = "Ready";
        active.message = step_printf(step, "jobs can be admitted%s", idle_flavors(step, node, flavors));
        if (hold_lies_ahead(node->spec->stop_policy, terms, step->now_ms)) {
            active.reason = "StopScheduled";
            active.message = step_printf(step, "%s; it is stopped from %s%s", active.message,
                                         time_text(terms->from_ms).text, hold_text(step->scratch, terms));
        }
    }
    return active;
}

static int usage_order(const void *a, const void *b)
{
    return str_order(((const struct flavor_usage *)a)->flavor, ((const struct flavor_usage *)b)->flavor);
}

static int64_t chips_in_use(const struct quota_node *node, const char *flavor)
{
    int64_t chips = 0;
    VEC_EACH(struct quota_node, child, &node->children)
        chips += chips_in_use(child, flavor);
    VEC_EACH(struct account, account, &node->accounts)
        chips += node->is_queue && str_eq(account->flavor, flavor) ? account->used[VIEW_DECIDED] : 0;
    return chips;
}

static int64_t count_pending(const struct quota_node *node)
{
    int64_t count = node->pending->pending_jobs;
    VEC_EACH(struct quota_node, child, &node->children)
        count += count_pending(child);
    return count;
}

static int64_t count_admitted(const struct quota_node *node)
{
    int64_t count = 0;
    VEC_EACH(struct quota_node, child, &node->children)
        count += count_admitted(child);
    return node->is_queue ? (int64_t)(node->admitted.len - node->provisioning_count) : count;
}

static void note_past_usage(const struct step *step, const struct quota_status *old,
                            struct quota_status *status)
{
    if (!step->options.half_life_ms)
        return;
    bool stands = old->past_ms && old->used_chips == status->used_chips;
    status->past_ms = stands ? old->past_ms : step->now_ms;
    status->past_millichips = stands ? old->past_millichips : llround(1000 * quota_past_chips(step, old));
}

/* Returns whether the stored status is right. */
static bool publish(struct outbox *outbox, struct quota_node *node, const struct map *flavors)
{
    struct quota_status status = {.conditions = node->spec->status.conditions,
                                  .pending_jobs = count_pending(node),
                                  .admitted_jobs = count_admitted(node)};
    condition_set(outbox->step->scratch, &status.conditions, activity(outbox->step, node, flavors));
    status.share = (int64_t)ceil(fmin(quota_share(node), LARGEST_SHARE));

    struct flavor_usage *usage = arena_alloc(outbox->step->scratch, node->accounts.len, sizeof *usage);
    size_t listed = 0;
    VEC_EACH(struct account, account, &node->accounts) {
        int64_t chips = chips_in_use(node, account->flavor);
        listed += account->is_listed;
        status.used_chips += chips;
        status.nominal_chips += account->total;
        if (account->is_listed || chips)
            usage[status.usage.len++] = (struct flavor_usage){
                account->flavor, chips,
                account->parent ? MAX(account->used[VIEW_DECIDED] - account->total, 0) : 0};
    }
    /* A queue's listed flavors come first, in its order. The order of the others is an accident. */
    size_t fixed = node->is_queue ? listed : 0;
    qsort(usage + fixed, status.usage.len - fixed, sizeof *usage, usage_order);
    status.usage.at = usage;
    status.nominal_chips = node->spec->unlimited ? UNSET : status.nominal_chips;
    note_past_usage(outbox->step, &node->spec->status, &status);
    return !outbox_add_status(outbox, node->entry, &status);
}

static uint64_t fold(uint64_t digest, int64_t number)
{
    return hash_fold(digest, (uint64_t)number);
}

/* Returns a digest of the figures of the whole subtree. */
static uint64_t review(struct reporter *reporter, struct quota_node *node)
{
    uint64_t digest = fold(fold(reporter->flavors_digest, node->pending->pending_jobs),
                           node->is_queue ? count_admitted(node) : 0);
    VEC_EACH(struct quota_node, child, &node->children)
        digest = fold(digest, (int64_t)review(reporter, child));
    VEC_EACH(struct account, account, &node->accounts)
        if (account->used[VIEW_DECIDED])
            digest = fold(digest + account->flavor_id, account->used[VIEW_DECIDED]);

    if (!node->entry || (digest == node->report->shown_as && !reporter->step->options.skip_nothing))
        return digest;
    bool is_right = !outbox_is_full(reporter->outbox, URGENCY_DETAIL) &&
                    publish(reporter->outbox, node, &reporter->flavors);
    node->report->shown_as = is_right ? digest : 0;
    if (!is_right)
        node->root->report->reviewed_as = 0;
    return digest;
}

static void collect_flavors(struct reporter *reporter)
{
    if (reporter->flavors_revision == reporter->fleet->flavors_revision)
        return;
    reporter->flavors_revision = reporter->fleet->flavors_revision;
    map_fini(&reporter->flavors);
    reporter->flavors_digest = 1;
    MAP_EACH(struct unit, unit, &reporter->fleet->units)
        if (unit->summary.flavor && !map_get(&reporter->flavors, unit->summary.flavor)) {
            map_put(&reporter->flavors, unit->summary.flavor, reporter);
            reporter->flavors_digest += str_hash(0, unit->summary.flavor);
        }
}

void queue_status_publish(struct reporter *reporter)
{
    if (workqueue_is_behind(reporter->workqueue))
        return;
    collect_flavors(reporter);
    VEC_EACH(struct quota_node, root, &reporter->ledger->roots) {
        uint64_t revisions =
            hash_fold(hash_fold(reporter->flavors_digest, root->revision), root->pending->recounts);
        if (revisions == root->report->reviewed_as && !reporter->step->options.skip_nothing)
            continue;
        root->report->reviewed_as = revisions;
        review(reporter, root);
    }
}

void queue_status_outdate(struct quota_node *node)
{
    if (node)
        node->report->shown_as = node->root->report->reviewed_as = 0;
}
