#include "core/workload/intake.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/cache/gangs.h"
#include "core/cache/groups.h"
#include "core/types/source.h"
#include "core/workload/record.h"
#include "util/str.h"

#define WAIT_FOR_OWNER_MS (10 * SECOND_MS)

struct key {
    char text[sizeof "0x" + 2 * sizeof(void *)];
};

static struct key key_of(const struct entry *entry)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "%p", (const void *)entry);
    return key;
}

void intake_note(struct workloads *workloads, struct entry *entry)
{
    if (kind_has_sources(entry->object->kind) && object_source(entry->object))
        map_put(&workloads->intake, key_of(entry).text, entry);
}

void intake_forget(struct workloads *workloads, const struct entry *entry)
{
    if (workloads->intake.head)
        map_remove(&workloads->intake, key_of(entry).text);
}

void intake_note_job(struct workloads *workloads, const struct job *changed, bool is_gone)
{
    const struct tpu_job *job = changed->spec;
    struct entry *source = job->workload ? cache_entry_named(workloads->cache, job->workload->kind,
                                                             job->object.namespace, job->workload->name)
                                         : NULL;
    if (!source)
        return;
    /* A write of the job that met a conflict waits under its source's back-off. */
    if (source->backoff.awaits_watch)
        backoff_reset(&source->backoff);

    /* While our watch still shows a source that has gone, each new job is collected at once. */
    if (is_gone && !changed->is_scaled_down && str_eq(source->object->uid, job->workload->uid))
        backoff_pause(&source->backoff, SECOND_MS);
    intake_note(workloads, source);
}

void intake_note_namespace(struct workloads *workloads, const char *name)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (kind_has_sources(kind))
            MAP_EACH(struct entry, entry, &workloads->cache->tables[kind].entries)
                if (str_eq(entry->object->namespace, name))
                    intake_note(workloads, entry);
}

/* Each function below returns whether its entry needs nothing more for now. */

static bool add_write(struct workloads *workloads, struct entry *source, struct write write,
                      struct source_write details)
{
    details.object = source->object;
    write.source = arena_copy(workloads->step->scratch, &details, 1, sizeof details);
    outbox_add(workloads->outbox, URGENCY_START, source, write);
    return false;
}

static bool hand_back(struct workloads *workloads, struct entry *entry, bool is_unmanaged)
{
    return add_write(workloads, entry, write_to(entry, WRITE_HAND_BACK),
                     (struct source_write){.is_unmanaged = is_unmanaged});
}

/* Its removal brings the source back here. */
static bool delete_job(struct workloads *workloads, struct job *job)
{
    if (entry_is_leaving(&job->entry))
        return true;
    outbox_add(workloads->outbox, URGENCY_START, &job->entry, write_to(&job->entry, WRITE_DELETE));
    return false;
}

static void warn_once(struct workloads *workloads, struct entry *source, const char *reason,
                      const char *message)
{
    if (!source->has_warned)
        outbox_add_event(workloads->outbox, source->object, (struct event){true, reason, message});
    source->has_warned = true;
}

/* A gang that should have a job. */
struct gang {
    struct group_ref ref;
    const struct source *demand;   /* whose request applies */
    const struct source *settings; /* whose queue and options do */
};

static bool write_gang(struct workloads *workloads, const struct gang *gang, const struct job *job)
{
    struct entry *entry = gang->ref.source;
    const char *digest = step_printf(workloads->step, "%s-%016" PRIx64, gang->demand->digest,
                                     source_settings_digest(gang->settings));

    /* What a job holds was granted for its spec, so an edit waits until it holds nothing. */
    if (job && (str_eq(digest, job->spec->workload->digest) || record_stored(job)->stage != STAGE_IDLE ||
                record_is_finished(record_stored(job)) || entry_is_leaving(&job->entry)))
        return true;

    const struct backoff *backoff = &entry->backoff;
    const char *error =
        str_tidy(workloads->step->scratch, str_or(backoff->error, "no reason was given"), 1000);
    if (backoff->refused && (!backoff->invalid || backoff->failures > 1))
        warn_once(
            workloads, entry, "CreateRefused",
            step_printf(workloads->step, "TpuSliceJob %s cannot be written: %s", gang->ref.gang_name, error));
    struct write write = {.type = WRITE_GANG,
                          .kind = KIND_JOB,
                          .namespace = entry->object->namespace,
                          .name = gang->ref.gang_name,
                          .uid = job ? job->spec->object.uid : NULL,
                          .version = job ? job->spec->object.version : NULL};
    return add_write(workloads, entry, write,
                     (struct source_write){.demand = gang->demand,
                                           .settings = gang->settings,
                                           .group = gang->ref.group,
                                           .existing = job ? job->spec : NULL,
                                           .digest = digest,
                                           .refusal = backoff->invalid ? error : NULL});
}

static bool settle_gang(struct workloads *workloads, const struct gang *gang)
{
    struct entry *entry = gang->ref.source;
    struct job *job =
        cache_entry_named(workloads->cache, KIND_JOB, entry->object->namespace, gang->ref.gang_name);
    if (!job || (job->source == entry && str_eq(job->spec->workload->group, gang->ref.group)))
        return (!job && gang->demand->has_ended) || write_gang(workloads, gang, job);
    if (job->spec->workload && !job->source)
        return delete_job(workloads, job);
    warn_once(workloads, entry, "NameConflict",
              step_printf(workloads->step,
                          "a TpuSliceJob named %s exists and is not this workload's; delete or rename either",
                          gang->ref.gang_name));
    return false;
}

/* For an object that is one gang. */
static bool settle_whole(struct workloads *workloads, struct entry *entry, const struct source *settings)
{
    const struct source *source = object_source(entry->object);
    return settle_gang(workloads, &(struct gang){{entry, NULL, source->gang_name}, source, settings});
}

/* A group gets its job from its first pod, which stays here until it has joined that job. */
static bool settle_grouped_pod(struct workloads *workloads, struct worker *worker)
{
    const struct pod *pod = worker->pod;
    const struct entry *job = worker->entry.member.owner;
    struct group_ref ref = groups_find(workloads->cache, workloads->step->scratch, pod);
    if (ref.group && (job ? groups_first_pod(job->owned) == worker : !pod->group->position))
        return settle_gang(workloads, &(struct gang){ref, pod->source, object_source(ref.source->object)}) &&
               job;
    if (job || (ref.source && !ref.group))
        return true;
    if (due_or_requeue(workloads->step,
                       MAX(pod->object.created_ms, workloads->cache->synced_ms) + WAIT_FOR_OWNER_MS))
        warn_once(workloads, &worker->entry, "GroupNotFound",
                  ref.source
                      ? "the first pod of its group does not wait for Slicegate; if that is older than "
                        "the namespace's label, delete it"
                      : "its owner has gone, or Slicegate may not list that kind");
    return false;
}

/* A Job or JobSet that is no source is older than the namespace's label, and goes on as it did. */
static bool settle_pod(struct workloads *workloads, struct entry *entry)
{
    const struct object *object = entry->object;
    if (((const struct pod *)object)->group)
        return settle_grouped_pod(workloads, (struct worker *)entry);
    while (!(object != entry->object && object_source(object)) && gang_names_controller(object)) {
        const struct entry *owner = gang_controller_of(workloads->cache, object);
        if (!owner)
            return false;
        object = owner->object;
    }
    const struct source *top = object_source(object);
    if (!top)
        return hand_back(workloads, entry, false);
    return (object != entry->object && top->gang_name) || settle_whole(workloads, entry, top);
}

static bool settle(struct workloads *workloads, struct entry *entry)
{
    const struct object *object = entry->object;
    const struct source *source = object_source(object);
    const struct namespace *namespace = cache_object(workloads->cache, KIND_NAMESPACE, object->namespace);
    if (!source || entry_is_leaving(entry))
        return true;
    /* One that seems to be going may have been made again already. */
    if (!namespace || namespace->object.deleted_ms)
        return false;
    if (!namespace->is_managed) {
        /* A job that has not finished deletes itself first. */
        const struct job *job = (const struct job *)gang_of_source(workloads->cache, object);
        return (job && !record_is_finished(record_stored(job))) || hand_back(workloads, entry, true);
    }
    if (object->kind == KIND_POD)
        return settle_pod(workloads, entry);
    if (source->gang_name)
        return settle_whole(workloads, entry, source);
    /* A RayJob that needs no TPUs to begin with. */
    return object->kind != KIND_RAY_JOB || !source->is_held ||
           add_write(workloads, entry, write_to(entry, WRITE_START), (struct source_write){0});
}

void intake_converge(struct workloads *workloads)
{
    MAP_EACH(struct entry, entry, &workloads->intake) {
        if (outbox_postpones(workloads->outbox, URGENCY_START))
            return;
        if (!entry->backoff.in_flight && settle(workloads, entry))
            intake_forget(workloads, entry);
    }
}
