#include "core/admission/summary.h"

#include <math.h>
#include <stdlib.h>

#include "core/admission/quota.h"
#include "core/outbox.h"
#include "util/buf.h"
#include "util/hash.h"

#define LARGEST_SHARE 1e9

static const char *idle_flavors(struct core *core, const struct branch *branch, const struct map *flavors)
{
    struct buf text = {0};
    LIST_EACH(struct quota, quota, branch->spec->quotas)
        if (!map_get(flavors, quota->flavor))
            buf_printf(&text, "%s%s", text.len ? ", " : "; no slice has the flavor ", quota->flavor);
    return str_or(buf_move_to(&text, core->scratch), "");
}

static struct condition activity(struct core *core, const struct branch *branch, const struct map *flavors)
{
    struct condition active = {"Active", "False", NULL, NULL, core->now_ms, branch->spec->object.generation};
    if (branch->in_cycle) {
        active.reason = "CohortCycle";
        active.message = say(core, "nothing is admitted, because the parents of cohort %s form a cycle",
                             branch->spec->parent);
    } else if (branch->spec->object.invalid) {
        active.reason = "Invalid";
        active.message = branch->spec->object.invalid;
    } else if (branch->spec->stop_policy != STOP_NONE) {
        active.reason = "Stopped";
        active.message = "nothing is admitted until spec.stopPolicy is None";
    } else {
        active.status = "True";
        active.reason = "Ready";
        active.message = say(core, "jobs can be admitted%s", idle_flavors(core, branch, flavors));
    }
    return active;
}

static int usage_order(const void *a, const void *b)
{
    return str_order(((const struct flavor_usage *)a)->flavor, ((const struct flavor_usage *)b)->flavor);
}

static int64_t chips_in_use(const struct branch *branch, const char *flavor)
{
    int64_t chips = 0;
    VEC_EACH(struct branch, child, &branch->children)
        chips += chips_in_use(child, flavor);
    VEC_EACH(struct account, account, &branch->accounts)
        chips += branch->is_queue && str_eq(account->flavor, flavor) ? account->used[VIEW_DECIDED] : 0;
    return chips;
}

static int64_t count_admitted(const struct branch *branch)
{
    int64_t count = 0;
    VEC_EACH(struct branch, child, &branch->children)
        count += count_admitted(child);
    return branch->is_queue ? (int64_t)(branch->tenants.len - branch->idle_tenants) : count;
}

/* Returns whether the stored status is right. */
static bool publish(struct core *core, struct branch *branch, const struct map *flavors)
{
    struct quota_status status = {.conditions = branch->spec->status.conditions,
                                  .pending_jobs = branch->pending_jobs,
                                  .admitted_jobs = count_admitted(branch)};
    condition_set(core->scratch, &status.conditions, activity(core, branch, flavors));
    status.share = (int64_t)ceil(fmin(quota_share(core, branch), LARGEST_SHARE));

    struct flavor_usage *usage = arena_alloc(core->scratch, branch->accounts.len, sizeof *usage);
    size_t listed = 0;
    VEC_EACH(struct account, account, &branch->accounts) {
        int64_t chips = chips_in_use(branch, account->flavor);
        listed += account->quota != NULL;
        status.used_chips += chips;
        status.nominal_chips += account->total;
        if (account->quota || chips)
            usage[status.usage.len++] = (struct flavor_usage){
                account->flavor, chips,
                account->parent ? MAX(account->used[VIEW_DECIDED] - account->total, 0) : 0};
    }
    /* A queue's listed flavors come first, in its order. The order of the others is an accident. */
    size_t fixed = branch->is_queue ? listed : 0;
    qsort(usage + fixed, status.usage.len - fixed, sizeof *usage, usage_order);
    status.usage.at = usage;
    status.nominal_chips = branch->spec->unlimited ? UNSET : status.nominal_chips;
    return !outbox_add_status(core, branch->entry, &status);
}

static uint64_t fold(uint64_t digest, int64_t number)
{
    return hash_fold(digest, (uint64_t)number);
}

/* Returns a digest of the figures of the whole subtree. */
static uint64_t review(struct core *core, struct branch *branch)
{
    uint64_t digest =
        fold(fold(core->flavors_epoch, branch->pending_jobs), branch->is_queue ? count_admitted(branch) : 0);
    VEC_EACH(struct branch, child, &branch->children)
        digest = fold(digest, (int64_t)review(core, child));
    VEC_EACH(struct account, account, &branch->accounts)
        if (account->used[VIEW_DECIDED])
            digest = fold(digest + account->flavor_id, account->used[VIEW_DECIDED]);

    if (!branch->entry || (digest == branch->shown_as && !core->options.skip_nothing) ||
        outbox_is_full(core, URGENCY_DETAIL))
        return digest;
    branch->shown_as = publish(core, branch, &core->flavors) ? digest : 0;
    return digest;
}

static void collect_flavors(struct core *core)
{
    if (core->flavors_epoch == core->fleet_epoch)
        return;
    core->flavors_epoch = core->fleet_epoch;
    map_fini(&core->flavors);
    MAP_EACH(struct slice, slice, &core->slices)
        if (slice->survey.flavor)
            map_put(&core->flavors, slice->survey.flavor, core);
}

void summary_publish(struct core *core)
{
    collect_flavors(core);
    VEC_EACH(struct branch, branch, &core->branches)
        if (!branch->parent)
            review(core, branch);
}
