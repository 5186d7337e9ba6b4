/* What holds for gangs alone, whose pods are started one by one and whose sources outlast their attempts. */
#include "../model/groups.h"
#include "checks.h"

static void judge_ungating(struct world *world, const struct request *request, const struct worker *worker)
{
    const struct run *run = worker->run;
    const struct record *record = record_of(run->job);
    const char *key = worker->pod->object->key;
    if (worker->straggler)
        return;
    if (record->attempt != run->attempt || !holds_full_set(world, run))
        world_fail(world, PROMISE_ALL_OR_NONE, "%s loses its gate without a record of all its slices", key);
    VEC_EACH(struct run, earlier, &run->job->runs)
        VEC_EACH(struct worker, other, &earlier->workers)
            if (earlier != run && is_live_pod(other->pod) && !other->straggler && !earlier->late)
                world_fail(world, PROMISE_NO_OVERLAP, "%s loses its gate while %s has not stopped", key,
                           other->pod->object->name);
    if (run->training_since_ms && record->ready_ms && !request->orphaned && is_informed(world, request) &&
        record->ready_ms < request->knew_until_ms)
        world_fail(world, PROMISE_NO_OVERLAP, "%s joins an attempt that is under way", key);
}

void gangs_judge_write(struct world *world, const struct request *request, const struct stored *target)
{
    if (request->write.type == WRITE_START && target->worker)
        judge_ungating(world, request, target->worker);
    if (request->write.type == WRITE_START)
        return;
    const struct job *job = target->gang->job;
    const struct run *run = latest_run(job);
    if (request->write.source->succeeded ? !(run && run->finished) : record_of(job)->phase != PHASE_FAILED)
        world_fail(world, PROMISE_FAIR_BLAME, "%s is given an end that is not its own", target->object->key);
}

static void judge_settled_group(struct world *world, const struct gang *group)
{
    const char *key = group->source->object->key;
    bool has_job = group->job && !group->job->stored->gone;
    if (has_job != (groups_count_pods(group) > 0))
        world_fail(world, PROMISE_PROGRESS, "group %s of %s has only one of pods and a job", group->group,
                   key);
    else if (has_job && record_of(group->job)->phase >= PHASE_SUCCEEDED)
        world_fail(world, PROMISE_FAIR_BLAME, "group %s of %s has come to an end", group->group, key);
}

void gangs_judge_settled(struct world *world)
{
    VEC_EACH(struct gang, gang, &world->gangs) {
        if (gang->owner) {
            judge_settled_group(world, gang);
            continue;
        }
        const struct source *source =
            gang->job_count ? gang->source->child->source : gang->source->pod->source;
        const char *key = gang->source->object->key;
        if (gang->source->gone || !source)
            continue;
        if (!gang->job || gang->job->stored->gone) {
            if (!source->has_ended)
                world_fail(world, PROMISE_PROGRESS, "%s has no TpuSliceJob", key);
            continue;
        }
        enum phase phase = record_of(gang->job)->phase;
        bool is_finished = phase == PHASE_SUCCEEDED || phase == PHASE_FAILED;
        if (is_finished != source->has_ended)
            world_fail(world, PROMISE_PROGRESS, "only one of %s and its job has ended", key);
        else if (!is_finished && phase != PHASE_RUNNING && gang->job_count && !gang->source->child->suspended)
            world_fail(world, PROMISE_PROGRESS, "%s waits without being suspended", key);
        else if (!is_finished && phase != PHASE_RUNNING &&
                 !str_eq(source->queue, gang->job->stored->job->queue))
            world_fail(world, PROMISE_PROGRESS, "%s waits in a queue that it has left", key);
    }
}
