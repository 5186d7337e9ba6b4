#include "core/drivers/failure_rules.h"

#include "core/drivers/gang.h"
#include "util/str.h"

bool failure_rules_match(const struct fatal_codes *codes, const struct failure *failure)
{
    if (!codes->values.len || (codes->container && !str_eq(codes->container, failure->container)))
        return false;
    bool listed = false;
    LIST_EACH(int64_t, value, codes->values)
        listed |= *value == failure->exit_code;
    return listed != codes->not_in;
}

int64_t failure_rules_tries(const struct driver_job *job, const struct pod *pod,
                            const struct failure *failure)
{
    const struct role *role = source_role(gang_source_of(job), pod->replicated_job);
    if (!role)
        return 0;
    LIST_EACH(struct failure_rule, rule, role->rules)
        if (failure && failure_rules_match(&rule->codes, failure))
            return rule->tries;
    return role->tries;
}

const struct pod *failure_rules_past_limit(struct step *step, const struct driver_job *job)
{
    const struct source *source = gang_source_of(job);
    const struct pod *found = NULL;
    struct map sums = {0};
    VEC_EACH(struct worker, worker, &job->owned->workers) {
        const struct pod *pod = worker->pod;
        const struct role *role = pod->last_restart ? source_role(source, pod->replicated_job) : NULL;
        const char *owner = str_or(pod->ownership.owner_uid, "");
        if (found || !role || !role->restart_limit || worker->entry.member.attempt != job->record->attempt)
            continue;
        int64_t *sum = map_get(&sums, owner);
        if (!sum) {
            sum = arena_alloc(step->scratch, 1, sizeof *sum);
            map_put(&sums, owner, sum);
        }
        *sum += pod->restarts;
        found = *sum >= role->restart_limit ? pod : NULL;
    }
    map_fini(&sums);
    return found;
}
