/* One run of an exec credential plugin: no shell, no terminal, a deadline and a cap on its output. */
#pragma once

#include <ev.h>

#include "kube/settings.h"

struct kube_plugin;

/* Either `error` is NULL and `reply` is what it printed (NULL unless JSON), or `error` says why it failed.
 * Both are borrowed. */
typedef void kube_plugin_fn(void *user, const cJSON *reply, const char *error);

/* `done` runs once, later. The result frees itself before that; until then kube_plugin_cancel() does. */
struct kube_plugin *kube_plugin_run(struct ev_loop *loop, const struct kube_config *config,
                                    int64_t timeout_ms, kube_plugin_fn *done, void *user) NEVER_NULL;

/* Kills it and its children. Accepts NULL. */
void kube_plugin_cancel(struct kube_plugin *plugin);
