#include "core/ledger/quota.h"

#include <math.h>

#include "util/str.h"

#define WEIGHTLESS_SHARE 1e15 /* above any share that has a weight */

struct account *quota_account(struct quota_node *node, const char *flavor)
{
    VEC_EACH(struct account, account, &node->accounts)
        if (str_eq(account->flavor, flavor))
            return account;
    struct account *account = xcalloc(1, sizeof *account);
    *account = (struct account){
        .flavor = xstrdup(flavor), .flavor_id = str_hash(0, flavor), .node = node, .borrowing_limit = UNSET};
    account->parent = node->parent ? quota_account(node->parent, flavor) : NULL;
    account->total = node->spec->unlimited && !node->parent ? UNLIMITED_CHIPS : 0;
    vec_push(&node->accounts, account);
    return account;
}

struct account *quota_usable(struct quota_node *queue, const char *flavor, uint64_t flavor_id)
{
    if (queue->is_unlimited)
        return quota_account(queue, flavor);
    VEC_EACH(struct account, account, &queue->accounts)
        if (account->flavor_id == flavor_id && account->is_listed)
            return account;
    return NULL;
}

static int64_t borrowing_limit(const struct account *account)
{
    return account->borrowing_limit == UNSET ? UNLIMITED_CHIPS
                                             : MIN(account->borrowing_limit, UNLIMITED_CHIPS);
}

int64_t quota_balance(const struct account *account, enum view view)
{
    if (!account->parent)
        return account->total - account->used[view];
    int64_t own = MAX(account->kept - account->used[view], 0);
    int64_t allowed =
        account->total - account->kept - quota_passed_up(account, view) + borrowing_limit(account);
    int64_t shared = quota_balance(account->parent, view);
    return own + MIN(shared, allowed);
}

int64_t quota_available(const struct account *account, enum view view)
{
    int64_t chips = quota_balance(account, view);
    return MAX(chips, 0);
}

int64_t quota_ceiling(const struct account *account)
{
    if (!account->parent)
        return account->total;
    int64_t above = quota_ceiling(account->parent);
    return MIN(account->kept + above, account->total + borrowing_limit(account));
}

const struct account *quota_lender(const struct account *account, int64_t chips)
{
    for (; account && account->used[VIEW_DECIDED] + chips > account->total; account = account->parent)
        chips -= MAX(account->kept - account->used[VIEW_DECIDED], 0);
    return account;
}

int64_t quota_unused_below_root(const struct account *account)
{
    int64_t room = account->total - account->used[VIEW_DECIDED];
    for (int64_t own = 0; account->parent; account = account->parent) {
        room = MAX(room, own + account->total - account->used[VIEW_DECIDED]);
        own += MAX(account->kept - account->used[VIEW_DECIDED], 0);
    }
    return room;
}

int quota_borrow_level(const struct account *account, int64_t chips)
{
    const struct account *home = quota_lender(account, chips);
    return home ? home->node->height : account->node->root->height;
}

static double share_of_chips(struct quota_node *node, double chips)
{
    int64_t lendable = 0;
    if (chips <= 0 || !node->parent)
        return 0;
    VEC_EACH(struct account, account, &node->root->accounts)
        lendable += quota_ceiling(quota_account(node->parent, account->flavor));
    double ratio = 1000.0 * chips / (double)MAX(lendable, 1);
    int64_t weight_milli = node->spec->weight_milli;
    return weight_milli ? ratio / ((double)weight_milli / 1000) : WEIGHTLESS_SHARE * (1 + ratio);
}

double quota_share(struct quota_node *node)
{
    int64_t over = 0;
    VEC_EACH(struct account, account, &node->accounts)
        over += MAX(account->used[VIEW_DECIDED] - account->total, 0);
    return share_of_chips(node, (double)over);
}

double quota_past_chips(const struct step *step, const struct quota_status *status)
{
    if (!status->past_ms || !step->options.half_life_ms)
        return 0;
    double kept = exp2(-(double)MAX(step->now_ms - status->past_ms, 0) / (double)step->options.half_life_ms);
    return kept * (double)status->past_millichips / 1000 + (1 - kept) * (double)status->used_chips;
}

static double past_chips_under(const struct step *step, const struct quota_node *node)
{
    double chips = node->is_queue ? quota_past_chips(step, &node->spec->status) : 0;
    VEC_EACH(struct quota_node, child, &node->children)
        chips += past_chips_under(step, child);
    return chips;
}

double quota_past_share(const struct step *step, struct quota_node *node)
{
    return step->options.half_life_ms ? share_of_chips(node, past_chips_under(step, node)) : 0;
}

bool quota_node_contains(const struct quota_node *ancestor, const struct quota_node *node)
{
    while (node && node != ancestor)
        node = node->parent;
    return node != NULL;
}

struct quota_node *quota_node_fork(struct quota_node *a, const struct quota_node *b)
{
    while (a->parent && !quota_node_contains(a->parent, b))
        a = a->parent;
    return a;
}

bool quota_node_is_active(const struct quota_node *queue)
{
    return !queue->in_cycle && queue->stop_policy == STOP_NONE && !queue->spec->object.invalid;
}
