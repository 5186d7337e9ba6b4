/* Slices that do not exist yet: when a job asks for them, what it keeps meanwhile, and when it gives up. */
#pragma once

#include "core/admission/plan.h"

/* The flavor of that name if it can provision the job's shape, else NULL. */
const struct tpu_flavor *provision_flavor(struct core *core, const struct job *job, const char *name);

/* Why a flavor that is meant to provision cannot, or NULL. */
const char *provision_impediment(const struct core *core, const struct tpu_flavor *flavor);

/* Whether the job has tried that flavor in vain, and it is too soon to try again. */
bool provision_is_passed_over(const struct job *job, const char *flavor);

/* Asks for what the plan lacks, unless the job has asked already, and reserves the plan's slices. */
void provision_reserve(struct core *core, struct job *job, const struct plan *plan);

/* Once a step: lets go of slices that have gone bad, and gives up on a failure, a timeout or an eviction. */
void provision_review(struct core *core, struct job *job);

/* In time it may ask again the flavors that failed it. */
void provision_forgive(struct core *core, struct job *job);

/* Whether the slice came for another job, or the provider has yet to confirm that it came for this one. */
bool provision_withholds(struct core *core, const struct job *job, const struct slice *slice);
bool provision_has_confirmed(struct core *core, const struct job *job, const struct plan *plan);

/* Whether the slice came after the job asked, and so lasts as long as the provider would grant. */
bool provision_came_for(const struct job *job, const struct slice *slice);

/* Just before the job claims: notes the requests that its slices depend on, and forgets the rest. */
void provision_note_claim(struct core *core, struct job *job, const struct plan *plan);

const char *provision_explain(struct core *core, const struct job *job);

bool provision_offers_shape(struct core *core, const struct tpu_flavor *flavor, const struct job *job);
