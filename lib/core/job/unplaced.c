#include "core/job/unplaced.h"

#include "core/admission/plan.h"
#include "core/fleet/fleet.h"
#include "core/job/restart.h"

#define MEMORY_MS HOUR_MS
enum { MOST_SLICES = 1024, LONGEST_MESSAGE = 500 };

bool unplaced_lacks_workers(const struct job *job, const struct slice *slice)
{
    size_t own_pods = 0;
    VEC_EACH(struct worker, occupant, &slice->whole->survey.occupants)
        own_pods += occupant->entry.member.job == job;
    return own_pods < slice->hosts.len;
}

/* A companion before a worker, since no choice of slices helps it. */
static const struct pod *refused_pod(const struct job *job)
{
    const struct pod *refused = NULL;
    VEC_EACH(struct worker, worker, &job->brood.workers)
        if (worker->entry.member.attempt == job->record.attempt && !worker->pod->node &&
            worker->pod->obstacle && (!refused || refused->wants_chips))
            refused = worker->pod;
    return refused;
}

void unplaced_note(struct core *core, struct job *job)
{
    struct unplaced *unplaced = &job->record.unplaced;
    const struct pod *pod = refused_pod(job);
    if (!pod)
        return;
    text_list slices = pod->wants_chips ? unplaced->slices : (text_list){0};
    bool is_foreseen = pod->wants_chips;
    LIST_EACH(struct holding, holding, job->record.slices) {
        const struct slice *slice = fleet_slice(core, holding->name);
        if (!pod->wants_chips || !unplaced_lacks_workers(job, slice) || !restart_can_keep(core, job, slice))
            continue;
        is_foreseen = false;
        if (str_index(holding->name, slices.at, slices.len) < 0 && slices.len < MOST_SLICES)
            *(const char **)LIST_GROW(core->scratch, slices) = holding->name;
    }
    if (is_foreseen)
        return;
    unplaced->slices = slices;
    unplaced->since_ms = core->now_ms;
    unplaced->message =
        say(core, "the scheduler refused %s: %s",
            pod->wants_chips ? "its workers" : say(core, "its companion %s", str_or(pod->replicated_job, "")),
            str_tidy(core->scratch, pod->obstacle, LONGEST_MESSAGE));
    unplaced->may_not_evict |= unplaced->has_evicted || !pod->wants_chips;
}

bool unplaced_avoids(const struct job *job, const struct slice *slice)
{
    const struct unplaced *unplaced = &job->record.unplaced;
    return unplaced->slices.len && slice->survey.born_ms <= unplaced->since_ms &&
           str_index(slice->name, unplaced->slices.at, unplaced->slices.len) >= 0;
}

bool unplaced_has_alternative(struct core *core, const struct job *job)
{
    if (!job->queue || !job->record.unplaced.slices.len)
        return false;
    struct vec accounts = plan_accounts(core, job);
    VEC_EACH(struct group, group, &demand_of(core, job)->groups) {
        int64_t others = 0;
        VEC_EACH(struct slice, slice, &group->slices)
            others += !unplaced_avoids(job, slice);
        VEC_EACH(struct account, account, &accounts)
            if (others >= job->spec->slices && str_eq(account->flavor, group->flavor) &&
                job->record.chips <= quota_ceiling(account))
                return true;
    }
    return false;
}

void unplaced_review(struct core *core, struct job *job)
{
    struct unplaced *unplaced = &job->record.unplaced;
    if (!unplaced->message)
        return;
    if (job->record.generation != job->spec->object.generation)
        *unplaced = (struct unplaced){0};
    else if (unplaced->slices.len && core_due(core, unplaced->since_ms + MEMORY_MS))
        unplaced->slices.len = 0;
}

const char *unplaced_explain(struct core *core, const struct job *job)
{
    const struct unplaced *unplaced = &job->record.unplaced;
    if (!unplaced->message)
        return "";
    return say(core, "; %s%s",
               unplaced->may_not_evict ? "it preempts nobody until it has run or is edited, since " : "",
               unplaced->message);
}
