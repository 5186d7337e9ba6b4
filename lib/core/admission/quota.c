#include "core/admission/quota.h"

#define UNLIMITED_CHIPS (INT64_C(1) << 50)
#define WEIGHTLESS_SHARE 1e15 /* above any share that has a weight */

static const struct tpu_queue implied_cohort = {.weight_milli = 1000};

static struct branch *add_branch(struct core *core, struct map *branches, const char *name,
                                 struct entry *entry)
{
    struct branch *branch = arena_alloc(core->trees, 1, sizeof *branch);
    *branch = (struct branch){.name = arena_strdup(core->trees, name),
                              .entry = entry,
                              .spec = entry ? (const struct tpu_queue *)entry->object : &implied_cohort,
                              .is_queue = branches == &core->queues};
    branch->is_unlimited = branch->spec->unlimited;
    map_put(branches, name, branch);
    vec_push_in(core->trees, &core->branches, branch);
    return branch;
}

static void link_parent(struct core *core, struct branch *branch)
{
    const char *name = str_or(branch->spec->parent, NULL);
    branch->parent = map_get(&core->cohorts, name);
    if (name && !branch->parent)
        branch->parent = add_branch(core, &core->cohorts, name, NULL);
}

static void find_cycle(const struct core *core, struct branch *branch)
{
    const struct branch *above = branch->parent;
    for (size_t steps = map_len(&core->cohorts); above && steps; steps--)
        above = above->parent;
    branch->in_cycle = above != NULL;
}

static void cut_cycle(struct branch *branch)
{
    if (branch->in_cycle)
        branch->parent = NULL;
}

static void join_tree(struct core *core, struct branch *branch)
{
    if (branch->parent)
        vec_push_in(core->trees, &branch->parent->children, branch);
    int height = 0;
    for (branch->root = branch; branch->root->parent; branch->root = branch->root->parent) {
        height++;
        branch->root->parent->height = MAX(branch->root->parent->height, height);
    }
}

struct account *quota_account(struct core *core, struct branch *branch, const char *flavor)
{
    VEC_EACH(struct account, account, &branch->accounts)
        if (str_eq(account->flavor, flavor))
            return account;
    struct account *account = arena_alloc(core->trees, 1, sizeof *account);
    *account = (struct account){
        .flavor = arena_strdup(core->trees, flavor), .flavor_id = str_hash(0, flavor), .branch = branch};
    account->parent = branch->parent ? quota_account(core, branch->parent, flavor) : NULL;
    account->total = branch->spec->unlimited && !branch->parent ? UNLIMITED_CHIPS : 0;
    vec_push_in(core->trees, &branch->accounts, account);
    return account;
}

struct account *quota_usable(struct core *core, struct branch *queue, const char *flavor, uint64_t flavor_id)
{
    if (queue->is_unlimited)
        return quota_account(core, queue, flavor);
    VEC_EACH(struct account, account, &queue->accounts)
        if (account->flavor_id == flavor_id && account->quota)
            return account;
    return NULL;
}

static void sum_up(struct core *core, struct branch *branch)
{
    VEC_EACH(struct branch, child, &branch->children)
        sum_up(core, child);
    LIST_EACH(struct quota, quota, branch->spec->quotas) {
        struct account *account = quota_account(core, branch, quota->flavor);
        account->quota = arena_copy(core->trees, quota, 1, sizeof *quota);
        account->total += MIN(quota->nominal, UNLIMITED_CHIPS);
        account->kept = quota->lending_limit == UNSET ? 0 : MAX(account->total - quota->lending_limit, 0);
    }
    VEC_EACH(struct account, account, &branch->accounts)
        if (account->parent)
            account->parent->total += account->total - account->kept;
}

static void build(struct core *core)
{
    core->trees = arena_new();
    MAP_EACH(struct entry, entry, &core->tables[KIND_COHORT].entries)
        add_branch(core, &core->cohorts, entry->object->name, entry);
    MAP_EACH(struct entry, entry, &core->tables[KIND_QUEUE].entries)
        add_branch(core, &core->queues, entry->object->name, entry);
    VEC_EACH(struct branch, branch, &core->branches)
        link_parent(core, branch);
    VEC_EACH(struct branch, branch, &core->branches)
        find_cycle(core, branch);
    VEC_EACH(struct branch, branch, &core->branches)
        cut_cycle(branch);
    VEC_EACH(struct branch, branch, &core->branches)
        join_tree(core, branch);
    VEC_EACH(struct branch, branch, &core->branches)
        if (!branch->parent)
            sum_up(core, branch);
}

void quota_refresh(struct core *core)
{
    if (!core->trees)
        build(core);
}

void quota_status_changed(struct core *core, struct entry *entry)
{
    struct branch *branch =
        map_get(entry->object->kind == KIND_QUEUE ? &core->queues : &core->cohorts, entry->object->name);
    if (!branch)
        return;
    branch->spec = (const struct tpu_queue *)entry->object;
    branch->shown_as = 0;
}

void quota_fini(struct core *core)
{
    VEC_EACH(struct branch, branch, &core->branches)
        vec_fini(&branch->tenants);
    map_fini(&core->queues);
    map_fini(&core->cohorts);
    arena_free(core->trees);
    core->trees = NULL;
    core->branches = (struct vec){0};
}

void quota_clear_usage(struct core *core)
{
    VEC_EACH(struct branch, branch, &core->branches) {
        branch->tenants.len = branch->bound_tenants = branch->settled_tenants;
        branch->idle_tenants = 0;
        branch->head = NULL;
        VEC_EACH(struct account, account, &branch->accounts)
            account->used[VIEW_DECIDED] = account->used[VIEW_CONFIRMED] = account->used[VIEW_SETTLED];
    }
}

/* A tenant is listed by its queue and by the root. */
static struct branch *next_landlord(const struct branch *branch)
{
    return branch->parent ? branch->root : NULL;
}

void quota_add_tenant(struct job *job, bool is_bound)
{
    for (struct branch *branch = job->queue; branch; branch = next_landlord(branch)) {
        vec_push(&branch->tenants, job);
        branch->bound_tenants += is_bound;
        branch->idle_tenants += job->record.stage == STAGE_IDLE;
    }
}

void quota_settle_tenant(struct branch *queue, struct job *job, bool is_settled)
{
    for (struct branch *branch = queue; branch; branch = next_landlord(branch)) {
        branch->tenants.len = branch->settled_tenants;
        if (is_settled)
            vec_push(&branch->tenants, job);
        else
            vec_remove(&branch->tenants, job);
        branch->settled_tenants = branch->tenants.len;
    }
}

/* The part of an account's usage that its parent is charged for. */
static int64_t passed_up(const struct account *account, enum view view)
{
    return MAX(account->used[view] - account->kept, 0);
}

void quota_charge_view(struct account *account, int64_t chips, enum view view)
{
    for (; account && chips; account = account->parent) {
        int64_t before = passed_up(account, view);
        account->used[view] += chips;
        chips = passed_up(account, view) - before;
    }
}

void quota_charge(struct account *account, int64_t chips)
{
    quota_charge_view(account, chips, VIEW_DECIDED);
    quota_charge_view(account, chips, VIEW_CONFIRMED);
}

void quota_charge_jobs(const struct vec *jobs, int sign)
{
    VEC_EACH(struct job, job, jobs)
        if (!job->charged_off)
            quota_charge(job->charged, sign * job->record.chips);
}

static int64_t borrowing_limit(const struct account *account)
{
    bool limited = account->quota && account->quota->borrowing_limit != UNSET;
    return limited ? MIN(account->quota->borrowing_limit, UNLIMITED_CHIPS) : UNLIMITED_CHIPS;
}

int64_t quota_balance(const struct account *account, enum view view)
{
    if (!account->parent)
        return account->total - account->used[view];
    int64_t own = MAX(account->kept - account->used[view], 0);
    int64_t allowed = account->total - account->kept - passed_up(account, view) + borrowing_limit(account);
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

const struct account *quota_home(const struct account *account, int64_t chips)
{
    for (; account && account->used[VIEW_DECIDED] + chips > account->total; account = account->parent)
        chips -= MAX(account->kept - account->used[VIEW_DECIDED], 0);
    return account;
}

int64_t quota_room(const struct account *account)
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
    const struct account *home = quota_home(account, chips);
    return home ? home->branch->height : account->branch->root->height;
}

double quota_share(struct core *core, struct branch *branch)
{
    int64_t over = 0, lendable = 0;
    VEC_EACH(struct account, account, &branch->accounts)
        over += MAX(account->used[VIEW_DECIDED] - account->total, 0);
    if (!over || !branch->parent)
        return 0;
    VEC_EACH(struct account, account, &branch->root->accounts)
        lendable += quota_ceiling(quota_account(core, branch->parent, account->flavor));
    double ratio = 1000.0 * (double)over / (double)MAX(lendable, 1);
    int64_t weight_milli = branch->spec->weight_milli;
    return weight_milli ? ratio / ((double)weight_milli / 1000) : WEIGHTLESS_SHARE * (1 + ratio);
}

bool branch_contains(const struct branch *ancestor, const struct branch *branch)
{
    while (branch && branch != ancestor)
        branch = branch->parent;
    return branch != NULL;
}

struct branch *branch_fork(struct branch *a, const struct branch *b)
{
    while (a->parent && !branch_contains(a->parent, b))
        a = a->parent;
    return a;
}

bool branch_is_active(const struct branch *queue)
{
    return !queue->in_cycle && queue->spec->stop_policy == STOP_NONE && !queue->spec->object.invalid;
}
