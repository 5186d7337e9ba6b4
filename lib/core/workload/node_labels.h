/* Makes the labels of hosts show what the stored records say: each unit's state, and its holder's claim. */
#pragma once

#include "core/workload/job.h"

/* Digests of a set of labels, under the unit's present summary. */
struct unit_labels {
    uint64_t carried; /* that all its hosts were last found to carry, or 0 */
    uint64_t lacked;  /* that some were found to lack, or 0 */
};

/* For a parent and its sub-slices. */
void node_labels_converge(struct workloads *workloads, struct unit *parent);

/* Takes ours off the hosts that the node selector leaves out. */
void node_labels_remove_unselected(struct fleet *fleet);

/* These two hold only once every unit that is due has been converged. Whether each of the job's slices is
 * ready and carries its current claim, and whether a host that has yet to be relabelled carries a claim that
 * starts with `prefix`. */
bool node_labels_are_ready(struct fleet *fleet, const struct job *job);
bool node_labels_have_stale_claim(const struct fleet *fleet, const char *prefix);

/* In place of node_labels_converge(): until the next step nothing is taken to be right with them. */
void node_labels_postpone(struct step *step, struct unit *parent);
