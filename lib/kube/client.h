/* Requests to the API server, on a libev loop. Loop thread only.
 *
 * No callback in lib/kube runs inside libcurl or inside the call that asked for it, so each may send and
 * cancel requests and free reflectors and leases, its own included. None may free the client. */
#pragma once

#include <ev.h>

#include "kube/config.h"
#include "util/buf.h"
#include "util/json_cut.h"

struct kube_client;
struct kube_call;

/* Takes over `config`. The caller owns the result. */
struct kube_client *kube_client_new(struct ev_loop *loop, struct kube_config *config,
                                    const char *user_agent) NEVER_NULL;

/* Cancels every call without a callback. Free the client's reflectors and leases first. Accepts NULL. */
void kube_client_free(struct kube_client *client);

/* Hears of every request that ends, whoever sent it. `verb` is the method, or WATCH; `code` may be 0. */
typedef void kube_tally_fn(void *user, const char *verb, int code);
void kube_client_tally(struct kube_client *client, kube_tally_fn *tally, void *user);

/* What to accept for only the metadata of an object, or of a list's items. */
#define KUBE_AS(kind) "application/json;as=" kind ";g=meta.k8s.io;v=v1,application/json"
#define KUBE_METADATA KUBE_AS("PartialObjectMetadata")
#define KUBE_METADATA_LIST KUBE_AS("PartialObjectMetadataList")

/* Strings are copied. */
struct kube_request {
    const char *method; /* NULL: GET */
    const char *path;   /* with its query, already escaped */
    const char *body;
    const char *content_type;      /* NULL: JSON */
    const char *accept;            /* NULL: JSON */
    int64_t timeout_ms;            /* for the whole call; 0: 30 s */
    const struct json_cut *unread; /* parts of a successful reply to leave out; static, or NULL */
    bool shares_connection; /* with others of its sort, over HTTP/2: for many streams that bring little */
    bool ignores_body;      /* of a successful reply */
};

/* Borrowed during the callback. */
struct kube_response {
    int code; /* 0: no complete HTTP reply */

    /* The request failed, yet may have taken effect: a timeout or reset after sending, a 5xx, or a refusal
     * of a copy that libcurl sent after the connection died under the first. */
    bool maybe_applied;

    const char *reason;     /* Status.reason, or "" */
    const char *message;    /* Status.message, a proxy's text, or why there was no reply; never NULL */
    int64_t retry_after_ms; /* 0 unless the server asked for a pause */
    const cJSON *body;      /* NULL unless it is JSON */
};

typedef void kube_reply_fn(void *user, const struct kube_response *response);

/* Sends at once: the caller caps how many are in flight, and decides on retries. Only a 401 is handled
 * here, by refreshing the credential and sending once more. Unless the call is cancelled, `reply` runs
 * exactly once. The client owns the result, which is valid until `reply` starts. */
struct kube_call *kube_send(struct kube_client *client, const struct kube_request *request,
                            kube_reply_fn *reply, void *user) NEVER_NULL;

/* The callback will not run, though the server may still act. Accepts NULL. */
void kube_cancel(struct kube_call *call);

/* The same for a call that has got no answer in time. Later calls keep off its connection. */
void kube_give_up(struct kube_call *call);

static inline bool kube_succeeded(const struct kube_response *response)
{
    return response->code >= 200 && response->code < 300;
}

/* Appends `text`, escaped for a path segment or a query value. */
void kube_escape(struct buf *buf, const char *text);
