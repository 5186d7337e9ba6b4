/* Reads a slice's shape, flavor and health off its hosts. */
#pragma once

#include "core/fleet/match.h"
#include "core/model.h"

struct shape survey_shape(struct arena *arena, const struct node *node);

struct host_labels survey_labels(const struct node *node);

/* Replaces slice->survey. */
void survey_slice(struct core *core, struct slice *slice);
void survey_fini(struct survey *survey);

/* The template as it would run on that slice. */
struct suitor survey_suitor(const struct slice *slice, const struct template *template);

/* Whether the host's state label was set by someone else, and so must be left alone. */
bool survey_state_is_foreign(const struct node *node);

/* Whether the pin label and taint on this host, if any, are ours to change. */
bool survey_pin_is_ours(const struct node *node);
