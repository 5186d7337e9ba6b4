/* Slices that do not exist yet: how one job asks for them, what it keeps meanwhile, and when it gives up. */
#pragma once

#include "core/workload/job.h"

/* Reserves these units in that flavor and asks for the rest, unless the job has asked already. */
void provisioning_ask(struct workloads *workloads, struct job *job, const char *flavor_name,
                      const struct vec *units);

/* Once a step, for a job that has asked: lets go of units that have gone bad, and gives up on a failure, a
 * timeout, an eviction, or for lack of quota. */
void provisioning_review(struct workloads *workloads, struct job *job, bool has_quota);

/* In time it may ask again the flavors that failed it. */
void provisioning_retry_flavors(struct step *step, struct job *job);

/* Whether the job has tried that flavor in vain, and it is too soon to try again. */
bool provisioning_is_passed_over(const struct job *job, const char *flavor);

/* Whether the unit came after the job asked, and so lasts as long as the provider would grant. */
static inline bool provisioning_came_for(const struct job *job, const struct unit *unit)
{
    return record_asked_before(job->record, unit->summary.born_ms);
}

/* Whether it came so lately that the provider may have yet to say whose it is. */
bool provisioning_is_fresh_for(struct step *step, const struct job *job, const struct unit *unit);

/* For a job that has asked. */
const struct capacity_driver *provisioning_driver(const struct job *job) NEVER_NULL;
struct capacity_progress provisioning_progress(struct step *step, const struct job *job);

/* The slices that it has neither been granted nor reserved. */
int64_t provisioning_missing(const struct job *job);

/* Just before the job claims these units: notes the requests that they depend on, and forgets the rest. */
void provisioning_note_claim(struct step *step, struct job *job, const struct vec *units);

/* Creates what the stored record asks for, and deletes what it no longer does. */
void provisioning_converge(struct drivers *drivers, struct job *job);
