#include "core/report/slice_status.h"

#include "core/fleet/cubes.h"
#include "core/fleet/health.h"
#include "core/workload/flavors.h"
#include "core/workload/occupancy.h"
#include "util/str.h"

static text_list holders_of(struct step *step, const struct unit *unit)
{
    struct vec jobs = {0};
    VEC_EACH(struct unit, other, &unit->overlapping)
        if (unit_present_or_previous_holder(other))
            step_push(step, &jobs, unit_present_or_previous_holder(other));
    vec_sort(&jobs, job_order);
    text_list keys = {0};
    VEC_EACH(struct job, job, &jobs)
        if (str_index(job->spec->object.key, keys.at, keys.len) < 0)
            *(const char **)LIST_GROW(step->scratch, keys) = job->spec->object.key;
    return keys;
}

static struct slice_status status_of(struct step *step, const struct unit *unit, struct verdict verdict)
{
    const struct unit_summary *summary = &unit->summary;

    struct slice_status status = ((const struct tpu_slice *)unit->published->object)->status;
    /* While its pool is being rebuilt, a slice keeps its last description. */
    if (unit->hosts.len) {
        status.accelerator = summary->shape.generation;
        status.topology = summary->shape.topology;
        status.flavor = summary->flavor;
        status.zone = summary->zone;
        status.block = summary->needs_forming ? str_or(summary->block, "unknown") : NULL;
        status.hosts = summary->shape.topology ? shape_hosts(&summary->shape) : (int64_t)unit->hosts.len;
    }
    status.state = verdict.state;
    status.reason = verdict.reason;
    status.ready_hosts = summary->ready_hosts;
    status.holders = holders_of(step, unit);
    status.is_degraded = summary->is_degraded;
    status.gke_slices = (text_list){0};
    VEC_EACH(struct known_slice, known, &unit->gke_slices)
        if (known->entry)
            *(const char **)LIST_GROW(step->scratch, status.gke_slices) = known->entry->object->name;
    status.available_until_ms = summary->ends_ms;
    status.quarantined_until_ms = unit->quarantined_until_ms;
    status.accuser = unit->accuser;
    status.losses.at = unit->losses_ms;
    for (status.losses.len = 0;
         status.losses.len < ARRAY_LEN(unit->losses_ms) && unit->losses_ms[status.losses.len];)
        status.losses.len++;
    return status;
}

/* It may be for a pool that is yet to come, but more often its name is mistyped. */
static void warn_of_idle_hold(struct outbox *outbox, struct unit *unit, struct slice_status *status)
{
    status->reason = "spec.hold is set, but it holds nothing: no slice has had this name";
    if (!unit->report->warned && !((const struct tpu_slice *)unit->published->object)->status.reason)
        outbox_add_event(outbox, unit->published->object,
                         (struct event){true, "NoSuchSlice", status->reason});
    unit->report->warned = true;
}

static void publish_slice(struct outbox *outbox, struct unit *unit, struct verdict verdict)
{
    struct entry *entry = unit->published;
    bool worth_showing = unit->hosts.len || verdict.state != STATE_UNHEALTHY || unit->summary.hold_text;
    if (!entry) {
        if (unit->hosts.len || unit->quarantined_until_ms)
            outbox_add_pending(
                outbox, URGENCY_DETAIL,
                (struct pending_write){
                    .write = {.type = WRITE_CREATE_SLICE, .kind = KIND_SLICE, .name = unit->name},
                    .backoff = &unit->creation});
    } else if (outbox_postpones(outbox, URGENCY_LABELS)) {
        return;
    } else if (worth_showing) {
        struct slice_status status = status_of(outbox->step, unit, verdict);
        if (status.state == STATE_HELD && !status.hosts)
            warn_of_idle_hold(outbox, unit, &status);
        outbox_add_status(outbox, entry, &status);
    } else if (!entry->is_deleted && !entry->object->deleted_ms) {
        outbox_add(outbox, URGENCY_DETAIL, entry, write_to(entry, WRITE_DELETE));
    }
}

void slice_status_publish(struct outbox *outbox, struct unit *unit)
{
    struct verdict verdict = occupancy_state(outbox->step, unit);
    publish_slice(outbox, unit, verdict);
    bool is_free = verdict.state == STATE_FREE;
    if (unit->summary.custom_flavor)
        ((struct flavor_entry *)unit->summary.custom_flavor)->counts.free_slices +=
            is_free - unit->report->shown_free;
    unit->report->shown_free = is_free;
}

static void publish_flavor(struct reporter *reporter, struct flavor_entry *entry)
{
    const struct tpu_flavor *flavor = (const struct tpu_flavor *)entry->entry.object;
    const char *impediment = flavor_impediment(reporter->cache, flavor);
    struct flavor_status status = entry->counts;
    status.conditions = flavor->status.conditions;
    condition_set(reporter->step->scratch, &status.conditions,
                  (struct condition){"Active", impediment ? "False" : "True",
                                     impediment ? "ProvisioningUnavailable" : "Ready",
                                     str_or(impediment, "jobs can use it"), reporter->step->now_ms,
                                     flavor->object.generation});
    outbox_add_status(reporter->outbox, &entry->entry, &status);
}

static void count_flavors(struct reporter *reporter)
{
    reporter->counted_revision = reporter->fleet->revision;
    MAP_EACH(struct flavor_entry, entry, &reporter->cache->tables[KIND_FLAVOR].entries)
        entry->counts = (struct flavor_status){0};
    MAP_EACH(struct unit, unit, &reporter->fleet->units) {
        struct flavor_entry *flavor = (struct flavor_entry *)unit->summary.custom_flavor;
        if (flavor && !unit_is_subslice(unit)) {
            flavor->counts.slices++;
            flavor->counts.free_slices += unit->report->shown_free;
            flavor->counts.chips += unit->summary.shape.chips;
        }
    }
}

void flavor_status_publish(struct reporter *reporter)
{
    if (map_len(&reporter->cache->tables[KIND_FLAVOR].entries) &&
        (reporter->counted_revision != reporter->fleet->revision || reporter->step->options.skip_nothing))
        count_flavors(reporter);
    MAP_EACH(struct flavor_entry, entry, &reporter->cache->tables[KIND_FLAVOR].entries)
        publish_flavor(reporter, entry);
}
