#include "core/workload/unplaced.h"

#include "core/workload/flavors.h"
#include "core/workload/record.h"
#include "core/workload/restart.h"
#include "util/str.h"

#define MEMORY_MS HOUR_MS
#define UNFORMED_MEMORY_MS (10 * MINUTE_MS) /* one bad cube keeps it off many good ones */
enum { MOST_SLICES = 1024, LONGEST_MESSAGE = 500 };

bool unplaced_lacks_workers(const struct job *job, const struct unit *unit)
{
    size_t own_pods = 0;
    VEC_EACH(struct worker, occupant, &unit->parent->summary.occupants)
        own_pods += job_owning(&occupant->entry) == job;
    return own_pods < unit->hosts.len;
}

/* A companion before a worker, since no choice of slices helps it. */
static const struct pod *refused_pod(const struct job *job)
{
    const struct pod *refused = NULL;
    VEC_EACH(struct worker, worker, &job->entry.owned->workers)
        if (worker->entry.member.attempt == job->record->attempt && !worker->pod->node &&
            worker->pod->obstacle && (!refused || refused->wants_chips))
            refused = worker->pod;
    return refused;
}

void unplaced_note(struct fleet *fleet, struct job *job)
{
    struct unplaced *unplaced = &record_edit(job)->unplaced;
    const struct pod *pod = refused_pod(job);
    if (!pod)
        return;
    text_list names = pod->wants_chips ? unplaced->slices : (text_list){0};
    bool is_foreseen = pod->wants_chips;
    LIST_EACH(struct holding, holding, job->record->slices) {
        const struct unit *unit = fleet_unit(fleet, holding->name);
        if (!pod->wants_chips || !unplaced_lacks_workers(job, unit) || !restart_can_keep(fleet, job, unit))
            continue;
        is_foreseen = false;
        if (str_index(holding->name, names.at, names.len) < 0 && names.len < MOST_SLICES)
            *(const char **)LIST_GROW(fleet->step->scratch, names) = holding->name;
    }
    if (is_foreseen)
        return;
    unplaced->slices = names;
    unplaced->is_unformed = false;
    unplaced->since_ms = fleet->step->now_ms;
    unplaced->message = step_printf(
        fleet->step, "the scheduler refused %s: %s",
        pod->wants_chips ? "its workers"
                         : step_printf(fleet->step, "its companion %s", str_or(pod->replicated_job, "")),
        str_tidy(fleet->step->scratch, pod->obstacle, LONGEST_MESSAGE));
    unplaced->may_not_evict |= unplaced->has_evicted || !pod->wants_chips;
}

const char *unplaced_note_unformed(struct step *step, struct job *job, const struct vec *units,
                                   const char *why)
{
    struct unplaced *unplaced = &record_edit(job)->unplaced;
    VEC_EACH(struct unit, unit, units)
        if (str_index(unit->name, unplaced->slices.at, unplaced->slices.len) < 0 &&
            unplaced->slices.len < MOST_SLICES)
            *(const char **)LIST_GROW(step->scratch, unplaced->slices) = unit->name;
    unplaced->since_ms = step->now_ms;
    unplaced->is_unformed = true;
    unplaced->may_not_evict |= unplaced->has_evicted;
    unplaced->message =
        step_printf(step, "no slice was formed from %s%s: %s", ((struct unit *)units->at[0])->name,
                    units->len > 1 ? step_printf(step, " and %zu more", units->len - 1) : "", why);
    return unplaced->message;
}

bool unplaced_avoids(const struct job *job, const struct unit *unit)
{
    const struct unplaced *unplaced = &job->record->unplaced;
    return unplaced->slices.len && unit->summary.born_ms <= unplaced->since_ms &&
           str_index(unit->name, unplaced->slices.at, unplaced->slices.len) >= 0;
}

bool unplaced_has_alternative(struct workloads *workloads, const struct job *job)
{
    if (!job->queue || !job->record->unplaced.slices.len)
        return false;
    struct vec accounts = flavors_accounts(workloads, job);
    VEC_EACH(struct group, group, &job_demand(workloads->fleet, job)->groups) {
        struct slice_builder others = {workloads->step, .size = group->slice_size};
        VEC_EACH(struct unit, unit, &group->units)
            if (!unplaced_avoids(job, unit))
                slice_builder_add(&others, unit);
        VEC_EACH(struct account, account, &accounts)
            if (others.slices >= job_size(job) && str_eq(account->flavor, group->flavor) &&
                job->record->chips <= quota_ceiling(account))
                return true;
    }
    return false;
}

void unplaced_review(struct step *step, struct job *job)
{
    struct unplaced *unplaced = &record_edit(job)->unplaced;
    if (!unplaced->message)
        return;
    if (job->record->generation != job->spec->object.generation ||
        (unplaced->is_unformed && !record_is_open(job->record) &&
         due_or_requeue(step, unplaced->since_ms + UNFORMED_MEMORY_MS)))
        *unplaced = (struct unplaced){0};
    else if (unplaced->slices.len && due_or_requeue(step, unplaced->since_ms + MEMORY_MS))
        unplaced->slices.len = 0;
}

const char *unplaced_explain(struct step *step, const struct job *job)
{
    const struct unplaced *unplaced = &job->record->unplaced;
    if (!unplaced->message)
        return "";
    if (!unplaced->may_not_evict)
        return step_printf(step, "; %s", unplaced->message);
    return step_printf(step, "; it preempts nobody until %s, since %s",
                       unplaced->is_unformed
                           ? time_text(whole_seconds(unplaced->since_ms + UNFORMED_MEMORY_MS)).text
                           : "it has run or is edited",
                       unplaced->message);
}
