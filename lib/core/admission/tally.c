#include "core/admission/tally.h"

#include <inttypes.h>

#include "core/admission/backfill.h"
#include "core/admission/place.h"
#include "core/admission/provision.h"
#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/fleet/parts.h"
#include "core/job/record.h"
#include "util/buf.h"

enum { MOST_ROWS = 8, MOST_USERS = 3 };

struct row {
    const char *what, *example;
    size_t count;
};

struct tally {
    struct row rows[MOST_ROWS];
    size_t length, others;
};

static void count(struct tally *tally, const char *what, const char *example)
{
    size_t i = 0;
    while (i < tally->length && !str_eq(tally->rows[i].what, what))
        i++;
    if (i == MOST_ROWS)
        tally->others++;
    else if (i == tally->length)
        tally->rows[tally->length++] = (struct row){what, example, 1};
    else
        tally->rows[i].count++;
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
    const struct pod *stranger = health_stranger(slice, reader);
    const struct saving *saving = backfill_saving_against(core, reader, slice);
    struct row row = {0};
    if (health.state == STATE_HELD)
        row = (struct row){"on hold", slice->name, 0};
    else if (health.state != STATE_FREE)
        row = (struct row){state_names[health.state],
                           health.reason == slice->survey.flaw
                               ? health.reason
                               : say(core, "%s: %s", slice->name, health.reason),
                           0};
    else if (stranger)
        row = (struct row){"occupied",
                           say(core, "%s runs %s", stranger->node,
                               str_eq(stranger->object.namespace, reader->spec->object.namespace)
                                   ? say(core, "pod %s", stranger->object.name)
                                   : "a pod of another namespace"),
                           0};
    else if (!place_is_sound(core, reader, slice))
        row = (struct row){"ending before spec.maxRunSeconds would",
                           say(core, "%s at %s", slice->name, time_text(slice->survey.ends_ms).text), 0};
    else if (slice->taker && slice->taker != reader)
        row.what = say(core, "going to %s", whose(slice->taker, reader));
    else if (saving)
        row.what = say(core, "saved up for %s", whose(saving->job, reader));
    else if (provision_withholds(core, reader, slice))
        row.what = "provisioned for another job";
    else
        row.what = "free";
    return row;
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
            count(tally, "unsuitable", str_or(demand_of(core, reader)->mismatch, slice->name));
    }
}

const char *tally_slices(struct core *core, const struct job *reader, const char *flavor)
{
    struct tally tally = {{{"free", NULL, 0}}, 1, 0};
    struct vec taken = {0};
    size_t zones = 0, most_free = 0;
    count_lost(core, &tally, reader);
    VEC_EACH(struct group, group, &demand_of(core, reader)->groups) {
        size_t free_before = tally.rows[0].count;
        zones += str_eq(group->flavor, flavor);
        for (size_t i = 0; str_eq(group->flavor, flavor) && i < group->slices.len; i++) {
            struct slice *slice = group->slices.at[i];
            if (parts_holder(slice, NULL) || slice->reserver || slice->whole->reserver) {
                keep(core, &taken, slice);
            } else {
                struct row row = vacant_row(core, reader, slice);
                count(&tally, row.what, row.example);
            }
        }
        most_free = MAX(most_free, tally.rows[0].count - free_before);
    }
    if (most_free < tally.rows[0].count)
        tally.rows[0].what = say(core, "free but at most %zu in one zone", most_free);
    VEC_EACH(struct slice, slice, &taken) {
        const struct job *holder = parts_holder(slice, NULL),
                         *reserver = slice->reserver ? slice->reserver : slice->whole->reserver;
        if (holder != reader)
            count(&tally,
                  say(core, "%s %s", holder ? "held by" : "reserved for",
                      whose(holder ? holder : reserver, reader)),
                  NULL);
    }

    struct buf text = {0};
    for (const struct row *row = tally.rows; row < tally.rows + tally.length; row++) {
        buf_printf(&text, "%s%zu %s", text.len ? ", " : "", row->count, row->what);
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
    struct buf text = {0};
    size_t users = 0;
    int64_t unnamed = account->used[VIEW_DECIDED];
    VEC_EACH(struct job, job, &account->users) {
        if (!shares_namespace(job, reader) || users++ >= MOST_USERS)
            continue;
        unnamed -= job->record.chips;
        buf_printf(&text, "%s%" PRId64 " %s %s", text.len ? ", " : " (", job->record.chips,
                   job->record.flavor ? "held by" : "reserved for", job->spec->object.key);
    }
    if (unnamed)
        buf_printf(&text, "%s%" PRId64 " held by %s", text.len ? ", " : " (", unnamed,
                   users > MOST_USERS ? "other jobs" : "jobs of other namespaces");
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
    MAP_EACH(struct slice, slice, &core->slices) {
        const struct shape *shape = &slice->survey.shape;
        if (shape->topology && !slice_is_part(slice))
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
