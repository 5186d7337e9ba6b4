/* Asks the API server, by dry runs, whether it would take a job's JobSet and pods. */
#pragma once

#include "core/model.h"

/* What the server has against this generation of the spec, if anything. */
struct problem check_verdict(struct core *core, struct job *job);

/* For a job that waits: a check is due if there is no verdict, or a refusal that may have been lifted. */
void check_waiting(struct core *core, struct job *job);

/* Runs it. That is left to the phase that writes statuses, so that older jobs are told their verdict before
 * newer ones are checked. */
void check_converge(struct core *core, struct job *job);

/* Whether it passed a moment ago. If not, it is run now. */
bool check_is_fresh(struct core *core, struct job *job);

/* Whether this generation has passed at any time. If not, its pods are tried now. */
bool check_has_passed(struct core *core, struct job *job);

/* For an attempt that has only `pods` of its pods: why the rest are refused, once that is certain. */
const char *check_probe(struct core *core, struct job *job, int64_t pods);

/* The outcomes of a dry run, and of a refused creation. */
void check_answered(struct job *job, enum kind kind, int64_t generation, bool passed,
                    const struct outcome *outcome);
void check_refused(struct job *job, int64_t generation, const struct outcome *outcome);
