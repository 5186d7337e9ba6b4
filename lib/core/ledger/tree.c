#include "core/ledger/tree.h"

#include <stdlib.h>

#include "util/str.h"

static const struct tpu_queue implied_cohort = {.weight_milli = 1000};

static struct map *nodes_of(struct ledger *ledger, enum kind kind)
{
    return kind == KIND_QUEUE ? &ledger->queues : &ledger->cohorts;
}

struct quota_node *tree_node(const struct ledger *ledger, enum kind kind, const char *name)
{
    return map_get(kind == KIND_QUEUE ? &ledger->queues : &ledger->cohorts, name);
}

static void set_entry(struct quota_node *node, struct entry *entry)
{
    node->entry = entry;
    node->spec = entry ? (const struct tpu_queue *)entry->object : &implied_cohort;
}

void tree_entry_changed(struct ledger *ledger, struct entry *entry, bool is_respecified)
{
    struct quota_node *node = tree_node(ledger, entry->object->kind, entry->object->name);
    if (node)
        set_entry(node, entry);
    ledger->tree_is_outdated |= is_respecified;
}

void tree_entry_removed(struct ledger *ledger, const struct entry *entry)
{
    struct quota_node *node = tree_node(ledger, entry->object->kind, entry->object->name);
    if (node)
        set_entry(node, NULL);
    ledger->tree_is_outdated = true;
}

static void unlink_node(struct quota_node *node)
{
    node->parent = node->root = NULL;
    node->height = 0;
    node->children.len = 0;
    node->is_touched = node->has_min_run = false;
    if (!node->is_queue)
        node->admitted.len = node->idle_count = 0;
    VEC_EACH(struct account, account, &node->accounts) {
        account->parent = NULL;
        account->is_listed = false;
        account->borrowing_limit = UNSET;
        account->total = account->kept = 0;
        account->used[VIEW_IDLE] *= node->is_queue;
    }
}

static struct quota_node *list_node(struct ledger *ledger, enum kind kind, const char *name,
                                    struct entry *entry)
{
    struct quota_node *node = tree_node(ledger, kind, name);
    if (!node) {
        node = ledger->listener.allocate();
        node->name = xstrdup(name);
        node->is_queue = kind == KIND_QUEUE;
        map_put(nodes_of(ledger, kind), name, node);
    }
    set_entry(node, entry);
    node->root = node;
    node->is_unlimited = node->spec->unlimited;
    node->stop_policy = hold_in_force(node->spec->stop_policy, &node->spec->stop_terms, ledger->step->now_ms);
    vec_push(&ledger->nodes, node);
    return node;
}

static void link_parent(struct ledger *ledger, struct quota_node *node)
{
    const char *name = str_or(node->spec->parent, NULL);
    node->parent = tree_node(ledger, KIND_COHORT, name);
    if (name && !(node->parent && node->parent->root))
        node->parent = list_node(ledger, KIND_COHORT, name, NULL);
}

static void free_node(struct ledger *ledger, struct quota_node *node)
{
    map_remove(node->is_queue ? &ledger->queues : &ledger->cohorts, node->name);
    ledger->listener.release(ledger->listener.core, node);
    VEC_EACH(struct account, account, &node->accounts) {
        free(account->flavor);
        free(account);
    }
    vec_fini(&node->accounts);
    vec_fini(&node->children);
    vec_fini(&node->admitted);
    free(node->name);
    free(node);
}

static void list_nodes(struct ledger *ledger)
{
    struct vec old = ledger->nodes;
    ledger->nodes = (struct vec){0};
    VEC_EACH(struct quota_node, node, &old)
        unlink_node(node);
    MAP_EACH(struct entry, entry, &ledger->cache->tables[KIND_COHORT].entries)
        list_node(ledger, KIND_COHORT, entry->object->name, entry);
    MAP_EACH(struct entry, entry, &ledger->cache->tables[KIND_QUEUE].entries)
        list_node(ledger, KIND_QUEUE, entry->object->name, entry);
    VEC_EACH(struct quota_node, node, &ledger->nodes)
        link_parent(ledger, node);
    VEC_EACH(struct quota_node, node, &old)
        if (!node->root)
            free_node(ledger, node);
    vec_fini(&old);
}

static void cut_cycles(struct ledger *ledger)
{
    VEC_EACH(struct quota_node, node, &ledger->nodes) {
        const struct quota_node *above = node->parent;
        for (size_t steps = map_len(&ledger->cohorts); above && steps; steps--)
            above = above->parent;
        node->was_in_cycle = node->in_cycle;
        node->in_cycle = above != NULL;
    }
    VEC_EACH(struct quota_node, node, &ledger->nodes)
        node->parent = node->in_cycle ? NULL : node->parent;
}

static void join_tree(struct quota_node *node)
{
    if (node->parent)
        vec_push(&node->parent->children, node);
    int height = 0;
    for (node->root = node; node->root->parent; node->root = node->root->parent) {
        height++;
        node->root->parent->height = MAX(node->root->parent->height, height);
    }
    node->root->has_min_run |= node->spec->min_run_ms > 0;
    for (size_t i = 0; node->is_queue && node->parent && i < node->idle_count; i++) {
        vec_push(&node->root->admitted, node->admitted.at[i]);
        node->root->idle_count++;
    }
}

static void list_quota(struct quota_node *node, const struct quota *quota, size_t place)
{
    struct account *account = quota_account(node, quota->flavor);
    for (size_t i = place; i < node->accounts.len; i++) {
        if (node->accounts.at[i] == account) {
            node->accounts.at[i] = node->accounts.at[place];
            node->accounts.at[place] = account;
        }
    }
    account->is_listed = true;
    account->borrowing_limit = quota->borrowing_limit;
    account->total += MIN(quota->nominal, UNLIMITED_CHIPS);
    account->kept = quota->lending_limit == UNSET ? 0 : MAX(account->total - quota->lending_limit, 0);
}

static void sum_up(struct quota_node *node)
{
    VEC_EACH(struct account, account, &node->accounts)
        account->total = node->is_unlimited && !node->parent ? UNLIMITED_CHIPS : 0;
    VEC_EACH(struct quota_node, child, &node->children)
        sum_up(child);
    size_t listed = 0;
    LIST_EACH(struct quota, quota, node->spec->quotas) {
        bool is_repeated = quota_account(node, quota->flavor)->is_listed;
        list_quota(node, quota, is_repeated ? node->accounts.len : listed++);
    }
    for (size_t i = 0; node->parent && i < node->accounts.len; i++) {
        struct account *account = node->accounts.at[i];
        account->parent = quota_account(node->parent, account->flavor);
        account->parent->total += account->total - account->kept;
        account->parent->used[VIEW_IDLE] += quota_passed_up(account, VIEW_IDLE);
    }
}

bool tree_refresh(struct ledger *ledger)
{
    if (!ledger->tree_is_outdated)
        return false;
    ledger->tree_is_outdated = false;
    ledger->tree_revision++;
    ledger->touched_nodes.len = ledger->roots.len = 0;
    list_nodes(ledger);
    cut_cycles(ledger);
    VEC_EACH(struct quota_node, node, &ledger->nodes)
        join_tree(node);
    VEC_EACH(struct quota_node, node, &ledger->nodes) {
        if (!node->parent) {
            sum_up(node);
            vec_push(&ledger->roots, node);
        }
        ledger_touch_node(ledger, node);
    }
    return true;
}

void tree_fini(struct ledger *ledger)
{
    VEC_EACH(struct quota_node, node, &ledger->nodes)
        free_node(ledger, node);
    vec_fini(&ledger->nodes);
    vec_fini(&ledger->roots);
}
