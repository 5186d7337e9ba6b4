/* The flavors that a job may use, and which of them can provide new slices for it. */
#pragma once

#include "core/workload/job.h"

/* Its queue's accounts for them, in the order to try them. */
struct vec flavors_accounts(struct workloads *workloads, const struct job *job);

/* The flavor of that name if it can provision the job's shape, else NULL. */
const struct tpu_flavor *flavor_if_provisions(struct workloads *workloads, const struct job *job,
                                              const char *name);

/* Why a flavor that is meant to provision cannot, or NULL. */
const char *flavor_impediment(const struct cache *cache, const struct tpu_flavor *flavor);

bool flavor_offers_shape(struct step *step, const struct tpu_flavor *flavor, const struct job *job);
