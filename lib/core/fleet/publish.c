#include "core/fleet/publish.h"

#include "core/admission/provision.h"
#include "core/fleet/fleet.h"
#include "core/fleet/health.h"
#include "core/fleet/parts.h"
#include "core/fleet/survey.h"
#include "core/job/record.h"
#include "core/names.h"
#include "core/outbox.h"
#include "core/wake.h"

static struct marks marks_for_host(struct marks wanted, const struct node *node)
{
    const struct marks *have = &node->marks;
    if (survey_state_is_foreign(node))
        wanted.state = have->state;
    if (wanted.guard && node->no_scale_down && have->guard != GUARD_OURS)
        wanted.guard = GUARD_THEIRS;
    if (!wanted.claim && !survey_pin_is_ours(node)) {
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
    return job && !parts_leaver(slice, NULL) ? record_holding(record_stored(job), slice->name) : NULL;
}

static bool is_engaged(const struct slice *slice)
{
    return slice->holder || slice->leaver;
}

/* A claimed part marks its own hosts, and a whole marks the rest. */
static bool marks_host(const struct slice *slice, const struct host *host)
{
    return is_engaged(slice) || (!slice_is_part(slice) && !parts_claiming(slice, host->node->object.name));
}

static void mark_hosts(struct core *core, struct slice *slice)
{
    const struct holding *holding = settled_holding(slice);
    if (!holding && (is_engaged(slice) || slice_is_part(slice))) {
        slice->marked_as = 0;
        return;
    }
    enum slice_state state = holding ? STATE_CLAIMED : health_unclaimed(core, slice).state;
    bool is_divided = !holding && (parts_holder(slice, NULL) || parts_leaver(slice, NULL));
    const struct job *job = slice->holder;
    const struct record *stored = holding ? record_stored(job) : NULL;
    struct marks wanted = {.state = state_names[state],
                           .guard = state == STATE_CLAIMED ? GUARD_OURS : GUARD_NONE};
    if (state == STATE_QUARANTINED)
        wanted.quarantined_until_ms = slice->quarantined_until_ms;

    uint64_t digest = 1 + state + (uint64_t)wanted.quarantined_until_ms * STATE_COUNT;
    if (holding)
        digest = str_hash(
            str_hash((uint64_t)stored->attempt << 32 | (uint32_t)holding->index, job->spec->object.uid),
            stored->jobset_name);
    if (digest == slice->marked_as && !is_divided)
        return;
    enum urgency urgency = URGENCY_LABELS;
    if (holding)
        urgency = record_urgency(stored) == URGENCY_RECOVERY ? URGENCY_RECOVERY : URGENCY_PINS;
    if (digest == slice->lacks && !is_divided && outbox_postpones(core, urgency))
        return;
    if (holding) {
        wanted.claim = names_claim(core->scratch, &job->spec->object, stored->attempt);
        wanted.pin = names_pin(core->scratch, job->spec, stored->jobset_name, holding->index);
    }

    slice->marked_as = is_divided ? 0 : digest;
    VEC_EACH(struct host, host, &slice->hosts) {
        struct write write = write_to(&host->entry, WRITE_MARKS);
        write.node = host->node;
        write.marks = marks_for_host(wanted, host->node);
        /* A withdrawn claim may come back under the same label while its removal can still land. Only a newer
         * version rules that out, and a patch that changes nothing makes none. */
        if (host->may_lose_claim && str_eq(wanted.claim, host->node->marks.claim))
            write.marks.claim = NULL;
        /* A host that refuses us is tried until it yields, or it would stay flawed for ever. */
        if ((carries(host->node, &write.marks) && !host->entry.gate.refused) || !marks_host(slice, host))
            continue;
        slice->marked_as = 0;
        outbox_wish(core, urgency); /* even behind a shut gate, which keeps the slice active */
        outbox_add(core, urgency, &host->entry, write);
    }
    slice->lacks = slice->marked_as || is_divided ? 0 : digest;
    if (holding && slice->marked_as)
        wake_job(core, slice->holder);
}

static text_list holders_of(struct core *core, const struct slice *slice)
{
    struct vec jobs = {0};
    VEC_EACH(struct slice, kin, &slice->kin)
        if (is_engaged(kin))
            keep(core, &jobs, kin->holder ? kin->holder : kin->leaver);
    vec_sort(&jobs, job_order);
    text_list keys = {0};
    VEC_EACH(struct job, job, &jobs)
        if (str_index(job->spec->object.key, keys.at, keys.len) < 0)
            *(const char **)LIST_GROW(core->scratch, keys) = job->spec->object.key;
    return keys;
}

static struct slice_status status_of(struct core *core, const struct slice *slice, struct verdict verdict)
{
    const struct survey *survey = &slice->survey;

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
    status.holders = holders_of(core, slice);
    status.available_until_ms = survey->ends_ms;
    status.quarantined_until_ms = slice->quarantined_until_ms;
    status.accuser = slice->accuser;
    status.losses.at = slice->losses_ms;
    for (status.losses.len = 0;
         status.losses.len < ARRAY_LEN(slice->losses_ms) && slice->losses_ms[status.losses.len];)
        status.losses.len++;
    return status;
}

/* It may be for a pool that is yet to come, but more often its name is mistyped. */
static void warn_of_idle_hold(struct core *core, struct slice *slice, struct slice_status *status)
{
    status->reason = "spec.hold is set, but it holds nothing: no slice has had this name";
    if (!slice->warned && !((const struct tpu_slice *)slice->published->object)->status.reason)
        outbox_notify(core, slice->published->object, (struct event){true, "NoSuchSlice", status->reason});
    slice->warned = true;
}

static void publish_slice(struct core *core, struct slice *slice, struct verdict verdict)
{
    struct entry *entry = slice->published;
    bool worth_showing = slice->hosts.len || verdict.state != STATE_UNHEALTHY;
    if (!entry) {
        if (slice->hosts.len || slice->quarantined_until_ms)
            outbox_add_slice_creation(core, slice);
    } else if (outbox_postpones(core, URGENCY_LABELS)) {
        return;
    } else if (worth_showing) {
        struct slice_status status = status_of(core, slice, verdict);
        if (status.state == STATE_HELD && !status.hosts)
            warn_of_idle_hold(core, slice, &status);
        outbox_add_status(core, entry, &status);
    } else if (!entry->doomed && !entry->object->deleted_ms) {
        outbox_add(core, URGENCY_DETAIL, entry, write_to(entry, WRITE_DELETE));
    }
}

static void publish_flavor(struct core *core, struct flavor_entry *entry)
{
    const struct tpu_flavor *flavor = (const struct tpu_flavor *)entry->entry.object;
    const char *impediment = provision_impediment(core, flavor);
    struct flavor_status status = entry->counts;
    status.conditions = flavor->status.conditions;
    condition_set(core->scratch, &status.conditions,
                  (struct condition){"Active", impediment ? "False" : "True",
                                     impediment ? "ProvisioningUnavailable" : "Ready",
                                     str_or(impediment, "jobs can use it"), core->now_ms,
                                     flavor->object.generation});
    outbox_add_status(core, &entry->entry, &status);
}

static void show(struct core *core, struct slice *whole, struct needs *needs)
{
    *needs = NO_NEEDS;
    core->needs = needs;
    VEC_EACH(struct slice, kin, &whole->kin)
        mark_hosts(core, kin);
    struct verdict verdict = health_state(core, whole);
    publish_slice(core, whole, verdict);
    core->needs = &core->own_needs;
    bool is_free = verdict.state == STATE_FREE;
    if (whole->survey.custom_flavor)
        whole->survey.custom_flavor->counts.free_slices += is_free - whole->shown_free;
    whole->shown_free = is_free;
    whole->shown_engagement = whole->engagement;
}

static void count_flavors(struct core *core)
{
    core->counted_epoch = core->fleet_epoch;
    MAP_EACH(struct flavor_entry, entry, &core->tables[KIND_FLAVOR].entries)
        entry->counts = (struct flavor_status){0};
    MAP_EACH(struct slice, slice, &core->slices) {
        struct flavor_entry *flavor = slice->survey.custom_flavor;
        if (flavor && !slice_is_part(slice)) {
            flavor->counts.slices++;
            flavor->counts.free_slices += slice->shown_free;
            flavor->counts.chips += slice->survey.shape.chips;
        }
    }
}

static void check_inactive(struct core *core)
{
    struct needs ignored;
    MAP_EACH(struct slice, slice, &core->slices)
        if (!slice_is_part(slice) && !slice->is_active)
            show(core, slice, &ignored);
}

static void unmark_unselected(struct core *core)
{
    MAP_EACH(struct host, host, &core->unselected) {
        struct write write = write_to(&host->entry, WRITE_MARKS);
        write.node = host->node;
        write.marks = marks_without_ours(host->node);
        if (carries(host->node, &write.marks))
            map_remove(&core->unselected, host->node->object.name);
        else
            outbox_add(core, URGENCY_LABELS, &host->entry, write);
    }
}

static int serial_order(const void *a, const void *b)
{
    return COMPARE((*(struct slice *const *)a)->serial, (*(struct slice *const *)b)->serial);
}

void publish_fleet(struct core *core)
{
    unmark_unselected(core);
    vec_sort(&core->active_slices, serial_order);
    VEC_EACH(struct slice, whole, &core->active_slices) {
        struct needs *needs = &whole->showing, ignored;
        if (needs->restless || outbox_has_room_for(core, needs->wishes) || needs->due_ms <= core->now_ms ||
            whole->engagement != whole->shown_engagement)
            show(core, whole, needs);
        else if (core->options.skip_nothing)
            show(core, whole, &ignored);
        core_due(core, needs->due_ms);
    }
    if (core->options.skip_nothing)
        check_inactive(core);
    if (map_len(&core->tables[KIND_FLAVOR].entries) &&
        (core->counted_epoch != core->fleet_epoch || core->options.skip_nothing))
        count_flavors(core);
    MAP_EACH(struct flavor_entry, entry, &core->tables[KIND_FLAVOR].entries)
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

static bool has_claim(const struct slice *slice, const char *prefix)
{
    VEC_EACH(struct host, host, &slice->hosts)
        if (host->node->marks.claim && str_starts(host->node->marks.claim, prefix) &&
            !host->entry.gate.refused && marks_host(slice, host))
            return true;
    return false;
}

/* A slice whose marks are not right yet is active. */
bool publish_has_stale_claim(const struct core *core, const char *prefix)
{
    VEC_EACH(struct slice, whole, &core->active_slices)
        VEC_EACH(struct slice, slice, &whole->kin)
            if (!slice->marked_as && has_claim(slice, prefix))
                return true;
    return false;
}

struct marks marks_without_ours(const struct node *node)
{
    return marks_for_host((struct marks){0}, node);
}
