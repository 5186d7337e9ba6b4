/* Where the cluster is and who we are to it: a kubeconfig as kubectl reads it, or a pod's service account. */
#pragma once

#include <stdbool.h>

struct kube_config;

/* Takes the first of: `path`, the files in $KUBECONFIG, the pod's service account, ~/.kube/config.
 * `path` and `context` may be NULL. The caller owns the result; on failure it is NULL, and the caller
 * frees the message in `*error`. */
struct kube_config *kube_config_load(const char *path, const char *context, char **error);

/* The service account whose token, ca.crt and namespace are in `folder`. Fails as kube_config_load() does. */
struct kube_config *kube_config_load_in_cluster(const char *folder, char **error);

void kube_config_free(struct kube_config *config); /* accepts NULL */

/* Strings are borrowed from the config. */
const char *kube_config_server(const struct kube_config *config);
const char *kube_config_context(const struct kube_config *config); /* NULL in a cluster */

/* The pod's own in a cluster, the context's otherwise, else "default". */
const char *kube_config_namespace(const struct kube_config *config);

bool kube_config_in_cluster(const struct kube_config *config);

/* As the kubeconfig's disable-compression does. */
void kube_config_disable_compression(struct kube_config *config);
