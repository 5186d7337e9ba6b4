/* Leader election on a coordination.k8s.io Lease, compatible with client-go's. */
#pragma once

#include "kube/client.h"

struct kube_lease;

/* Strings are copied. Callbacks may be NULL. */
struct kube_lease_options {
    const char *namespace, *name;
    const char *identity; /* unique to this process */

    /* Optional. A holder whose identity starts so is known to be dead, and is replaced at once. */
    const char *predecessor_prefix;

    int64_t duration_ms; /* 0: 15 s. The other periods scale with it. */
    void *user;

    void (*acquired)(void *user);

    /* Renewal was too late, or another took the Lease. It stands as a candidate again unless it is freed. */
    void (*lost)(void *user);

    /* A request failed and will be tried again; the consumer does the logging. */
    void (*failed)(void *user, const struct kube_response *why);
};

/* The caller owns the result, and frees it before the client. */
struct kube_lease *kube_lease_new(struct kube_client *client,
                                  const struct kube_lease_options *options) NEVER_NULL;

/* Reads the clock, so it is right even if the loop was held up. Ask before every write. */
bool kube_lease_held(const struct kube_lease *lease);

/* Leaves the election for good, and hands the Lease back if it is ours. `done` runs once, later, whether
 * or not that worked; no other callback runs again. */
void kube_lease_release(struct kube_lease *lease, void (*done)(void *user));

void kube_lease_free(struct kube_lease *lease); /* sends nothing; accepts NULL */
