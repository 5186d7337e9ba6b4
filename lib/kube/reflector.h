/* Lists a collection, then watches it, for ever and through any failure. It keeps no objects and no keys:
 * when `listed` runs, the consumer drops whatever it has not seen since `listing`. */
#pragma once

#include "kube/client.h"

struct kube_reflector;

/* Strings are copied. Callbacks other than `object` may be NULL, and their arguments are borrowed. */
struct kube_reflector_options {
    const char *path; /* without a query, such as "/api/v1/nodes" */
    const char *label_selector, *field_selector;
    bool metadata_only;       /* objects come as PartialObjectMetadata */
    int64_t watch_timeout_ms; /* a stalled watch is noticed within this time; 0: a minute */
    void *user;

    /* The parts of the object in this text to leave out: static, or NULL. */
    const struct json_cut *(*unread)(void *user, const char *text, size_t length);

    /* Sees the text of an item, or of an event that is no deletion. If it says no, `object` is not called. */
    bool (*may_matter)(const char *text, size_t length);

    /* A list starts, or starts over. */
    void (*listing)(void *user);

    /* An item of a list, or a watch event. Items of built-in kinds lack `kind` and `apiVersion`. */
    void (*object)(void *user, const cJSON *object, bool deleted);

    /* The last page is in, and the view is current. */
    void (*listed)(void *user, const char *version);

    /* A list or watch failed or went dead, so the view is stale until `listed` or `resumed`. Runs for each
     * failure; the consumer does the logging. */
    void (*interrupted)(void *user, const struct kube_response *why);

    /* A watch is open again after `interrupted`, without a list. */
    void (*resumed)(void *user);
};

/* Starts on the next turn of the loop. The caller owns the result, and frees it before the client. */
struct kube_reflector *kube_reflector_new(struct kube_client *client,
                                          const struct kube_reflector_options *options) NEVER_NULL;
void kube_reflector_free(struct kube_reflector *reflector); /* accepts NULL */
