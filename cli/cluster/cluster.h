/* Requests that block until they are answered. A kubeconfig that cannot be used fails each of them. */
#pragma once

#include "api/kinds.h"
#include "cli.h"
#include "kube/client.h"

struct reply {
    int code;            /* 0: none came */
    const char *message; /* on a failure */
    cJSON *body;         /* kept until the command ends */
};

static inline bool reply_is_ok(struct reply reply)
{
    return reply.code >= 200 && reply.code < 300;
}

void cluster_free(struct cluster *cluster); /* accepts NULL */

/* NULL if the kubeconfig cannot be used. */
struct kube_client *cluster_client(struct cli *cli);

/* The kubeconfig's that is in use; NULL in a pod. */
const char *cluster_context(struct cli *cli);

/* From --namespace, else the context. The scope is NULL instead with --all-namespaces. */
const char *cluster_namespace(struct cli *cli) NEVER_NULL;
const char *cluster_scope(struct cli *cli);

/* "namespace ml", or for NULL "any namespace". */
const char *cluster_scope_text(struct cli *cli, const char *scope) NEVER_NULL;

/* For requests that name no timeout of their own. */
void cluster_set_timeout(struct cli *cli, int64_t timeout_ms);

struct reply cluster_get(struct cli *cli, const char *path);

/* Takes over `body`. A PATCH is a merge patch. */
struct kube_request cluster_request(struct cli *cli, const char *method, const char *path, cJSON *body);
struct reply cluster_send(struct cli *cli, struct kube_request request);

/* Sends a list of struct kube_request, several at a time. The replies have no bodies. */
struct reply *cluster_send_all(struct cli *cli, const struct vec *requests) NEVER_NULL;

struct query {
    enum kind kind;
    const char *namespace;       /* NULL: all */
    const char *labels, *fields; /* selectors */
    bool metadata_only;
    const struct api_kind *api; /* in place of `kind`, for one that the core does not know */
};

/* Lists page by page. Each item is borrowed for the call, and has no managedFields. */
typedef void cluster_item_fn(void *user, const cJSON *item);
struct reply cluster_list(struct cli *cli, struct query query, cluster_item_fn *take, void *user);

/* The names of what a query finds; none if it fails. */
text_list cluster_names(struct cli *cli, struct query query);

/* Why listing failed, and what to do about it. cluster_fail() prints that and returns EXIT_FAILED. */
const char *cluster_explain(struct cli *cli, struct query query, struct reply reply) NEVER_NULL;
int cluster_fail(struct cli *cli, struct query query, struct reply reply);

/* Drops managedFields, as kubectl does before it prints an object. */
void cluster_trim(cJSON *object);
