/* Keeps a config's credential current, by reading its files again or running its plugin. */
#pragma once

#include "kube/plugin.h"

/* A run of the plugin has ended. `error` is NULL if it gave a credential, and is borrowed. */
typedef void kube_auth_fn(void *user, const char *error);

/* The owner fills in the first four members and zeroes the rest. */
struct kube_auth {
    struct ev_loop *loop;
    struct kube_config *config; /* borrowed */
    kube_auth_fn *refreshed;
    void *user;

    struct kube_plugin *plugin;
    uint64_t generation; /* counts refreshes */
    int64_t reread_ms, rerun_ms;
};

void kube_auth_fini(struct kube_auth *auth);

/* True if `config->credential` can be used now. If not, `refreshed` will run. */
bool kube_auth_ready(struct kube_auth *auth, int64_t now_ms);

/* The server refused the credential of that generation. Many refusals of one cause a single refresh. */
void kube_auth_reject(struct kube_auth *auth, uint64_t generation);
