#include "core/admission/line.h"

#include "core/admission/backfill.h"
#include "core/fleet/match.h"
#include "core/job/record.h"

enum { MOST_PARKED_KINDS = 32 };

enum wait line_obstacle(struct core *core, const struct job *job)
{
    if (job->spec->suspend)
        return WAIT_SUSPENDED;
    if (job->problem.reason)
        return WAIT_NOT_ACCEPTED;
    if (!job->queue)
        return WAIT_NO_QUEUE;
    if (!branch_is_active(job->queue))
        return WAIT_QUEUE_STOPPED;
    if (!job->namespace || !requirements_hold(job->queue->spec->namespace_selector, job->namespace->labels))
        return WAIT_NAMESPACE;
    return core_due(core, job->record.not_before_ms) ? WAIT_NONE : WAIT_BACK_OFF;
}

bool line_is_waiting(const struct job *job)
{
    return job->record.stage == STAGE_IDLE && !record_is_finished(&job->record) && !job_is_departing(job);
}

void line_form(struct core *core)
{
    core->waiting_jobs = 0;
    MAP_EACH(struct job, job, JOBS(core)) {
        if (!line_is_waiting(job))
            continue;
        core->waiting_jobs++;
        job->obstacle.wait = line_obstacle(core, job);
        /* The watch of namespaces has yet to deliver it. */
        job->deferred = !job->namespace;
        if (job->obstacle.wait == WAIT_NONE)
            keep(core, &job->queue->line, job);
    }
    MAP_EACH(struct branch, queue, &core->queues)
        vec_sort(&queue->line, job_order);
}

static struct head *classic_winner(const struct vec *queues, const struct branch *root)
{
    struct head *best = NULL;
    VEC_EACH(struct branch, queue, queues) {
        struct head *head = queue->head;
        if (queue->root != root || !head->competes)
            continue;
        int order = best ? COMPARE(head->plan.level, best->plan.level) : -1;
        if ((order ? order : job_rank(head->job, best->job)) < 0)
            best = head;
    }
    return best;
}

/* Kueue serves one job of each queue in a cycle. That matters only to borrowers: between jobs that are within
 * their quota, and compete for slices alone, priority and age decide. Under fair sharing, cycles would deal
 * out whatever comes free at one moment equally, whatever the weights. */
static struct head *tree_winner(struct core *core, const struct vec *queues, struct branch *root)
{
    size_t cycle = SIZE_MAX;
    bool cycle_has_nominal = false;
    VEC_EACH(struct branch, queue, queues) {
        const struct head *head = queue->head;
        if (queue->root != root || !head->job || head->next > cycle)
            continue;
        cycle_has_nominal = (cycle_has_nominal && head->next == cycle) || head->plan.level == 0;
        cycle = head->next;
    }
    VEC_EACH(struct branch, queue, queues) {
        struct head *head = queue->head;
        head->competes = queue->root == root && head->job &&
                         (core->options.fair_sharing || head->next == cycle ||
                          (cycle_has_nominal && head->plan.level == 0));
    }
    return core->options.fair_sharing ? fair_winner(core, root) : classic_winner(queues, root);
}

struct head *line_next(struct core *core, const struct vec *queues)
{
    /* Trees share no quota, so the one with the most urgent job goes first. */
    struct branch *most_urgent = NULL;
    VEC_EACH(struct branch, queue, queues)
        if (queue->head->job && (!most_urgent || job_rank(queue->head->job, most_urgent->head->job) < 0))
            most_urgent = queue;
    return most_urgent ? tree_winner(core, queues, most_urgent->root) : NULL;
}

/* Whether nothing in its past, or saved up for it, sets it apart. */
static bool is_ordinary(const struct core *core, const struct job *job)
{
    return !job->record.attempt && !job->record.provisioning.serial && !job->spec->flavors.len &&
           !backfill_is_saving_for(core, job);
}

void line_park(struct core *core, struct head *head, struct job *job)
{
    if (head->parked.len < MOST_PARKED_KINDS && is_ordinary(core, job))
        keep(core, &head->parked, job);
}

const struct job *line_parked_twin(const struct core *core, const struct head *head, const struct job *job)
{
    VEC_EACH(struct job, twin, &head->parked)
        if (twin->spec->slices == job->spec->slices && twin->record.priority == job->record.priority &&
            twin->spec->max_run_ms == job->spec->max_run_ms && job_grace_ms(twin) == job_grace_ms(job) &&
            str_eq(twin->request.demand_key, job->request.demand_key))
            return is_ordinary(core, job) ? twin : NULL;
    return NULL;
}
