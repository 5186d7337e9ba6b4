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

static void count_pending(struct job *job, struct branch *queue)
{
    if (queue == job->pending_in)
        return;
    for (struct branch *branch = job->pending_in; branch; branch = branch->parent)
        branch->pending_jobs--;
    for (struct branch *branch = queue; branch; branch = branch->parent)
        branch->pending_jobs++;
    job->pending_in = queue;
}

static void count_waiting(struct core *core, struct job *job, bool waits)
{
    core->waiting_jobs = core->waiting_jobs + waits - job->counts_as_waiting;
    job->counts_as_waiting = waits;
    count_pending(job, waits && !job->spec->suspend ? job->queue : NULL);
}

/* A job that comes or goes gives no other job hope, unless slices may be saved up for it. */
static void note_new_terms(struct core *core, const struct ticket *old, const struct ticket *new)
{
    bool stays_barren =
        core->barren_epoch == core->epoch && !old->overdue && !new->overdue && (new->attended || !new->job);
    core->epoch++;
    core->barren_epoch += stays_barren;
}

static void count_attended(const struct ticket *old, const struct ticket *new)
{
    if (old->queue)
        old->queue->attended_jobs -= old->attended;
    if (new->queue)
        new->queue->attended_jobs += new->attended;
}

static void replace_ticket(struct core *core, struct job *job, struct ticket new)
{
    struct ticket *old = &job->ticket;
    bool same_place = old->queue == new.queue && rank_order(&old->rank, &new.rank) == 0;
    bool same_terms = same_place && old->demand == new.demand && old->slices == new.slices &&
                      old->stay_ms == new.stay_ms && old->overdue == new.overdue;
    if (same_terms && old->attended == new.attended)
        return;
    if (!same_terms)
        note_new_terms(core, old, &new);
    core->overdue_jobs = core->overdue_jobs + new.overdue - old->overdue;
    count_attended(old, &new);
    if (same_place) {
        *tickets_find(&new.queue->line, old) = *tickets_find(&core->line, old) = new;
    } else if (old->job) {
        tickets_remove(&old->queue->line, old);
        tickets_remove(&core->line, old);
    }
    if (!same_place && new.job) {
        tickets_add(&new.queue->line, &new);
        tickets_add(&core->line, &new);
    }
    *old = new;
}

bool line_is_special(const struct job *job)
{
    return job->record.reservation.flavor || job->brood.workers.len || job->brood.orders.len;
}

static struct ticket ticket_of(struct core *core, struct job *job)
{
    const struct tpu_queue *queue = job->queue->spec;
    bool is_special = line_is_special(job);
    if (is_special)
        core_stay_awake(core);
    return (struct ticket){
        .job = job,
        .queue = job->queue,
        .demand = job->request.demand,
        .rank = job_rank_of(job),
        .slices = job->spec->slices,
        .stay_ms = backfill_stay_ms(job),
        .overdue = queue->strategy == STRATEGY_BACKFILL &&
                   core_due(core, job->record.since_ms + queue->reserve_after_ms),
        .attended = job->attended || is_special,
    };
}

void line_join(struct core *core, struct job *job)
{
    bool waits = line_is_waiting(job);
    count_waiting(core, job, waits);
    if (waits) {
        job->obstacle.wait = line_obstacle(core, job);
        /* The watch of namespaces has yet to deliver it. */
        job->deferred = !job->namespace;
    }
    bool stands = waits && job->obstacle.wait == WAIT_NONE;
    /* A status that is written anyway might as well be up to date. */
    const struct record *latest = record_latest(job);
    job->attended |=
        stands && latest->phase != PHASE_NONE && !layout_equal(&record_layout, &job->record, latest);
    replace_ticket(core, job, stands ? ticket_of(core, job) : (struct ticket){0});
}

void line_leave(struct core *core, struct job *job)
{
    count_waiting(core, job, false);
    replace_ticket(core, job, (struct ticket){0});
}

void line_dismiss(struct core *core, struct job *job)
{
    job->attended = false;
    struct ticket ticket = job->ticket;
    ticket.attended = false;
    replace_ticket(core, job, ticket);
}

void line_settle(struct core *core)
{
    if (!core->line.holes && core->line.sorted == core->line.len)
        return;
    tickets_settle(&core->line);
    VEC_EACH(struct branch, branch, &core->branches)
        tickets_settle(&branch->line);
}

int64_t line_position(const struct job *job)
{
    return tickets_find(&job->queue->line, &job->ticket) - job->queue->line.at + 1;
}

void line_dissolve(struct core *core)
{
    if (!core->trees)
        return;
    MAP_EACH(struct job, job, JOBS(core)) {
        job->ticket = (struct ticket){0};
        job->pending_in = NULL;
    }
    VEC_EACH(struct branch, branch, &core->branches)
        tickets_fini(&branch->line);
    tickets_fini(&core->line);
    core->overdue_jobs = 0;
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
