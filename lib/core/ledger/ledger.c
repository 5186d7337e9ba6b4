#include "core/ledger/ledger.h"

#include <assert.h>
#include <stdlib.h>

#include "util/str.h"

/* One change of a what-if. */
struct journal_entry {
    struct account *account;
    int64_t chips;
    struct allocation *allocation; /* whose charge they are part of, or NULL */
};

static void note_change(struct ledger *ledger)
{
    assert(!ledger->depth && "a what-if changes only usage");
    ledger->revision++;
}

void ledger_touch_node(struct ledger *ledger, struct quota_node *node)
{
    note_change(ledger);
    for (; node; node = node->parent) {
        if (!node->is_touched)
            vec_push(&ledger->touched_nodes, node);
        node->is_touched = true;
        node->revision = ledger->revision;
    }
}

static struct unit_use *touch_unit(struct ledger *ledger, struct unit *unit)
{
    note_change(ledger);
    if (!unit->use->is_touched)
        vec_push(&ledger->touched_units, unit);
    unit->use->is_touched = true;
    fleet_requeue(ledger->fleet, unit);
    return unit->use;
}

static void charge_view(struct account *account, int64_t chips, enum view view)
{
    for (; account && chips; account = account->parent) {
        int64_t before = quota_passed_up(account, view);
        account->used[view] += chips;
        chips = quota_passed_up(account, view) - before;
    }
}

static void charge(struct account *account, int64_t chips)
{
    charge_view(account, chips, VIEW_DECIDED);
    charge_view(account, chips, VIEW_CONFIRMED);
}

static void touch_account(struct ledger *ledger, const struct account *account)
{
    ledger_touch_node(ledger, account ? account->node : NULL);
}

void ledger_reset(struct ledger *ledger)
{
    note_change(ledger);
    ledger->reset_revision = ledger->revision;
    VEC_EACH(struct quota_node, node, &ledger->touched_nodes) {
        node->admitted.len = node->stored_count = node->idle_count;
        node->provisioning_count = 0;
        node->is_touched = false;
        node->revision = ledger->revision;
        VEC_EACH(struct account, account, &node->accounts)
            account->used[VIEW_DECIDED] = account->used[VIEW_CONFIRMED] = account->used[VIEW_IDLE];
    }
    VEC_EACH(struct unit, unit, &ledger->touched_units) {
        struct unit_use *use = unit->use;
        use->holder = use->idle_holder;
        use->reserver = use->previous_holders[0] = use->previous_holders[1] = NULL;
        use->is_touched = false;
        fleet_requeue(ledger->fleet, unit);
    }
    ledger->touched_nodes.len = ledger->touched_units.len = 0;
}

/* An admitted job is listed by its queue and by the root. */
static struct quota_node *next_lister(const struct quota_node *node)
{
    return node->parent ? node->root : NULL;
}

static void list_idle(struct ledger *ledger, struct job *job, const struct allocation *allocation,
                      bool is_idle)
{
    ledger_touch_node(ledger, allocation->queue);
    ledger->idle_revision++;
    charge_view(allocation->account, is_idle ? allocation->chips : -allocation->chips, VIEW_IDLE);
    for (struct quota_node *node = allocation->queue; node; node = next_lister(node)) {
        node->admitted.len = node->idle_count;
        if (is_idle)
            vec_push(&node->admitted, job);
        else
            vec_remove(&node->admitted, job);
        node->stored_count = node->idle_count = node->admitted.len;
    }
}

void ledger_set_idle(struct ledger *ledger, struct job *job, struct allocation *allocation,
                     struct quota_node *queue)
{
    assert(!allocation->is_idle && (!allocation->account || allocation->account->node == queue));
    allocation->is_idle = true;
    allocation->queue = queue;
    list_idle(ledger, job, allocation, true);
}

void ledger_add_idle_unit(struct allocation *allocation, struct unit *unit, int64_t until_ms)
{
    assert(allocation->is_idle && unit->use->holder && !unit->use->idle_holder);
    unit->use->idle_holder = unit->use->holder;
    unit->use->idle_until_ms = allocation->idle_until_ms = until_ms;
    vec_push(&allocation->units, unit);
}

void ledger_clear_idle(struct ledger *ledger, struct job *job, struct allocation *allocation)
{
    assert(allocation->is_idle);
    list_idle(ledger, job, allocation, false);
    VEC_EACH(struct unit, unit, &allocation->units)
        touch_unit(ledger, unit)->idle_holder = NULL;
    vec_fini(&allocation->units);
    allocation->is_idle = false;
    allocation->queue = NULL;
}

void ledger_forget_job(struct ledger *ledger, const struct job *job)
{
    VEC_EACH(struct unit, unit, &ledger->touched_units)
        unit->use->holder = unit->use->holder == job ? NULL : unit->use->holder;
}

void allocation_clear(struct allocation *allocation)
{
    assert(!allocation->is_idle);
    *allocation = (struct allocation){0};
}

void ledger_allocate(struct ledger *ledger, struct allocation *allocation, struct account *account,
                     int64_t chips)
{
    assert(!allocation->is_idle && !allocation->released);
    touch_account(ledger, account);
    if (account == allocation->account && chips == allocation->chips)
        return;
    charge_view(allocation->account, -allocation->chips, VIEW_DECIDED);
    charge(account, chips);
    allocation->account = account;
    allocation->chips = chips;
}

void ledger_charge_unconfirmed(struct ledger *ledger, struct account *account, int64_t chips)
{
    touch_account(ledger, account);
    charge_view(account, chips, VIEW_CONFIRMED);
}

void ledger_add_admitted(struct ledger *ledger, struct job *job, struct quota_node *queue,
                         enum admission admission)
{
    ledger_touch_node(ledger, queue);
    for (struct quota_node *node = queue; node; node = next_lister(node)) {
        assert(admission == ADMISSION_NEW || node->stored_count == node->admitted.len);
        vec_push(&node->admitted, job);
        node->stored_count += admission != ADMISSION_NEW;
        node->provisioning_count += admission == ADMISSION_PROVISIONS;
    }
}

void ledger_set_holder(struct ledger *ledger, struct unit *unit, struct job *job)
{
    assert((!job || !unit_holder(unit, job)) && "no host serves two jobs");
    touch_unit(ledger, unit)->holder = job;
}

void ledger_add_previous_holder(struct ledger *ledger, struct unit *unit, struct job *job)
{
    struct job **holders = touch_unit(ledger, unit)->previous_holders;
    holders[!holders[0] || holders[0] == job ? 0 : 1] = job;
}

void ledger_set_reserver(struct ledger *ledger, struct unit *unit, struct job *job)
{
    touch_unit(ledger, unit)->reserver = job;
}

void ledger_set_backfill(struct ledger *ledger, struct unit *unit, struct backfill *backfill)
{
    note_change(ledger);
    unit->use->backfill = backfill;
}

void ledger_set_next_holder(struct ledger *ledger, struct unit *unit, struct job *job)
{
    if (!unit->use->next_holder)
        vec_push(&ledger->promised_units, unit);
    touch_unit(ledger, unit)->next_holder = job;
}

void ledger_begin_step(struct ledger *ledger)
{
    note_change(ledger);
    VEC_EACH(struct unit, unit, &ledger->promised_units)
        unit->use->next_holder = NULL;
    ledger->promised_units.len = 0;
}

size_t ledger_begin(struct ledger *ledger)
{
    ledger->depth++;
    return ledger->journal_len;
}

void ledger_rollback(struct ledger *ledger, size_t mark)
{
    assert(ledger->depth && mark <= ledger->journal_len);
    while (ledger->journal_len > mark) {
        const struct journal_entry *entry = &ledger->journal[--ledger->journal_len];
        charge(entry->account, -entry->chips);
        if (entry->allocation)
            entry->allocation->released += entry->chips;
    }
    ledger->depth--;
}

void ledger_commit(struct ledger *ledger, size_t mark)
{
    assert(ledger->depth && mark <= ledger->journal_len);
    /* An outer what-if may yet take it back. */
    if (--ledger->depth)
        return;
    while (ledger->journal_len)
        touch_account(ledger, ledger->journal[--ledger->journal_len].account);
}

static void apply(struct ledger *ledger, struct journal_entry entry)
{
    charge(entry.account, entry.chips);
    if (entry.allocation)
        entry.allocation->released -= entry.chips;
    if (!ledger->depth) {
        touch_account(ledger, entry.account);
        return;
    }
    if (ledger->journal_len == ledger->journal_cap) {
        ledger->journal_cap = MAX(2 * ledger->journal_cap, 64);
        ledger->journal = xreallocarray(ledger->journal, ledger->journal_cap, sizeof *ledger->journal);
    }
    ledger->journal[ledger->journal_len++] = entry;
}

void ledger_charge(struct ledger *ledger, struct account *account, int64_t chips)
{
    apply(ledger, (struct journal_entry){account, chips, NULL});
}

void ledger_keep(struct ledger *ledger, struct allocation *allocation, int64_t chips)
{
    assert(ledger->depth && "only a record frees quota for good");
    int64_t change = MIN(chips, allocation->chips) - (allocation->chips - allocation->released);
    if (change)
        apply(ledger, (struct journal_entry){allocation->account, change, allocation});
}

/* On a full fleet they are few, and stay the same for many steps. */
static const struct vec *without_idle_holder(struct ledger *ledger, struct group *group)
{
    uint64_t revision = ledger_idle_revision(ledger);
    if (group->not_idle_revision != revision) {
        group->not_idle_revision = revision;
        group->not_idle.len = 0;
        VEC_EACH(struct unit, unit, &group->units)
            if (!unit->use->idle_holder)
                vec_push(&group->not_idle, unit);
    }
    return &group->not_idle;
}

const struct vec *ledger_unheld(struct ledger *ledger, struct group *group)
{
    if (group->unheld.revision < ledger->reset_revision) {
        struct vec *unheld = arena_alloc(ledger->step->scratch, 1, sizeof *unheld);
        const struct vec *units = without_idle_holder(ledger, group);
        VEC_EACH(struct unit, unit, units)
            if (!unit_holder(unit, NULL))
                step_push(ledger->step, unheld, unit);
        group->unheld = (struct memo){ledger->revision, unheld};
    }
    return group->unheld.value;
}

void ledger_forget_unit(struct ledger *ledger, const struct unit *unit)
{
    vec_remove(&ledger->touched_units, unit);
    vec_remove(&ledger->promised_units, unit);
}

void ledger_fini(struct ledger *ledger)
{
    vec_fini(&ledger->touched_nodes);
    vec_fini(&ledger->touched_units);
    vec_fini(&ledger->promised_units);
    free(ledger->journal);
}

struct job *unit_holder(const struct unit *unit, const struct job *except)
{
    if (unit->use->holder && unit->use->holder != except)
        return unit->use->holder;
    VEC_EACH(struct unit, other, &unit->overlapping)
        if (other->use->holder && other->use->holder != except)
            return other->use->holder;
    return NULL;
}

struct job *unit_previous_holder(const struct unit *unit, const struct job *except)
{
    VEC_EACH(struct unit, other, &unit->overlapping)
        for (size_t i = 0; i < ARRAY_LEN(other->use->previous_holders); i++)
            if (other->use->previous_holders[i] && other->use->previous_holders[i] != except)
                return other->use->previous_holders[i];
    return NULL;
}

const struct unit *unit_claimed_subslice(const struct unit *parent, const char *host_name)
{
    VEC_EACH(struct unit, subslice, &parent->subslices)
        for (size_t i = 0; unit_present_or_previous_holder(subslice) && i < subslice->hosts.len; i++)
            if (str_eq(((const struct host *)subslice->hosts.at[i])->node->object.name, host_name))
                return subslice;
    return NULL;
}
