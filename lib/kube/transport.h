/* libcurl's multi interface on a libev loop. libcurl's callbacks only take notes; ours run afterwards. */
#pragma once

#include <curl/curl.h>
#include <ev.h>
#include <stdbool.h>

#include "util/buf.h"

struct kube_transport;
struct kube_pool;

/* One HTTP exchange. Its owner fills in the first group, zeroes the rest, and keeps it in place until
 * kube_transfer_stop(), which either callback may call. */
struct kube_transfer {
    CURL *easy; /* taken over, like the two lists that it points to */
    struct curl_slist *headers, *connect_to;
    void *user;

    /* Optional. Gets the body of a 200 as it arrives; the first call, after the headers, may bring nothing.
     */
    void (*received)(void *user, const char *bytes, size_t count);
    void (*finished)(void *user);

    int code;          /* 0 until the headers are in */
    int sends;         /* libcurl sends again by itself if a reused connection closes without a reply */
    const char *error; /* NULL unless it finished without a complete reply */
    struct buf body;   /* what `received` has not been given */

    struct kube_pool *pool;
    bool queued, announced, done;
    char error_text[CURL_ERROR_SIZE];
};

/* The caller owns the result, and stops every transfer before freeing it. */
struct kube_transport *kube_transport_new(struct ev_loop *loop) NEVER_NULL;
void kube_transport_free(struct kube_transport *transport);

void kube_transfer_start(struct kube_transport *transport, struct kube_transfer *transfer);

/* Releases what it holds and zeroes it. Accepts a zeroed one. */
void kube_transfer_stop(struct kube_transfer *transfer);

/* When one connection has gone silent its idle neighbours probably have too, and each would cost another
 * timeout. This keeps later transfers off all connections that are as old as this transfer's. */
void kube_transfer_distrust_connections(const struct kube_transfer *transfer);
