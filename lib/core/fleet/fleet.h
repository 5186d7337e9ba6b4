/* Groups hosts into slices, and keeps what is known of each up to date. */
#pragma once

#include "core/model.h"

/* `old` is the previous version, or NULL for a new one. */
void fleet_host_changed(struct core *core, struct host *host, const struct node *old);
void fleet_host_gone(struct core *core, struct host *host);
void fleet_pod_changed(struct core *core, struct worker *worker, const struct pod *old);
void fleet_survey_anew(struct core *core);

/* Made without hosts if there is none of that name. */
struct slice *fleet_slice(struct core *core, const char *name) NEVER_NULL;

/* Begins a step: surveys the slices that have changed. */
void fleet_refresh(struct core *core);

/* Forgets slices that nothing refers to any more. */
void fleet_tidy(struct core *core);
void fleet_fini(struct core *core);

/* "v5e 4x4" */
const char *fleet_shape_text(struct core *core, const struct shape *shape);
