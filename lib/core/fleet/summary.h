/* Reads a unit's shape, flavor and health off its hosts. */
#pragma once

#include "core/fleet/fleet.h"
#include "core/types/match.h"

struct shape summary_shape(struct arena *arena, const struct node *node);
struct host_labels summary_labels(const struct node *node);
enum partition_state summary_partition_state(const char *label); /* accepts NULL */

/* The Slice that all its hosts are labelled with, or NULL. It has at least one. */
const char *summary_gke_slice(const struct unit *unit);

/* Replaces unit->summary. */
void summarise_unit(struct fleet *fleet, struct unit *unit);
void summary_fini(struct unit_summary *summary);

/* Whether it selects only by labels that the hosts of a uniform unit share. */
bool summary_tells_all(const struct template *template);

/* The template as it would run on that unit. */
struct candidate_pod candidate_on(const struct unit *unit, const struct template *template);
