/* Applies exit codes to a job's rules: spec.restart, and for a gang the policies of its source. */
#pragma once

#include "core/drivers/drivers.h"
#include "core/types/source.h"

bool failure_rules_match(const struct fatal_codes *codes, const struct failure *failure);

/* As in struct ending. `failure` is NULL if no container has failed. */
int64_t failure_rules_tries(const struct driver_job *job, const struct pod *pod,
                            const struct failure *failure);

/* A pod of a Job whose containers have been restarted as often as its backoffLimit allows, or NULL. */
const struct pod *failure_rules_past_limit(struct step *step, const struct driver_job *job);
