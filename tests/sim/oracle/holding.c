/* One holder, all or none, and no overlap. */
#include "checks.h"

static bool has_jobset(const struct run *run)
{
    return run && !run->late && is_present(run->jobset);
}

/* A pod that appeared after its attempt was over counts only once the sender has been told of it. */
static bool must_have_stopped(const struct worker *worker, const struct request *request)
{
    bool unforeseeable = worker->straggler || worker->run->late;
    return is_live_pod(worker->pod) &&
           (!unforeseeable || (worker->host && worker->bound_ms < request->knew_until_ms));
}

static void judge_nothing_left(struct world *world, const struct request *request, const struct job *job,
                               const char *what)
{
    VEC_EACH(struct run, run, &job->runs) {
        if (has_jobset(run) && !run->finished && !job->gang)
            world_fail(world, PROMISE_ALL_OR_NONE, "%s %s, but still has a JobSet", key_of(job), what);
        VEC_EACH(struct worker, worker, &run->workers)
            if (is_live_pod(worker->pod) && !worker->straggler && !run->late && !request->orphaned)
                world_fail(world, PROMISE_NO_OVERLAP, "%s %s, but its pod %s has not stopped", key_of(job),
                           what, worker->pod->object->name);
    }
}

static void judge_new_claim(struct world *world, const struct transition *change, const char *name)
{
    const struct record *after = change->after;
    if (!slice_suits(fleet_find_slice(world, name), change->job, after->flavor, after->zone))
        world_fail(world, PROMISE_ALL_OR_NONE, "%s claims %s, which has the wrong shape, flavor or zone",
                   change->key, name);
    if (change->job->stored->object->deleted_ms || !change->job->stored->job->has_finalizer)
        world_fail(world, PROMISE_PROGRESS, "%s claims %s while being deleted, or without a finalizer",
                   change->key, name);
    const struct job *holder = holder_of(world, name, change->job);
    if (holder && is_informed(world, change->request))
        world_fail(world, PROMISE_ONE_HOLDER, "%s claims %s, which %s holds", change->key, name,
                   key_of(holder));
}

void holding_judge_record(struct world *world, const struct transition *change)
{
    LIST_EACH(struct holding, holding, change->after->slices)
        if (!record_holds(change->before, holding->name))
            judge_new_claim(world, change, holding->name);
    bool between = change->after->stage == STAGE_IDLE || change->after->stage == STAGE_HOLDING;
    if (between && change->before->stage != change->after->stage)
        judge_nothing_left(world, change->request, change->job, "is between attempts");
}

void holding_judge_release(struct world *world, const struct request *request, const struct job *job)
{
    judge_nothing_left(world, request, job, "loses its finalizer");
    if (record_of(job)->slices.len)
        world_fail(world, PROMISE_ONE_HOLDER, "%s loses its finalizer while it holds slices", key_of(job));
}

static bool is_under_way(const struct job *job)
{
    const struct run *run = latest_run(job);
    const struct record *record = record_of(job);
    return has_jobset(run) && run->attempt == record->attempt &&
           (record->stage == STAGE_CLAIMED || record->stage == STAGE_STARTED);
}

void holding_judge_labels(struct world *world, const struct request *request, const struct stored *node)
{
    const char *claim = node->node->managed.claim;
    if (!claim || str_eq(claim, request->write.managed.claim) || !is_informed(world, request))
        return;
    JOB_EACH(job, world)
        if (is_under_way(job) && record_has_host(world, record_of(job), node->host) &&
            str_eq(latest_run(job)->claim, claim))
            world_fail(world, PROMISE_ONE_HOLDER, "the claim of %s on %s is overwritten", key_of(job),
                       node->object->name);
}

static void judge_slice_at_launch(struct world *world, const struct request *request, const struct run *run,
                                  const struct slice *slice)
{
    const char *key = key_of(run->job);
    JOB_EACH(other, world)
        if (other != run->job && is_under_way(other) && record_overlaps(world, record_of(other), slice) &&
            is_informed(world, request))
            world_fail(world, PROMISE_ONE_HOLDER, "%s and %s both have a JobSet on %s", key, key_of(other),
                       slice->name);
    HOST_EACH(host, slice) {
        if (!str_eq(host->node->node->managed.claim, run->claim) &&
            slice->parent->harmed_ms < request->knew_until_ms && is_informed(world, request))
            world_fail(world, PROMISE_ALL_OR_NONE, "%s gets a JobSet before %s carries its claim", key,
                       host->name);
        VEC_EACH(struct worker, worker, &host->workers)
            if (must_have_stopped(worker, request))
                world_fail(world, PROMISE_NO_OVERLAP, "%s gets a JobSet while %s is on %s", key,
                           worker->pod->object->key, host->name);
    }
}

/* Workers go wherever their claim is. */
static void judge_other_slice(struct world *world, const struct request *request, const struct run *run,
                              const struct slice *slice)
{
    HOST_EACH(host, slice)
        if (is_present(host->node) && str_eq(host->node->node->managed.claim, run->claim) &&
            !record_has_host(world, record_of(run->job), host) && host->labelled_ms < request->knew_until_ms)
            world_fail(world, PROMISE_ONE_HOLDER,
                       "%s gets a JobSet while %s, which it does not hold, carries its claim",
                       key_of(run->job), host->name);
}

static void judge_earlier_run(struct world *world, const struct request *request, const struct run *run,
                              const struct run *earlier)
{
    const char *key = key_of(run->job);
    VEC_EACH(struct worker, worker, &earlier->workers)
        if (earlier != run && must_have_stopped(worker, request))
            world_fail(world, PROMISE_NO_OVERLAP,
                       "%s starts attempt %" PRId64 " before its pod %s has stopped", key, run->attempt,
                       worker->pod->object->name);
}

bool holds_full_set(const struct world *world, const struct run *run)
{
    const struct record *record = record_of(run->job);
    bool is_allowed = run->slices == run->spec->slices;
    LIST_EACH(int64_t, count, run->spec->slice_counts)
        is_allowed |= run->slices == *count;
    return is_allowed && record->slices.len &&
           (int64_t)record->slices.len ==
               run->slices * units_per_slice(run->job, fleet_find_slice(world, record->slices.at->name));
}

void holding_judge_jobset(struct world *world, const struct request *request, const struct run *run)
{
    const struct record *record = record_of(run->job);

    if (run->job->stored->gone || (record->stage != STAGE_CLAIMED && record->stage != STAGE_ENDING) ||
        record->attempt != run->attempt || !holds_full_set(world, run)) {
        world_fail(world, PROMISE_ALL_OR_NONE,
                   "%s gets a JobSet for attempt %" PRId64 " without a record of all its slices",
                   key_of(run->job), run->attempt);
        return;
    }
    LIST_EACH(struct holding, holding, record->slices)
        judge_slice_at_launch(world, request, run, fleet_find_slice(world, holding->name));
    VEC_EACH(struct slice, slice, &world->slices)
        judge_other_slice(world, request, run, slice);
    VEC_EACH(struct run, earlier, &run->job->runs)
        judge_earlier_run(world, request, run, earlier);
}

/* Removing a pod by force tells everyone that it has stopped. If it has not, it must be unable to advance. */
void holding_judge_force(struct world *world, const struct request *request, const struct worker *worker)
{
    const struct run *run = worker->run;
    const struct object *pod = worker->pod->object;
    if (worker->state != WORKER_RUNNING || !is_live_pod(worker->pod))
        return;
    const struct core_options *options = &world->options;
    int64_t sent_ms = request->sent_ms + SECOND_MS; /* the server's time stamps are rounded down */
    bool stuck = pod->deleted_ms && sent_ms >= pod->deleted_ms + options->stuck_timeout_ms;
    bool silent = worker->host->slice->harmed_ms >= MIN(request->knew_until_ms, run->knew_until_ms);
    bool can_advance = run->running == run_size(run) && !run->broken && !run->finished;
    bool waited = sent_ms >= worker->host->silenced_ms + options->fence_timeout_ms;
    if (!stuck && !(silent && (!can_advance || waited)))
        world_fail(world, PROMISE_NO_OVERLAP, "%s is removed by force while it %s", pod->key,
                   silent ? "and all its peers may still be training" : "runs on a sound host");
}

static void judge_settled_host(struct world *world, const struct host *host, const struct stored *shown)
{
    const struct job *holder = NULL;
    JOB_EACH(job, world) {
        if (!record_has_host(world, record_of(job), host))
            continue;
        if (holder)
            world_fail(world, PROMISE_ONE_HOLDER, "%s stays in two records", host->name);
        holder = job;
    }
    const struct run *run = holder ? latest_run(holder) : NULL;
    const char *state = holder ? "claimed" : "free";
    const struct managed_labels *managed = &host->node->node->managed;
    bool marked = managed->claim || managed->pin || managed->tainted || managed->guard ||
                  host->node->node->no_scale_down;
    if (!str_eq(managed->state, state) || (run ? !str_eq(managed->claim, run->claim) : marked))
        world_fail(world, PROMISE_PROGRESS, "%s should be %s, but stays %s with the claim \"%s\"", host->name,
                   state, str_or(managed->state, "unlabelled"), str_or(managed->claim, ""));
    if (holder && shown && !list_names(shown->slice->status.holders, key_of(holder)))
        world_fail(world, PROMISE_TRUE_USAGE, "the TpuSlice %s does not list %s", host->slice->name,
                   key_of(holder));
}

static void judge_settled_slice(struct world *world, const struct slice *slice)
{
    const struct stored *shown = server_find(world, KIND_SLICE, NULL, slice->name);
    enum slice_state state = holder_of(world, slice->name, NULL) ? STATE_CLAIMED : STATE_FREE;
    HOST_EACH(host, slice)
        judge_settled_host(world, host, shown);
    if (!shown || shown->slice->status.state != state)
        world_fail(world, PROMISE_TRUE_USAGE, "the TpuSlice %s does not say that it is %s", slice->name,
                   state_names[state]);
}

static void judge_settled_run(struct world *world, const struct run *run)
{
    const struct job *job = run->job;
    if (!job->stored->gone && is_under_way(job) && run == latest_run(job))
        return;
    bool succeeded = !job->stored->gone && record_of(job)->phase == PHASE_SUCCEEDED;
    if (!job->gang && is_present(run->jobset) && !(succeeded && run->finished))
        world_fail(world, PROMISE_ALL_OR_NONE, "the JobSet of attempt %" PRId64 " of %s stays", run->attempt,
                   key_of(job));
    VEC_EACH(struct worker, worker, &run->workers)
        if (is_live_pod(worker->pod) || worker->state == WORKER_RUNNING)
            world_fail(world, PROMISE_NO_OVERLAP, "%s outlives its attempt", worker->pod->object->key);
}

void holding_judge_settled(struct world *world)
{
    VEC_EACH(struct slice, slice, &world->slices)
        judge_settled_slice(world, slice);
    VEC_EACH(struct run, run, &world->runs)
        judge_settled_run(world, run);
}
