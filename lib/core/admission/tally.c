#include "core/admission/tally.h"

#include <inttypes.h>

#include "core/admission/backfill.h"
#include "core/admission/place.h"
#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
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
    return shares_namespace(job, reader) ? job->spec->object.key : "other namespaces";
}

static struct row vacant_row(struct core *core, const struct job *reader, const struct slice *slice)
{
    struct verdict health = health_of(core, slice, reader->spec->template.grace_ms);
    const struct pod *stranger = health_stranger(slice, reader);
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
    else if (!backfill_lends_slice(core, reader, slice))
        row.what = say(core, "saved up for %s", whose(slice->saving->job, reader));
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
    size_t zones = 0;
    count_lost(core, &tally, reader);
    VEC_EACH(struct group, group, &demand_of(core, reader)->groups) {
        zones += str_eq(group->flavor, flavor);
        for (size_t i = 0; str_eq(group->flavor, flavor) && i < group->slices.len; i++) {
            struct slice *slice = group->slices.at[i];
            if (slice->holder || slice->reserver) {
                keep(core, &taken, slice);
            } else {
                struct row row = vacant_row(core, reader, slice);
                count(&tally, row.what, row.example);
            }
        }
    }
    VEC_EACH(struct slice, slice, &taken)
        if (slice->holder != reader)
            count(&tally,
                  slice->holder ? say(core, "held by %s", whose(slice->holder, reader))
                                : say(core, "reserved for %s", whose(slice->reserver, reader)),
                  NULL);

    struct buf text = {0};
    for (const struct row *row = tally.rows; row < tally.rows + tally.length; row++) {
        buf_printf(&text, "%s%zu %s", text.len ? ", " : "", row->count, row->what);
        if (row->example)
            buf_printf(&text, " (%s%s)", row->example, row->count > 1 ? ", ..." : "");
    }
    if (tally.others)
        buf_printf(&text, ", %zu otherwise taken", tally.others);
    if (zones > 1 && reader->spec->slices > 1)
        buf_printf(&text, ", over %zu zones of which it can use one", zones);
    return buf_move_to(&text, core->scratch);
}

const char *tally_quota_users(struct core *core, const struct job *reader, const struct account *account)
{
    struct buf text = {0};
    size_t users = 0;
    VEC_EACH(struct job, tenant, &account->branch->root->tenants)
        if (tenant->charged == account && shares_namespace(tenant, reader) && users++ < MOST_USERS)
            buf_printf(&text, "%s%" PRId64 " held by %s", text.len ? ", " : " (", tenant->record.chips,
                       tenant->spec->object.key);
    if (users)
        buf_puts(&text, users > MOST_USERS ? ", ...)" : ")");
    return str_or(buf_move_to(&text, core->scratch), "");
}

const char *tally_shapes(struct core *core)
{
    struct tally tally = {0};
    MAP_EACH(struct slice, slice, &core->slices) {
        const struct shape *shape = &slice->survey.shape;
        if (shape->topology)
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
