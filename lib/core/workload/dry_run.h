/* Asks the API server, by dry runs, whether it would take a job's JobSet and pods. */
#pragma once

#include "core/workload/job.h"

/* What the server has against this generation of the spec, if anything. */
struct problem dry_run_verdict(struct step *step, struct job *job);

/* Once in each visit. The jobs of a sweep are alike, so once one has passed, the checks of the others that
 * are pending are postponed. Each still has its own before it starts or evicts anyone, or when its turn
 * comes. Returns whether the job waits for that. */
bool dry_run_postpone(struct workloads *workloads, struct job *job, bool is_pending);
bool dry_run_has_free_turn(struct workloads *workloads);
void dry_run_take_turn(struct workloads *workloads, struct job *job);

/* For a job that waits: a check is due if there is no verdict, or a refusal that may have been lifted. */
void dry_run_for_waiting(struct step *step, struct job *job);

/* Runs it. That is left to the phase that writes statuses, so that older jobs are told their verdict before
 * newer ones are checked. */
void dry_run_converge(struct fleet *fleet, struct job *job);

/* Whether it passed a moment ago. If not, it is run now. */
bool dry_run_is_fresh(struct fleet *fleet, struct job *job);

/* Whether this generation has passed at any time. If not, its pods are tried now. For a claim it is enough
 * that a job like it has passed: its own check then runs while its hosts are labelled. */
bool dry_run_allows_claim(struct workloads *workloads, struct job *job);
bool dry_run_allows_launch(struct fleet *fleet, struct job *job);

/* For an attempt that has only `pods` of its pods: why the rest are refused, once that is certain. */
const char *dry_run_probe(struct drivers *drivers, struct job *job, int64_t pods);

/* Whether the last of those probes was refused. */
bool dry_run_suspects_refusal(const struct job *job);

/* The outcomes of a dry run, and of a refused creation. */
void dry_run_answered(struct job *job, enum kind kind, int64_t generation, bool passed,
                      const struct outcome *outcome);
void dry_run_refused(struct job *job, int64_t generation, const struct outcome *outcome);
