/* Keeps the tables and their indexes in line with the facts. */
#include "core/model.h"

#include <stdlib.h>

#include "core/admission/claims.h"
#include "core/admission/line.h"
#include "core/admission/quota.h"
#include "core/fleet/fleet.h"
#include "core/job/accept.h"
#include "core/job/pace.h"
#include "core/job/record.h"
#include "core/member.h"
#include "core/outbox.h"
#include "core/wake.h"

const void *model_object(const struct core *core, enum kind kind, const char *key)
{
    const struct entry *entry = model_entry(core, kind, key);
    return entry ? entry->object : NULL;
}

void entry_free(struct entry *entry)
{
    gate_reset(&entry->gate);
    object_free(entry->object);
    free(entry);
}

static void note(struct moment *moment, bool happened, uint64_t sequence, int64_t time_ms)
{
    if (happened && !moment->sequence)
        *moment = (struct moment){sequence, time_ms};
}

static int64_t earliest_failure_ms(const struct pod *pod)
{
    int64_t time_ms = pod->failures.len ? NEVER_MS : pod->finished_ms;
    LIST_EACH(struct failure, failure, pod->failures)
        time_ms = MIN(time_ms, failure->finished_ms);
    return time_ms;
}

static void worker_changed(struct core *core, struct worker *worker, const struct pod *old)
{
    const struct pod *pod = worker->pod = (const struct pod *)worker->entry.object;
    note(&worker->failed, pod->failures.len || pod->phase == POD_FAILED, core->sequence,
         earliest_failure_ms(pod));
    note(&worker->succeeded, pod->phase == POD_SUCCEEDED || (pod->done && !pod->wants_chips), core->sequence,
         pod->finished_ms);
    note(&worker->deleted, pod->object.deleted_ms, core->sequence, pod->object.deleted_ms - pod->grace_ms);
    note(&worker->disrupted, pod->disruption, core->sequence, pod->disrupted_ms);
    fleet_pod_changed(core, worker, old);
}

static void child_changed(struct core *core, struct entry *entry)
{
    accept_name_changed(core, entry->object->key);
    if (entry->object->kind == KIND_BATCH_JOB)
        *(struct batch_job *)entry = (struct batch_job){.entry = *entry};
}

/* An admission or a reservation may wait for room in the outbox, and must not outlive the policy behind it.
 */
static void forget_unsent_grants(struct core *core)
{
    VEC_EACH(struct job, job, &core->unsettled)
        if (record_stored(job)->stage == STAGE_IDLE && !job->sent.len)
            record_drop_draft(job);
}

static void forget_trees(struct core *core)
{
    if (core->trees)
        forget_unsent_grants(core);
    line_dissolve(core);
    claims_dissolve(core);
    quota_fini(core);
    wake_everything(core);
}

static void entry_changed(struct core *core, struct entry *entry, const struct object *old)
{
    bool is_respecified =
        !old || old->generation != entry->object->generation || !str_eq(old->invalid, entry->object->invalid);
    switch (entry->object->kind) {
    case KIND_JOB:
        if (!old)
            map_put(&core->jobs_by_uid, entry->object->uid, entry);
        record_job_changed(core, (struct job *)entry, (const struct tpu_job *)old);
        wake_with_news(core, (struct job *)entry);
        break;
    case KIND_QUEUE:
    case KIND_COHORT:
        if (is_respecified)
            forget_trees(core);
        else
            quota_status_changed(core, entry);
        break;
    case KIND_SLICE:
        fleet_published_changed(core, entry->object->name, entry, is_respecified);
        break;
    case KIND_NAMESPACE:
        /* A job that waits for its namespace to appear is awake. */
        if (old || entry->object->deleted_ms)
            wake_everything(core);
        break;
    case KIND_PRIORITY_CLASS:
        wake_everything(core);
        break;
    case KIND_NODE:
        fleet_host_changed(core, (struct host *)entry, (const struct node *)old);
        break;
    case KIND_POD:
        worker_changed(core, (struct worker *)entry, (const struct pod *)old);
        break;
    case KIND_FLAVOR:
        if (is_respecified)
            fleet_survey_anew(core);
        break;
    case KIND_JOBSET:
    case KIND_BATCH_JOB:
    case KIND_SERVICE:
        child_changed(core, entry);
        break;
    default:
        break;
    }
    member_review(core, entry);
    if (entry->member.job)
        wake_with_news(core, entry->member.job);
}

static void job_gone(struct core *core, struct job *job)
{
    member_dismiss(core, job);
    map_remove(&core->jobs_by_uid, job->spec->object.uid);
    wake_forget(core, job);
    line_leave(core, job);
    pace_count(core, job, false);
    claims_forget(core, job);
    accept_forget(core, job);
    record_job_gone(job);
}

static void remove_entry(struct core *core, struct entry *entry)
{
    enum kind kind = entry->object->kind;
    map_remove(&core->tables[kind].entries, entry->object->key);

    if (kind == KIND_JOB)
        job_gone(core, (struct job *)entry);
    else if (kind == KIND_QUEUE || kind == KIND_COHORT)
        forget_trees(core);
    else if (kind == KIND_SLICE)
        fleet_published_changed(core, entry->object->name, NULL, true);
    else if (kind == KIND_NAMESPACE || kind == KIND_PRIORITY_CLASS)
        wake_everything(core);
    else if (kind == KIND_NODE)
        fleet_host_gone(core, (struct host *)entry);
    else if (kind == KIND_FLAVOR)
        fleet_survey_anew(core);
    else if (kind == KIND_JOBSET || kind == KIND_BATCH_JOB || kind == KIND_SERVICE)
        accept_name_changed(core, entry->object->key);

    if (kind == KIND_POD) {
        struct worker *worker = (struct worker *)entry;
        worker->gone = true;
        note(&worker->deleted, true, core->sequence, NEVER_MS);
        fleet_pod_changed(core, worker, worker->pod);
    }
    member_remove(core, entry);
}

static size_t entry_size(enum kind kind)
{
    if (kind == KIND_JOB)
        return sizeof(struct job);
    if (kind == KIND_NODE)
        return sizeof(struct host);
    if (kind == KIND_FLAVOR)
        return sizeof(struct flavor_entry);
    if (kind == KIND_BATCH_JOB)
        return sizeof(struct batch_job);
    return kind == KIND_POD ? sizeof(struct worker) : sizeof(struct entry);
}

static void take_object(struct core *core, struct object *object)
{
    struct table *table = &core->tables[object->kind];
    struct entry *entry = map_get(&table->entries, object->key);
    if (entry && version_order(object->version, entry->object->version) <= 0) {
        entry->listing = table->listing;
        object_free(object);
        return;
    }
    if (entry && !str_eq(entry->object->uid, object->uid)) {
        remove_entry(core, entry);
        entry = NULL;
    }
    if (!entry) {
        entry = xcalloc(1, entry_size(object->kind));
        map_put(&table->entries, object->key, entry);
    }
    struct object *old = entry->object;
    entry->object = object;
    entry->listing = table->listing;
    if (entry->gate.behind)
        gate_reset(&entry->gate);
    entry_changed(core, entry, old);
    object_free(old);
}

void model_take_reply(struct core *core, struct object *object)
{
    core->sequence += object->kind == KIND_POD && core->tables[KIND_POD].listed;
    if (version_order(object->version, core->tables[object->kind].horizon) > 0)
        take_object(core, object);
    else
        object_free(object);
}

static void take_deletion(struct core *core, struct object *object)
{
    struct entry *entry = model_entry(core, object->kind, object->key);
    if (!entry || !str_eq(entry->object->uid, object->uid)) {
        object_free(object);
        return;
    }
    /* Only a pod's last state matters: it may be the only sign of how it ended. */
    if (object->kind == KIND_POD) {
        char *key = xstrdup(object->key);
        take_object(core, object);
        entry = model_entry(core, KIND_POD, key);
        free(key);
    } else {
        object_free(object);
    }
    remove_entry(core, entry);
}

/* Whether the present list, which is at least as new as all that was known when it began, shows something
 * older. */
static bool is_behind(const struct table *table, const struct entry *entry, const char *version)
{
    return entry && entry->listing != table->listing && version_order(version, entry->object->version) < 0;
}

static void sweep(struct core *core, struct table *table, const char *version)
{
    core->rewound |= version_order(version, table->horizon) < 0;
    MAP_EACH(struct entry, entry, &table->entries) {
        core->rewound |= is_behind(table, entry, version);
        if (entry->listing != table->listing)
            remove_entry(core, entry);
    }
}

void core_observe(struct core *core, const struct fact *fact)
{
    struct table *table = &core->tables[fact->kind];
    outbox_clear(core);
    core->sequence += fact->kind == KIND_POD && table->listed;
    bool has_object = fact->type == FACT_SEEN || fact->type == FACT_GONE;
    if (has_object && table->listed && version_order(fact->object->version, table->horizon) > 0)
        str_set(&table->horizon, fact->object->version);

    switch (fact->type) {
    case FACT_SEEN:
        if (!table->listed)
            core->rewound |=
                is_behind(table, map_get(&table->entries, fact->object->key), fact->object->version);
        take_object(core, fact->object);
        break;
    case FACT_GONE:
        take_deletion(core, fact->object);
        break;
    case FACT_LISTING:
        core->sequence += fact->kind == KIND_POD;
        table->listing++;
        table->listed = false;
        break;
    case FACT_LISTED:
        sweep(core, table, fact->version);
        str_set(&table->horizon, fact->version);
        table->listed = true;
        table->interrupted = table->absent = false;
        wake_everything(core);
        break;
    case FACT_ABSENT:
        MAP_EACH(struct entry, entry, &table->entries)
            remove_entry(core, entry);
        if (!table->absent)
            wake_everything(core);
        table->listed = false;
        table->absent = true;
        break;
    case FACT_INTERRUPTED:
    case FACT_RESUMED:
        table->interrupted = fact->type == FACT_INTERRUPTED;
        break;
    }
    if (!table->listed && fact->kind == KIND_POD)
        core->pods_listed_ms = 0;
    if ((!table->listed || table->interrupted) && !kind_is_optional(fact->kind))
        core->synced_ms = 0;
}

void model_fini(struct core *core)
{
    forget_trees(core);
    vec_fini(&core->unsettled);
    for (struct table *table = core->tables; table < core->tables + KIND_COUNT; table++) {
        MAP_EACH(struct entry, entry, &table->entries)
            remove_entry(core, entry);
        free(table->horizon);
    }
    member_fini(core);
}
