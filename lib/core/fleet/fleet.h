/* Groups hosts into slices, and keeps what is known of each up to date. */
#pragma once

#include "core/model.h"

/* `old` is the previous version, or NULL for a new one. */
void fleet_host_changed(struct core *core, struct host *host, const struct node *old);
void fleet_host_gone(struct core *core, struct host *host);
void fleet_pod_changed(struct core *core, struct worker *worker, const struct pod *old);
void fleet_pod_changed_hands(struct core *core, const struct worker *worker);

/* Its TpuSlice is now `entry`, which may be NULL. */
void fleet_published_changed(struct core *core, const char *name, struct entry *entry, bool is_respecified);

void fleet_survey_anew(struct core *core);

/* Steps look only at active slices. Each of these makes one so, until it has been left alone for a step. */
void fleet_activate(struct core *core, struct slice *slice);
void fleet_show_anew(struct core *core, struct slice *slice);
void fleet_spoil_survey(struct core *core, struct slice *slice);

/* Made without hosts if there is none of that name. */
struct slice *fleet_slice(struct core *core, const char *name) NEVER_NULL;

/* NULL if there is no such host, or the node selector leaves it out. */
struct slice *fleet_slice_of(const struct core *core, const char *node_name);

/* Begins a step: surveys the slices that have changed. */
void fleet_refresh(struct core *core);

/* Forgets slices that nothing refers to any more. */
void fleet_tidy(struct core *core);
void fleet_fini(struct core *core);

/* "v5e 4x4" */
const char *fleet_shape_text(struct core *core, const struct shape *shape);

/* By name. */
vec_order_fn fleet_slice_order;
