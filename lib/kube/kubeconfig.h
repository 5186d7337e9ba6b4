/* The kubeconfig format: merging files and picking a context. It opens no file and runs nothing. */
#pragma once

#include "kube/settings.h"

struct kubeconfig;

/* The caller owns the result. */
struct kubeconfig *kubeconfig_new(void) NEVER_NULL;
void kubeconfig_free(struct kubeconfig *merged);

/* Adds the text of the file at `path`; earlier files win. Returns NULL, or a message that the caller frees.
 */
char *kubeconfig_add(struct kubeconfig *merged, const char *path, const char *text, size_t length);

/* Fills in a new `config` from a context, or from the current one if that is NULL. Files that it names are
 * left unread. Returns NULL, or a message that the caller frees. */
char *kubeconfig_select(const struct kubeconfig *merged, const char *context, struct kube_config *config);
