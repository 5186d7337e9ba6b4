#include "core/core.h"

#include <stdlib.h>

#include "core/cache/cache.h"
#include "core/changes.h"
#include "core/drivers/drivers.h"
#include "core/fleet/fleet.h"
#include "core/ledger/ledger.h"
#include "core/ledger/tree.h"
#include "core/report/estimate.h"
#include "core/report/metrics.h"
#include "core/report/reporter.h"
#include "core/scheduler/entries.h"
#include "core/scheduler/scheduler.h"
#include "core/state.h"
#include "core/workload/job.h"
#include "core/workload/log_jobs.h"
#include "core/workload/progress.h"
#include "core/writes/outbox.h"
#include "core/writes/workqueue.h"

/* Makes a core, and answers the calls of core.h that need no step. */

struct core *core_new(const struct core_options *options)
{
    struct core *core = xcalloc(1, sizeof *core);
    struct step *step = &core->step;
    struct cache *cache = &core->cache;
    struct outbox *outbox = &core->outbox;
    struct workqueue *workqueue = &core->workqueue;
    struct fleet *fleet = &core->fleet;
    struct ledger *ledger = &core->ledger;
    *step = (struct step){.options = *options, .requeue = &core->requeue};
    *outbox = (struct outbox){.step = step};
    *workqueue = (struct workqueue){step, .outbox = outbox};
    *fleet = (struct fleet){step, cache, .outbox = outbox};
    *ledger = (struct ledger){step, cache, .fleet = fleet};
    core->drivers = (struct drivers){step, cache, outbox, .fleet = fleet};
    core->workloads =
        (struct workloads){step, cache, outbox, workqueue, fleet, ledger, .drivers = &core->drivers};
    core->scheduler =
        (struct scheduler){step, cache, workqueue, fleet, ledger, .workloads = &core->workloads};
    core->reporter = (struct reporter){step,  cache,  outbox,           workqueue,
                                       fleet, ledger, &core->workloads, .scheduler = &core->scheduler};
    changes_listen(core);
    return core;
}

void core_free(struct core *core)
{
    if (!core)
        return;
    outbox_fini(&core->outbox);
    workqueue_fini(&core->workqueue);
    cache_fini(&core->cache);
    workqueue_fini(&core->workqueue);
    vec_fini(&core->workloads.active);
    map_fini(&core->workloads.intake);
    entries_fini(&core->scheduler.pending);
    arena_free(core->scheduler.backfill_arena);
    map_fini(&core->reporter.flavors);
    map_fini(&core->edited_queues);
    map_fini(&core->edited_cohorts);
    estimate_fini(&core->reporter);
    tree_fini(&core->ledger);
    ledger_fini(&core->ledger);
    fleet_fini(&core->fleet);
    arena_free(core->step.scratch);
    free(core);
}

void core_lead(struct core *core)
{
    outbox_clear(&core->outbox);
    cache_lead(&core->cache);
}

void core_observe(struct core *core, const struct fact *fact)
{
    outbox_clear(&core->outbox);
    cache_observe(&core->cache, fact);
}

bool core_is_urgent(const struct core *core)
{
    return outbox_is_urgent(&core->outbox);
}

bool core_is_synced(const struct core *core)
{
    return cache_is_synced(&core->cache);
}

bool core_is_rewound(const struct core *core)
{
    return core->cache.is_rewound;
}

bool core_needs_kind(const struct core *core, enum kind kind)
{
    return core->cache.is_leading && core->cache.tables[kind].is_wanted;
}

enum report_verdict core_report(struct core *core, const struct report *report, int64_t now_ms)
{
    return progress_take_report(&core->workloads, report, now_ms);
}

bool core_is_storing(const struct core *core, const char *job_key)
{
    const struct job *job = cache_entry(&core->cache, KIND_JOB, job_key);
    return job && progress_is_awaited(job);
}

void core_each_log_job(const struct core *core, log_job_fn *visit, void *user)
{
    MAP_EACH(struct job, job, &core->workloads.log_jobs) {
        struct log_job described = log_jobs_describe(job);
        visit(user, &described);
    }
}

const struct pod *core_next_log_pod(const struct core *core, const char *job_key, const char *after)
{
    const struct job *job = map_get(&core->workloads.log_jobs, job_key);
    return job ? log_jobs_next_pod(job, after) : NULL;
}

void core_note_logs(struct core *core, const char *job_key, const struct log_state *state)
{
    struct job *job = map_get(&core->workloads.log_jobs, job_key);
    if (job)
        log_jobs_note(&core->workloads, job, state);
}

void core_keep_pods(struct core *core, const char *job_key, int64_t until_ms)
{
    struct job *job = cache_entry(&core->cache, KIND_JOB, job_key);
    if (!job)
        return;
    job->keep_pods_until_ms = until_ms;
    if (!until_ms)
        workqueue_add(&core->workqueue, &job->work);
}

void core_note_usage_stored(struct core *core, const char *job_key, const char *uid, int64_t until_ms)
{
    struct job *job = cache_entry(&core->cache, KIND_JOB, job_key);
    if (!job || !str_eq(job->spec->object.uid, uid))
        return;
    job->usage_stored_ms = until_ms;
    workqueue_add(&core->workqueue, &job->work);
}

void core_note_usage_refused(struct core *core, bool is_refused)
{
    core->has_everything_changed |= is_refused && !core->workloads.is_usage_refused;
    core->workloads.is_usage_refused = is_refused;
}

const void *core_object(const struct core *core, enum kind kind, const char *key)
{
    return cache_object(&core->cache, kind, key);
}

struct vec core_objects(const struct core *core, struct arena *arena, enum kind kind)
{
    struct vec objects = {0};
    MAP_EACH(struct entry, entry, &core->cache.tables[kind].entries)
        vec_push_in(arena, &objects, entry->object);
    return objects;
}

int64_t core_available_chips(const struct core *core, const char *queue, const char *flavor)
{
    struct quota_node *node = tree_node(&core->ledger, KIND_QUEUE, queue);
    const struct account *account = node ? quota_usable(node, flavor, str_hash(0, flavor)) : NULL;
    return account ? quota_available(account, VIEW_DECIDED) : 0;
}

void core_collect_stats(const struct core *core, struct stats *stats, int64_t now_ms)
{
    stats_clear_gauges(stats);
    if (core && core->cache.is_leading && core_is_synced(core))
        metrics_collect(stats, &core->cache, now_ms);
}
