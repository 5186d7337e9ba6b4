/* Who may be evicted for a job, by Kueue's rules, and who is. */
#pragma once

#include "core/scheduler/plan.h"

/* Whether the job is entitled to look for victims in that flavor at all. */
bool preempt_is_allowed(struct step *step, const struct job *job, const struct account *account);

/* Without a group it looks only for quota, among jobs that are provisioning and so lose no work.
 * A plan without victims means that none would do, or not before its obstacle's protected_until_ms. */
struct plan preempt_search(struct scheduler *scheduler, struct job *job, struct account *account,
                           struct group *group);

/* During the pass, for a holder that is not idle: if it is leaving or has outstayed, searches will find it.
 */
void preempt_note_leaving(struct scheduler *scheduler, struct job *job);

/* False if its record alone tells that the job has no host of that group. */
bool preempt_may_hold_any(const struct fleet *fleet, const struct job *job, const struct group *group);
