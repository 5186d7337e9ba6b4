#include "core/report/tally.h"

#include <inttypes.h>

#include "core/fleet/health.h"
#include "core/scheduler/backfill.h"
#include "core/scheduler/new_units.h"
#include "core/scheduler/place.h"
#include "core/workload/occupancy.h"
#include "core/workload/unplaced.h"
#include "util/buf.h"
#include "util/sort.h"
#include "util/str.h"

enum { MOST_ROWS = 8, MOST_USERS = 3 };

static const char OTHER_NAMESPACES[] = "jobs of other namespaces";

struct row {
    const char *what, *example;
    const char *who; /* from whose(), so that its address tells it apart */
    size_t count;
};

struct tally {
    struct row rows[MOST_ROWS];
    size_t length, others;
};

static bool is_same_row(const struct row *a, const struct row *b)
{
    return a->who == b->who && (a->what == b->what || str_eq(a->what, b->what));
}

static void count_row(struct tally *tally, struct row row)
{
    size_t i = 0;
    while (i < tally->length && !is_same_row(&tally->rows[i], &row))
        i++;
    row.count = MAX(row.count, 1);
    if (i == tally->length && i < MOST_ROWS)
        tally->rows[tally->length++] = row;
    else
        *(i < MOST_ROWS ? &tally->rows[i].count : &tally->others) += row.count;
}

static void count(struct tally *tally, const char *what, const char *example)
{
    count_row(tally, (struct row){.what = what, .example = example});
}

static bool shares_namespace(const struct job *a, const struct job *b)
{
    return a->in_namespace.bucket == b->in_namespace.bucket;
}

static const char *whose(const struct job *job, const struct job *reader)
{
    return shares_namespace(job, reader) ? job->spec->object.key : OTHER_NAMESPACES;
}

static struct row vacant_row(struct scheduler *scheduler, const struct job *reader, const struct unit *unit)
{
    struct verdict health = health_of(scheduler->step, unit, reader->request.grace_ms);
    const struct worker *occupant = occupancy_foreign_pod(unit, reader);
    const struct pod *foreign = occupant ? occupant->pod : NULL;
    const struct backfill *backfill = backfill_against(scheduler->step, reader, unit);
    if (health.state == STATE_HELD)
        return (struct row){"on hold", .example = step_printf(scheduler->step, "%s%s", unit->name,
                                                              str_or(unit->parent->summary.hold_text, ""))};
    if (health.state != STATE_FREE)
        return (struct row){state_names[health.state],
                            .example =
                                health.reason == unit->summary.flaw
                                    ? health.reason
                                    : step_printf(scheduler->step, "%s: %s", unit->name, health.reason)};
    if (foreign)
        return (struct row){"occupied", .example = step_printf(
                                            scheduler->step, "%s runs %s", foreign->node,
                                            str_eq(foreign->object.namespace, reader->spec->object.namespace)
                                                ? step_printf(scheduler->step, "pod %s", foreign->object.name)
                                                : "a pod of another namespace")};
    if (unplaced_avoids(reader, unit))
        return (struct row){reader->record->unplaced.is_unformed ? "that failed to form"
                                                                 : "refused by the scheduler",
                            .example = unit->name};
    if (!place_is_sound(scheduler->step, reader, unit))
        return (struct row){"ending before spec.maxRunSeconds would",
                            .example = step_printf(scheduler->step, "%s at %s", unit->name,
                                                   time_text(unit->summary.ends_ms).text)};
    if (unit->use->next_holder && unit->use->next_holder != reader)
        return (struct row){"going to ", .who = whose(unit->use->next_holder, reader)};
    if (backfill)
        return (struct row){"saved up for ", .who = whose(backfill->job, reader)};
    return (struct row){.what = new_units_withhold(scheduler, reader, unit) ? "provisioned for another job"
                                                                            : "free"};
}

/* A slice that the job ran on and that no longer suits it is in none of its groups, yet is what it waits for.
 */
static void count_lost(struct fleet *fleet, struct tally *tally, const struct job *reader)
{
    const struct attempt *last = record_last_attempt(reader->record);
    if (!last || reader->record->stage != STAGE_HOLDING)
        return;
    text_list names = last->cubes.len ? last->cubes : last->slices;
    LIST_EACH(const char *, name, names) {
        const struct unit *unit = map_get(&fleet->units, *name);
        if (!unit || !unit->hosts.len)
            count(tally, "gone", *name);
        else if (!demand_has(job_demand(fleet, reader), unit))
            count(tally, "unsuitable",
                  str_or(demand_mismatch(fleet, job_demand(fleet, reader), &reader->request), unit->name));
    }
}

/* Most units of a large fleet are held by jobs that the reader may not see, and this tells so at a glance. */
static const struct vec *idle_namespaces(const struct ledger *ledger, struct group *group)
{
    if (group->namespaces_revision != ledger_idle_revision(ledger)) {
        group->namespaces_revision = ledger_idle_revision(ledger);
        group->namespaces.len = 0;
        VEC_EACH(struct unit, unit, &group->units)
            vec_push(&group->namespaces,
                     unit->use->idle_holder ? unit->use->idle_holder->in_namespace.bucket : NULL);
    }
    return &group->namespaces;
}

/* The units that a tally is of. */
struct scope {
    const char *flavor;
    const struct group *cubes; /* with `block_id`; NULL for all groups whose slices are single units */
    uint64_t block_id;
};

static bool has_group(struct scope scope, const struct group *group)
{
    return scope.cubes ? group == scope.cubes : group->slice_size == 1 && str_eq(group->flavor, scope.flavor);
}

static const char *tally_units(struct scheduler *scheduler, const struct job *reader, struct scope scope)
{
    struct tally tally = {{{.what = "free"}}, 1, 0};
    struct vec taken = {0};
    size_t zones = 0, most_free = 0, unseen = 0;
    count_lost(scheduler->fleet, &tally, reader);
    VEC_EACH(struct group, group, &job_demand(scheduler->fleet, reader)->groups) {
        size_t free_before = tally.rows[0].count;
        if (!has_group(scope, group))
            continue;
        zones++;
        const struct vec *namespaces = idle_namespaces(scheduler->ledger, group);
        VEC_EACH(struct unit, unit, &group->units) {
            if (scope.cubes && unit->summary.block_id != scope.block_id)
                continue;
            const void *namespace = namespaces->at[unit_index];
            const struct job *holder = namespace ? NULL : unit_holder(unit, NULL);
            namespace = holder ? holder->in_namespace.bucket : namespace;
            if (namespace && namespace != reader->in_namespace.bucket)
                unseen++;
            else if (namespace || unit->use->reserver || unit->parent->use->reserver)
                vec_push(&taken, unit);
            else
                count_row(&tally, vacant_row(scheduler, reader, unit));
        }
        most_free = MAX(most_free, tally.rows[0].count - free_before);
    }
    if (most_free < tally.rows[0].count)
        tally.rows[0].what = step_printf(scheduler->step, "free but at most %zu in one zone", most_free);
    VEC_EACH(struct unit, unit, &taken) {
        const struct job *holder = unit_holder(unit, NULL),
                         *reserver = unit->use->reserver ? unit->use->reserver : unit->parent->use->reserver;
        if (holder != reader)
            count_row(&tally, (struct row){holder ? "held by " : "reserved for ",
                                           .who = whose(holder ? holder : reserver, reader)});
    }
    vec_fini(&taken);

    if (unseen)
        count_row(&tally, (struct row){"held by ", .who = OTHER_NAMESPACES, .count = unseen});
    struct buf text = {0};
    for (const struct row *row = tally.rows; row < tally.rows + tally.length; row++) {
        buf_printf(&text, "%s%zu %s%s", text.len ? ", " : "", row->count, row->what, str_or(row->who, ""));
        if (row->example)
            buf_printf(&text, " (%s%s)", row->example, row->count > 1 ? ", ..." : "");
    }
    if (tally.others)
        buf_printf(&text, ", %zu otherwise taken", tally.others);
    if (zones > 1 && reader->record->slices.len)
        buf_printf(&text, "; it can add only slices in %s", str_or(reader->record->zone, "its zone"));
    return buf_move_to(&text, scheduler->step->scratch);
}

const char *tally_slices(struct scheduler *scheduler, const struct job *reader, const char *flavor)
{
    return tally_units(scheduler, reader, (struct scope){.flavor = flavor});
}

struct block {
    struct scope scope;
    size_t own, open, all;
};

static struct block *block_of(struct step *step, struct vec *blocks, struct scope scope)
{
    for (size_t i = blocks->len; i-- > 0;) {
        struct block *block = blocks->at[i];
        if (block->scope.cubes == scope.cubes && block->scope.block_id == scope.block_id)
            return block;
    }
    step_push(step, blocks,
              arena_copy(step->scratch, &(struct block){.scope = scope}, 1, sizeof(struct block)));
    return blocks->at[blocks->len - 1];
}

/* One in which the job lacks cubes, else one that is large enough, else the emptiest. */
static bool is_nearer(const struct block *a, const struct block *b)
{
    size_t size = a->scope.cubes->slice_size;
    int order = COMPARE(a->own % size, b->own % size);
    order = order ? order : COMPARE(a->all >= size, b->all >= size);
    return (order ? order : COMPARE(a->open, b->open)) > 0;
}

const char *tally_best_block(struct scheduler *scheduler, const struct job *reader, const char *flavor)
{
    struct vec blocks = {0};
    VEC_EACH(struct group, group, &job_demand(scheduler->fleet, reader)->groups) {
        if (group->slice_size == 1 || !str_eq(group->flavor, flavor))
            continue;
        VEC_EACH(struct unit, unit, &group->units) {
            struct block *block =
                block_of(scheduler->step, &blocks, (struct scope){flavor, group, unit->summary.block_id});
            block->all++;
            block->own += unit->use->holder == reader;
            block->open += !unit_holder(unit, NULL) && place_is_open(scheduler, reader, unit);
        }
    }
    const struct block *best = NULL;
    VEC_EACH(struct block, block, &blocks)
        best = !best || is_nearer(block, best) ? block : best;
    return best ? tally_units(scheduler, reader, best->scope) : NULL;
}

const char *tally_quota_users(struct workloads *workloads, const struct job *reader,
                              const struct account *account)
{
    struct vec users = {0};
    VEC_EACH(struct job, job, &account->node->admitted)
        if (job->allocation.account == account && shares_namespace(job, reader))
            step_push(workloads->step, &users, job);
    VEC_EACH(struct job, job, &workloads->active)
        if (job->allocation.account == account && !record_is_admitted(job->record) &&
            shares_namespace(job, reader))
            step_push(workloads->step, &users, job);
    sort_first(users.at, users.len, sizeof *users.at, MOST_USERS, job_serial_order);

    struct buf text = {0};
    int64_t unnamed = account->used[VIEW_DECIDED];
    for (size_t i = 0; i < MIN(users.len, MOST_USERS); i++) {
        const struct job *job = users.at[i];
        unnamed -= job->record->chips;
        buf_printf(&text, "%s%" PRId64 " %s %s", text.len ? ", " : " (", job->record->chips,
                   job->record->flavor ? "held by" : "reserved for", job->spec->object.key);
    }
    if (unnamed)
        buf_printf(&text, "%s%" PRId64 " held by %s", text.len ? ", " : " (", unnamed,
                   users.len > MOST_USERS ? "other jobs" : OTHER_NAMESPACES);
    buf_puts(&text, text.len ? ")" : "");
    return str_or(buf_move_to(&text, workloads->step->scratch), "");
}

static void find_borrowers(struct step *step, struct vec *found, struct quota_node *node,
                           const struct account *account)
{
    VEC_EACH(struct quota_node, child, &node->children)
        if (found->len <= MOST_USERS)
            find_borrowers(step, found, child, account);
    VEC_EACH(struct account, theirs, &node->accounts)
        if (node->is_queue && theirs != account && theirs->flavor_id == account->flavor_id &&
            quota_is_borrowing(theirs))
            step_push(step, found, theirs);
}

const char *tally_borrowers(struct ledger *ledger, const struct account *account)
{
    struct buf text = {0};
    struct vec borrowers = {0};
    find_borrowers(ledger->step, &borrowers, account->node->root, account);
    for (size_t i = 0; i < MIN(borrowers.len, MOST_USERS); i++) {
        const struct account *theirs = borrowers.at[i];
        buf_printf(&text, "%squeue %s borrows %" PRId64, text.len ? ", " : "; ", theirs->node->name,
                   theirs->used[VIEW_DECIDED] - theirs->total);
    }
    buf_puts(&text, borrowers.len > MOST_USERS ? ", and others borrow too" : "");
    return str_or(buf_move_to(&text, ledger->step->scratch), "");
}

const char *tally_shapes(struct fleet *fleet)
{
    struct tally tally = {0};
    const struct shape *previous = NULL;
    MAP_EACH(struct unit, unit, &fleet->units) {
        const struct shape *shape = &unit->summary.shape;
        if (unit->summary.needs_forming)
            count(&tally,
                  CUBE_GENERATION
                  " cubes (for sides that ascend and are multiples of 4, and for their parts)",
                  NULL);
        if (!shape->topology || unit_is_subslice(unit) || unit->summary.needs_forming ||
            (previous && shape_equal(shape, previous)))
            continue;
        previous = shape;
        count(&tally,
              step_printf(fleet->step, "%s%s", shape_text(fleet->step->scratch, shape),
                          shape->chips == 8 && shape_hosts(shape) == 1 ? " with 8 chips on one host" : ""),
              NULL);
    }
    struct buf text = {0};
    for (const struct row *row = tally.rows; row < tally.rows + tally.length; row++)
        buf_printf(&text, "%s%s", text.len ? ", " : "the cluster has none, only ", row->what);
    buf_puts(&text, !tally.length ? "the cluster has no TPU slices" : tally.others ? " and others" : "");
    return buf_move_to(&text, fleet->step->scratch);
}
