#include "core/admission/tally.h"

#include <inttypes.h>

#include "core/admission/backfill.h"
#include "core/admission/place.h"
#include "core/admission/provision.h"
#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/fleet/parts.h"
#include "core/job/record.h"
#include "core/job/unplaced.h"
#include "core/wake.h"
#include "util/buf.h"
#include "util/sort.h"

enum { MOST_ROWS = 8, MOST_USERS = 3 };

struct row {
    const char *what, *who, *example;
    size_t count;
};

struct tally {
    struct row rows[MOST_ROWS];
    size_t length, others;
};

static void count_row(struct tally *tally, struct row row)
{
    size_t i = 0;
    while (i < tally->length &&
           !(str_eq(tally->rows[i].who, row.who) && str_eq(tally->rows[i].what, row.what)))
        i++;
    if (i == tally->length && i < MOST_ROWS)
        tally->rows[tally->length++] = row;
    *(i < MOST_ROWS ? &tally->rows[i].count : &tally->others) += 1;
}

static void count(struct tally *tally, const char *what, const char *example)
{
    count_row(tally, (struct row){.what = what, .example = example});
}

static bool shares_namespace(const struct job *a, const struct job *b)
{
    return str_eq(a->spec->object.namespace, b->spec->object.namespace);
}

static const char *whose(const struct job *job, const struct job *reader)
{
    return shares_namespace(job, reader) ? job->spec->object.key : "jobs of other namespaces";
}

static struct row vacant_row(struct core *core, const struct job *reader, const struct slice *slice)
{
    struct verdict health = health_of(core, slice, job_grace_ms(reader));
    const struct worker *occupant = health_stranger(slice, reader);
    const struct pod *stranger = occupant ? occupant->pod : NULL;
    const struct saving *saving = backfill_saving_against(core, reader, slice);
    if (health.state == STATE_HELD)
        return (struct row){"on hold", .example = slice->name};
    if (health.state != STATE_FREE)
        return (struct row){state_names[health.state],
                            .example = health.reason == slice->survey.flaw
                                           ? health.reason
                                           : say(core, "%s: %s", slice->name, health.reason)};
    if (stranger)
        return (struct row){"occupied",
                            .example = say(core, "%s runs %s", stranger->node,
                                           str_eq(stranger->object.namespace, reader->spec->object.namespace)
                                               ? say(core, "pod %s", stranger->object.name)
                                               : "a pod of another namespace")};
    if (unplaced_avoids(reader, slice))
        return (struct row){"refused by the scheduler", .example = slice->name};
    if (!place_is_sound(core, reader, slice))
        return (struct row){"ending before spec.maxRunSeconds would",
                            .example =
                                say(core, "%s at %s", slice->name, time_text(slice->survey.ends_ms).text)};
    if (slice->taker && slice->taker != reader)
        return (struct row){"going to ", .who = whose(slice->taker, reader)};
    if (saving)
        return (struct row){"saved up for ", .who = whose(saving->job, reader)};
    return (struct row){.what = provision_withholds(core, reader, slice) ? "provisioned for another job"
                                                                         : "free"};
}

/* A slice that the job ran on and that no longer suits it is in none of its groups, yet is what it waits for.
 */
static void count_lost(struct core *core, struct tally *tally, const struct job *reader)
{
    const struct attempt *last = record_last_attempt(&reader->record);
    for (size_t i = 0; last && reader->record.stage == STAGE_HOLDING && i < last->slices.len; i++) {
        const struct slice *slice = map_get(&core->slices, last->slices.at[i]);
        if (!slice || !slice->hosts.len)
            count(tally, "gone", last->slices.at[i]);
        else if (!demand_fits(core, reader, slice))
            count(tally, "unsuitable", str_or(demand_mismatch(core, reader), slice->name));
    }
}

const char *tally_slices(struct core *core, const struct job *reader, const char *flavor)
{
    struct tally tally = {{{.what = "free"}}, 1, 0};
    struct vec taken = {0};
    size_t zones = 0, most_free = 0;
    count_lost(core, &tally, reader);
    VEC_EACH(struct group, group, &demand_of(core, reader)->groups) {
        size_t free_before = tally.rows[0].count;
        zones += str_eq(group->flavor, flavor);
        for (size_t i = 0; str_eq(group->flavor, flavor) && i < group->slices.len; i++) {
            struct slice *slice = group->slices.at[i];
            if (parts_holder(slice, NULL) || slice->reserver || slice->whole->reserver)
                keep(core, &taken, slice);
            else
                count_row(&tally, vacant_row(core, reader, slice));
        }
        most_free = MAX(most_free, tally.rows[0].count - free_before);
    }
    if (most_free < tally.rows[0].count)
        tally.rows[0].what = say(core, "free but at most %zu in one zone", most_free);
    VEC_EACH(struct slice, slice, &taken) {
        const struct job *holder = parts_holder(slice, NULL),
                         *reserver = slice->reserver ? slice->reserver : slice->whole->reserver;
        if (holder != reader)
            count_row(&tally, (struct row){holder ? "held by " : "reserved for ",
                                           .who = whose(holder ? holder : reserver, reader)});
    }

    struct buf text = {0};
    for (const struct row *row = tally.rows; row < tally.rows + tally.length; row++) {
        buf_printf(&text, "%s%zu %s%s", text.len ? ", " : "", row->count, row->what, str_or(row->who, ""));
        if (row->example)
            buf_printf(&text, " (%s%s)", row->example, row->count > 1 ? ", ..." : "");
    }
    if (tally.others)
        buf_printf(&text, ", %zu otherwise taken", tally.others);
    if (zones > 1 && reader->record.slices.len)
        buf_printf(&text, "; it can add only slices in %s", str_or(reader->record.zone, "its zone"));
    return buf_move_to(&text, core->scratch);
}

const char *tally_quota_users(struct core *core, const struct job *reader, const struct account *account)
{
    struct vec users = {0};
    VEC_EACH(struct job, job, &account->branch->tenants)
        if (job->charged == account && shares_namespace(job, reader))
            keep(core, &users, job);
    VEC_EACH(struct job, job, &core->unsettled)
        if (job->charged == account && !record_has_stake(&job->record) && shares_namespace(job, reader))
            keep(core, &users, job);
    sort_first(users.at, users.len, sizeof *users.at, MOST_USERS, wake_order);

    struct buf text = {0};
    int64_t unnamed = account->used[VIEW_DECIDED];
    for (size_t i = 0; i < MIN(users.len, MOST_USERS); i++) {
        const struct job *job = users.at[i];
        unnamed -= job->record.chips;
        buf_printf(&text, "%s%" PRId64 " %s %s", text.len ? ", " : " (", job->record.chips,
                   job->record.flavor ? "held by" : "reserved for", job->spec->object.key);
    }
    if (unnamed)
        buf_printf(&text, "%s%" PRId64 " held by %s", text.len ? ", " : " (", unnamed,
                   users.len > MOST_USERS ? "other jobs" : "jobs of other namespaces");
    buf_puts(&text, text.len ? ")" : "");
    return str_or(buf_move_to(&text, core->scratch), "");
}

const char *tally_borrowers(struct core *core, const struct account *account)
{
    struct buf text = {0};
    size_t borrowers = 0;
    MAP_EACH(struct branch, queue, &core->queues) {
        if (queue == account->branch || queue->root != account->branch->root)
            continue;
        const struct account *theirs = quota_account(core, queue, account->flavor);
        if (quota_is_borrowing(theirs) && borrowers++ < MOST_USERS)
            buf_printf(&text, "%squeue %s borrows %" PRId64, text.len ? ", " : "; ", queue->name,
                       theirs->used[VIEW_DECIDED] - theirs->total);
    }
    buf_puts(&text, borrowers > MOST_USERS ? ", and others borrow too" : "");
    return str_or(buf_move_to(&text, core->scratch), "");
}

const char *tally_shapes(struct core *core)
{
    struct tally tally = {0};
    const struct shape *previous = NULL;
    MAP_EACH(struct slice, slice, &core->slices) {
        const struct shape *shape = &slice->survey.shape;
        if (!shape->topology || slice_is_part(slice) || (previous && shape_equal(shape, previous)))
            continue;
        previous = shape;
        count(&tally,
              say(core, "%s%s", fleet_shape_text(core, shape),
                  shape->chips == 8 && shape_hosts(shape) == 1 ? " with 8 chips on one host" : ""),
              NULL);
    }
    struct buf text = {0};
    for (const struct row *row = tally.rows; row < tally.rows + tally.length; row++)
        buf_printf(&text, "%s%s", text.len ? ", " : "the cluster has none, only ", row->what);
    buf_puts(&text, !tally.length ? "the cluster has no TPU slices" : tally.others ? " and others" : "");
    return buf_move_to(&text, core->scratch);
}
