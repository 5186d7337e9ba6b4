/* Replies that are read as they arrive, such as watches and logs. */
#pragma once

#include "kube/client.h"

typedef void kube_data_fn(void *user, const char *bytes, size_t count);

/* Like kube_send(), but the body of a 200 goes to `data` as it arrives, starting with a call that may bring
 * nothing, and the timeout counts from the last byte. A NUL follows the bytes of each call. */
struct kube_call *kube_stream(struct kube_client *client, const struct kube_request *request,
                              kube_data_fn *data, kube_reply_fn *reply, void *user) NEVER_NULL;

struct ev_loop *kube_client_loop(const struct kube_client *client);
