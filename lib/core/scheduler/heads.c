#include "core/scheduler/heads.h"

#include "core/scheduler/backfill.h"

enum { MOST_INADMISSIBLE_KINDS = 32 };

static struct head *classic_winner(const struct vec *queues, const struct quota_node *root)
{
    struct head *best = NULL;
    VEC_EACH(struct quota_node, queue, queues) {
        struct head *head = queue->pending->head;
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
struct head *heads_winner(struct ledger *ledger, const struct vec *queues, struct quota_node *root)
{
    size_t cycle = SIZE_MAX;
    bool cycle_has_nominal = false;
    VEC_EACH(struct quota_node, queue, queues) {
        const struct head *head = queue->pending->head;
        if (queue->root != root || !head->job || head->next > cycle)
            continue;
        cycle_has_nominal = (cycle_has_nominal && head->next == cycle) || head->plan.level == 0;
        cycle = head->next;
    }
    VEC_EACH(struct quota_node, queue, queues) {
        struct head *head = queue->pending->head;
        head->competes = queue->root == root && head->job &&
                         (ledger->step->options.fair_sharing || head->next == cycle ||
                          (cycle_has_nominal && head->plan.level == 0));
    }
    return ledger->step->options.fair_sharing ? fair_winner(ledger, root) : classic_winner(queues, root);
}

struct quota_node *heads_most_urgent_tree(const struct vec *queues)
{
    struct quota_node *most_urgent = NULL;
    VEC_EACH(struct quota_node, queue, queues)
        if (queue->pending->head->job &&
            (!most_urgent || job_rank(queue->pending->head->job, most_urgent->pending->head->job) < 0))
            most_urgent = queue;
    return most_urgent ? most_urgent->root : NULL;
}

/* Whether nothing in its past, and no backfill reservation, sets it apart. */
static bool is_ordinary(const struct scheduler *scheduler, const struct job *job)
{
    return !job->record->attempt && !job->record->provisioning.serial && !job->request.flavors.len &&
           !backfill_of(scheduler, job);
}

void head_note_inadmissible(struct scheduler *scheduler, struct head *head, struct job *job)
{
    if (head->inadmissible.len < MOST_INADMISSIBLE_KINDS && is_ordinary(scheduler, job))
        step_push(scheduler->step, &head->inadmissible, job);
}

const struct job *head_inadmissible_twin(const struct scheduler *scheduler, const struct head *head,
                                         const struct job *job)
{
    VEC_EACH(struct job, twin, &head->inadmissible)
        if (job_size(twin) == job_size(job) && twin->record->priority == job->record->priority &&
            twin->request.max_run_ms == job->request.max_run_ms &&
            twin->request.grace_ms == job->request.grace_ms &&
            twin->acceptance.demand == job->acceptance.demand &&
            twin->request.template->cpu_milli == job->request.template->cpu_milli &&
            twin->request.template->memory_milli == job->request.template->memory_milli)
            return is_ordinary(scheduler, job) ? twin : NULL;
    return NULL;
}
