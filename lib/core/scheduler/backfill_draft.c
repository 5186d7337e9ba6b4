#include "core/scheduler/backfill_draft.h"

#include <stdlib.h>

#include "core/scheduler/place.h"
#include "util/str.h"

static int end_order(const void *left, const void *right)
{
    const struct job *a = *(struct job *const *)left, *b = *(struct job *const *)right;
    int order = COMPARE(job_end_ms(a), job_end_ms(b));
    return order ? order : job_age_rank(a, b);
}

bool backfill_has_quota(const struct backfill *backfill)
{
    return backfill->job->record->chips <= quota_available(backfill->account, VIEW_DECIDED);
}

/* The jobs that end soonest and together free enough quota. */
static bool await_quota(struct ledger *ledger, struct backfill *backfill)
{
    struct vec admitted = {0};
    if (backfill_has_quota(backfill))
        return true;
    VEC_EACH(struct job, holder, &backfill->account->node->root->admitted)
        if (str_eq(record_flavor(holder->record), backfill->account->flavor))
            step_push(ledger->step, &admitted, holder);
    vec_sort(&admitted, end_order);
    size_t mark = ledger_begin(ledger);
    for (size_t i = 0; i < admitted.len && !backfill_has_quota(backfill); i++) {
        struct job *holder = admitted.at[i];
        ledger_release(ledger, &holder->allocation);
        step_push(ledger->step, &backfill->awaited, holder);
    }
    bool enough = backfill_has_quota(backfill);
    for (size_t i = backfill->awaited.len; enough && i-- > 0;) {
        struct job *holder = backfill->awaited.at[i];
        ledger_restore(ledger, &holder->allocation);
        if (backfill_has_quota(backfill))
            vec_remove(&backfill->awaited, holder);
        else
            ledger_release(ledger, &holder->allocation);
    }
    ledger_rollback(ledger, mark);
    return enough;
}

static struct job *next_user(const struct unit *unit)
{
    return unit->use->reserver      ? unit->use->reserver
           : unit->use->next_holder ? unit->use->next_holder
                                    : unit->use->holder;
}

struct job *backfill_occupier(const struct unit *unit)
{
    struct job *last = NULL;
    VEC_EACH(struct unit, other, &unit->overlapping) {
        struct job *job = next_user(other);
        last = job && (!last || end_order(&last, &job) < 0) ? job : last;
    }
    return last;
}

struct choice {
    struct unit *unit;
    const struct job *occupier;
    int64_t end_ms;
};

static int choice_order(const void *left, const void *right)
{
    const struct choice *a = left, *b = right;
    int order = COMPARE(a->end_ms, b->end_ms);
    order = order || !a->occupier ? order : job_age_rank(a->occupier, b->occupier);
    return order ? order : str_order(a->unit->name, b->unit->name);
}

bool backfill_reserves(const struct unit *unit)
{
    VEC_EACH(struct unit, other, &unit->overlapping)
        if (other->use->backfill)
            return true;
    return false;
}

static bool has_only_idle_holder(const struct unit *unit)
{
    return unit->use->idle_holder && next_user(unit) == unit->use->idle_holder;
}

static void await_unit(struct step *step, struct backfill *backfill, struct unit *unit)
{
    step_push(step, &backfill->units, unit);
    VEC_EACH(struct unit, other, &unit->overlapping)
        if (next_user(other) && !vec_has(&backfill->awaited, next_user(other)))
            step_push(step, &backfill->awaited, next_user(other));
}

static void prefetch_uses(const struct group *group)
{
    VEC_EACH(struct unit, unit, &group->units)
        mem_prefetch(unit, 1);
    VEC_EACH(struct unit, unit, &group->units)
        mem_prefetch(unit->use, sizeof *unit->use);
}

/* Slices of the jobs that it awaits anyway come first, so that a job that lacks only quota idles none. */
static bool await_units(struct step *step, struct backfill *backfill, const struct group *group)
{
    size_t needed = (size_t)job_size(backfill->job);
    struct choice *others = arena_alloc(step->scratch, needed + 1, sizeof *others);
    size_t count = 0;
    prefetch_uses(group);
    VEC_EACH(struct unit, unit, &group->units) {
        /* Most end later than the best so far, which the slice alone can tell. */
        if (count == needed && has_only_idle_holder(unit) &&
            unit->use->idle_until_ms > others[count - 1].end_ms &&
            !vec_has(&backfill->awaited, unit->use->idle_holder))
            continue;
        if (backfill_reserves(unit) || !place_is_sound(step, backfill->job, unit))
            continue;
        const struct job *job = backfill_occupier(unit);
        if (backfill->units.len < needed && job && vec_has(&backfill->awaited, job)) {
            step_push(step, &backfill->units, unit);
            continue;
        }
        struct choice choice = {unit, job, job ? job_end_ms(job) : INT64_MIN};
        size_t place = count;
        for (; place && choice_order(&choice, &others[place - 1]) < 0; place--)
            others[place] = others[place - 1];
        others[place] = choice;
        count = MIN(count + 1, needed);
    }
    for (size_t i = 0; i < count && backfill->units.len < needed; i++)
        await_unit(step, backfill, others[i].unit);
    return backfill->units.len == needed;
}

/* How many of the choices it takes until they make the job's slices, or 0. `builder` then has those. */
static size_t build(struct slice_builder *builder, const struct job *job, const struct choice *choices,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slice_builder_add(builder, choices[i].unit) == job_size(job))
            return i + 1;
    return 0;
}

static int reverse_order(const void *left, const void *right)
{
    return choice_order(right, left);
}

/* The same for slices of several units. The last job that it awaits may free more than it needs. If that
 * job's end is known, the cubes that come free last are reserved, which leaves the vacant ones to others. */
static bool await_cubes(struct step *step, struct backfill *backfill, const struct group *group)
{
    struct choice *choices = arena_alloc(step->scratch, group->units.len, sizeof *choices);
    size_t count = 0;
    VEC_EACH(struct unit, unit, &group->units) {
        if (backfill_reserves(unit) || !place_is_sound(step, backfill->job, unit))
            continue;
        const struct job *job = backfill_occupier(unit);
        int64_t end_ms = !job                               ? INT64_MIN + 1
                         : vec_has(&backfill->awaited, job) ? INT64_MIN
                                                            : job_end_ms(job);
        choices[count++] = (struct choice){unit, job, end_ms};
    }
    qsort(choices, count, sizeof *choices, choice_order);
    struct slice_builder builder = {step, .size = group->slice_size};
    size_t taken = build(&builder, backfill->job, choices, count);
    const struct choice *last = taken ? &choices[taken - 1] : NULL;
    if (last && last->end_ms > INT64_MIN + 1 && last->end_ms != NEVER_MS) {
        while (taken < count && choices[taken].end_ms == last->end_ms)
            taken++;
        qsort(choices, taken, sizeof *choices, reverse_order);
        builder = (struct slice_builder){step, .size = group->slice_size};
        build(&builder, backfill->job, choices, taken);
    }
    VEC_EACH(struct unit, unit, &builder.units)
        await_unit(step, backfill, unit);
    return taken;
}

static size_t count_vacant(const struct backfill *backfill)
{
    size_t count = 0;
    VEC_EACH(struct unit, unit, &backfill->units)
        count += !backfill_occupier(unit);
    return count;
}

bool backfill_is_sooner(const struct backfill *a, const struct backfill *b)
{
    if (a->start_is_known != b->start_is_known)
        return a->start_is_known;
    return a->start_is_known ? a->start_ms < b->start_ms : count_vacant(a) > count_vacant(b);
}

struct backfill backfill_draft(struct ledger *ledger, struct job *job, struct account *account,
                               const struct group *group)
{
    struct backfill backfill = {
        .job = job, .account = account, .is_on_cubes = group->needs_forming, .start_is_known = true};
    if (!await_quota(ledger, &backfill) ||
        !(group->slice_size > 1 ? await_cubes : await_units)(ledger->step, &backfill, group))
        return (struct backfill){0};
    VEC_EACH(struct job, awaited, &backfill.awaited) {
        int64_t end_ms = job_end_ms(awaited);
        backfill.start_is_known &= end_ms != NEVER_MS;
        backfill.start_ms = end_ms == NEVER_MS ? backfill.start_ms : MAX(backfill.start_ms, end_ms);
    }
    return backfill;
}
