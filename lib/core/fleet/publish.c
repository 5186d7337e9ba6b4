#include "core/fleet/publish.h"

#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/fleet/survey.h"
#include "core/job/record.h"
#include "core/names.h"
#include "core/outbox.h"

static struct marks marks_for_host(struct marks wanted, const struct node *node)
{
    const struct marks *have = &node->marks;
    if (survey_state_is_foreign(node))
        wanted.state = have->state;
    if (wanted.claim) {
        bool theirs = node->no_scale_down && have->guard != GUARD_OURS;
        wanted.guard = theirs ? GUARD_THEIRS : GUARD_OURS;
    } else if (!survey_pin_is_ours(node)) {
        wanted.pin = have->pin;
        wanted.tainted = have->tainted;
    }
    return wanted;
}

static bool carries(const struct node *node, const struct marks *marks)
{
    const struct marks *have = &node->marks;
    return str_eq(have->state, marks->state) && str_eq(have->claim, marks->claim) &&
           str_eq(have->pin, marks->pin) && have->tainted == marks->tainted && have->guard == marks->guard &&
           have->quarantined_until_ms == marks->quarantined_until_ms &&
           (node->no_scale_down || !marks->guard);
}

/* The holder's stored claim on the slice, once it is the only one and no change to it is under way. */
static const struct holding *settled_holding(const struct slice *slice)
{
    const struct job *job = slice->holder;
    return job && !slice->leaver ? record_holding(record_stored(job), slice->name) : NULL;
}

static void mark_hosts(struct core *core, struct slice *slice, enum slice_state state)
{
    const struct holding *holding = settled_holding(slice);
    if (state == STATE_CLAIMED && !holding) {
        slice->marked_as = 0;
        return;
    }
    const struct job *job = slice->holder;
    const struct record *stored = holding ? record_stored(job) : NULL;
    struct marks wanted = {.state = state_names[state]};
    if (state == STATE_QUARANTINED)
        wanted.quarantined_until_ms = slice->quarantined_until_ms;

    uint64_t digest = 1 + state + (uint64_t)wanted.quarantined_until_ms * STATE_COUNT;
    if (holding)
        digest = str_hash(
            str_hash((uint64_t)stored->attempt << 32 | (uint32_t)holding->index, job->spec->object.uid),
            stored->jobset_name);
    if (digest == slice->marked_as)
        return;
    if (holding) {
        wanted.claim = names_claim(core->scratch, &job->spec->object, stored->attempt);
        wanted.pin = names_pin(core->scratch, job->spec, stored->jobset_name, holding->index);
        wanted.tainted = true;
    }

    slice->marked_as = digest;
    VEC_EACH(struct host, host, &slice->hosts) {
        struct write write = write_to(&host->entry, WRITE_MARKS);
        write.node = host->node;
        write.marks = marks_for_host(wanted, host->node);
        /* A host that refuses us is tried until it yields, or it would stay flawed for ever. */
        if (carries(host->node, &write.marks) && !host->entry.gate.refused)
            continue;
        slice->marked_as = 0;
        outbox_add(core, holding ? URGENCY_ATTEMPT : URGENCY_LABELS, &host->entry, write);
    }
}

static struct slice_status status_of(const struct slice *slice, struct verdict verdict)
{
    const struct survey *survey = &slice->survey;
    const struct job *holder = slice->holder ? slice->holder : slice->leaver;
    struct slice_status status = ((const struct tpu_slice *)slice->published->object)->status;
    /* While its pool is being rebuilt, a slice keeps its last description. */
    if (slice->hosts.len) {
        status.accelerator = survey->shape.generation;
        status.topology = survey->shape.topology;
        status.flavor = survey->flavor;
        status.zone = survey->zone;
        status.hosts = survey->shape.topology ? shape_hosts(&survey->shape) : (int64_t)slice->hosts.len;
    }
    status.state = verdict.state;
    status.reason = verdict.reason;
    status.ready_hosts = survey->ready_hosts;
    status.holders = (text_list){holder ? &holder->spec->object.key : NULL, holder != NULL};
    status.available_until_ms = survey->ends_ms;
    status.quarantined_until_ms = slice->quarantined_until_ms;
    status.accuser = slice->accuser;
    status.losses.at = slice->losses_ms;
    for (status.losses.len = 0;
         status.losses.len < ARRAY_LEN(slice->losses_ms) && slice->losses_ms[status.losses.len];)
        status.losses.len++;
    return status;
}

static void publish_slice(struct core *core, struct slice *slice, struct verdict verdict)
{
    struct entry *entry = slice->published;
    bool worth_showing = slice->hosts.len || verdict.state != STATE_UNHEALTHY;
    if (!entry) {
        if (slice->hosts.len || slice->quarantined_until_ms)
            outbox_add_slice_creation(core, slice);
    } else if (worth_showing) {
        struct slice_status status = status_of(slice, verdict);
        outbox_add_status(core, entry, &status);
    } else if (!entry->doomed && !entry->object->deleted_ms) {
        outbox_add(core, URGENCY_DETAIL, entry, write_to(entry, WRITE_DELETE));
    }
}

static void publish_flavor(struct core *core, struct entry *entry)
{
    struct flavor_status status = {0};
    MAP_EACH(struct slice, slice, &core->slices) {
        if (!str_eq(slice->survey.flavor, entry->object->name))
            continue;
        status.slices++;
        status.free_slices += health_state(core, slice).state == STATE_FREE;
        status.chips += slice->survey.shape.chips;
    }
    outbox_add_status(core, entry, &status);
}

void publish_fleet(struct core *core)
{
    MAP_EACH(struct slice, slice, &core->slices)
        mark_hosts(core, slice, health_state(core, slice).state);
    MAP_EACH(struct slice, slice, &core->slices)
        publish_slice(core, slice, health_state(core, slice));
    MAP_EACH(struct entry, entry, &core->tables[KIND_FLAVOR].entries)
        publish_flavor(core, entry);
}

bool publish_is_pinned(struct core *core, const struct job *job)
{
    LIST_EACH(struct holding, holding, job->record.slices) {
        const struct slice *slice = fleet_slice(core, holding->name);
        if (slice->holder != job || !slice->marked_as)
            return false;
    }
    return true;
}

bool publish_has_stale_claim(const struct core *core, const char *prefix)
{
    MAP_EACH(struct slice, slice, &core->slices) {
        if (slice->marked_as)
            continue;
        VEC_EACH(struct host, host, &slice->hosts)
            if (str_starts(host->node->marks.claim, prefix) && !host->entry.gate.refused)
                return true;
    }
    return false;
}
