#include "core/cache/gangs.h"

#include "core/types/names.h"
#include "core/types/record.h"
#include "core/types/source.h"
#include "util/str.h"

static const struct tpu_job *spec_of(const struct entry *job)
{
    return (const struct tpu_job *)job->object;
}

struct entry *gang_of_source(const struct cache *cache, const struct object *object)
{
    const struct source *source = object_source(object);
    const char *name = source ? source->gang_name : NULL;
    if (!source && object->kind == KIND_POD)
        name = object_ownership(object)->job_name;
    struct entry *job = cache_entry_named(cache, KIND_JOB, object->namespace, name);
    const struct workload_ref *workload = job ? spec_of(job)->workload : NULL;
    return workload && workload->kind == object->kind && str_eq(workload->uid, object->uid) ? job : NULL;
}

struct entry *gang_source(const struct cache *cache, const struct tpu_job *job)
{
    const struct workload_ref *workload = job->workload;
    struct entry *source =
        workload ? cache_entry_named(cache, workload->kind, job->object.namespace, workload->name) : NULL;
    if (source && workload->group)
        return object_source(source->object) && str_eq(source->object->uid, workload->uid) ? source : NULL;
    const struct entry *gang = source ? gang_of_source(cache, source->object) : NULL;
    return gang && gang->object == &job->object ? source : NULL;
}

bool gang_names_controller(const struct object *object)
{
    const char *kind = object->kind == KIND_POD ? "Job" : "JobSet";
    return object->kind != KIND_JOBSET && str_eq(object_ownership(object)->owner_kind, kind);
}

struct entry *gang_controller_of(const struct cache *cache, const struct object *object)
{
    if (!gang_names_controller(object))
        return NULL;
    const struct ownership *ownership = object_ownership(object);
    struct entry *owner = cache_entry_named(cache, object->kind == KIND_POD ? KIND_BATCH_JOB : KIND_JOBSET,
                                            object->namespace, ownership->owner_name);
    return owner && str_eq(owner->object->uid, ownership->owner_uid) ? owner : NULL;
}

bool gang_has_made(const struct workload_ref *source, const struct object *object)
{
    const struct ownership *ownership = object_ownership(object);
    if (source->kind == KIND_POD)
        return str_eq(object->uid, source->uid);
    if (kind_has_groups(source->kind))
        return object->kind == KIND_POD;
    if (!gang_names_controller(object))
        return false;
    if (source->kind == KIND_JOBSET && object->kind == KIND_POD)
        return names_is_batch_job_of(source->name, ownership->owner_name);
    return (source->kind == KIND_JOBSET) == (object->kind == KIND_BATCH_JOB) &&
           str_eq(ownership->owner_name, source->name);
}

struct entry *gang_awaiting(const struct cache *cache, const struct object *source)
{
    struct entry *job = gang_of_source(cache, source);
    const struct ownership *labels = object_ownership(source);
    return job && record_is_live(spec_of(job)->status) && str_eq(labels->job_uid, job->object->uid) &&
                   labels->attempt == spec_of(job)->status->attempt
               ? job
               : NULL;
}
