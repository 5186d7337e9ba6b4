/* Selectors, tolerations and requests, as the scheduler reads them. */
#pragma once

#include "core/types/objects.h"

const char *label_value(label_list labels, const char *key);

/* `value` is NULL if the label is absent. */
bool requirement_holds(const struct requirement *requirement, const char *value);
bool requirements_hold(requirement_list requirements, label_list labels);

/* For keys that users choose, which may be the hostname's. */
const char *node_label(const struct node *node, const char *key);
bool node_has_labels(const struct node *node, label_list wanted);
bool node_is_selected(const struct node *node, requirement_list selector);

/* Whether the taint reports a node's health, and so says nothing of who may use the node. */
bool taint_is_health(const struct taint *taint);

/* The keys of GKE's taints for that capacity, which all workers on it tolerate; ends with NULL. */
const char *const *capacity_taints(enum capacity capacity);

/* Whether its chips are no resource of the node, so that no worker could request them. */
bool node_uses_dra(const struct node *node);
#define USES_DRA "gets its chips through DRA, which Slicegate does not schedule"

#define NO_SLICE_API "is a cube, but the cluster serves no Slices, or the controller may not list them"

/* A template as it would run on some slice. */
struct candidate_pod {
    const struct template *template;
    enum capacity capacity;
    const struct tpu_flavor *flavor;
    const char *topology; /* that the hosts of cubes would be labelled with */
};

/* The custom compute class that its flavor or its template selects, or NULL. */
const char *candidate_compute_class(const struct candidate_pod *candidate);

bool candidate_tolerates(const struct candidate_pod *candidate, const struct taint *taint);

/* What keeps the workers off a host: "spec.template's nodeSelector", and the key or resource in question. */
struct mismatch {
    const char *what, *detail;
    const char *value;  /* that a selector wants */
    int64_t has, wants; /* of a resource, in thousandths */
};

/* `what` is NULL if they fit. */
struct mismatch candidate_mismatch(const struct candidate_pod *candidate, const struct node *node);

/* Whether a label with that key is set by a controller, or steers one, and so says nothing of whose work it
 * is. */
bool label_is_generated(const char *key);
