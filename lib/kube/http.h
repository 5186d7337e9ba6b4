/* Translation between our requests and responses and libcurl's. */
#pragma once

#include "kube/client.h"
#include "kube/transport.h"

/* Fills in the handle and lists of a zeroed transfer, with the config's present credential. The request's
 * body must outlive the transfer. */
void kube_http_prepare(struct kube_transfer *transfer, const struct kube_config *config,
                       const char *user_agent, const struct kube_request *request);

/* What a finished transfer came to. It borrows from `arena` and from `body`, which is its parsed body. */
struct kube_response kube_http_response(struct arena *arena, const struct kube_transfer *transfer,
                                        const cJSON *body);

/* A failure with that code, as a Status object describes it. It borrows from `arena` and `status`. */
struct kube_response kube_http_failure(struct arena *arena, int code, const cJSON *status);
