#include "cluster/cluster.h"

#include <stdlib.h>

#include "api/version.h"
#include "util/timefmt.h"

enum {
    PAGE_SIZE = 500,
    LARGE_OBJECTS_PER_PAGE = 50,
    MOST_REQUESTS = 16,
    MOST_TRIES = 5,
    TOO_MANY_REQUESTS = 429
};

struct cluster {
    struct kube_client *client;
    char *context, *namespace, *error;
    int64_t timeout_ms;
    size_t in_flight;
};

struct call {
    struct cli *cli;
    struct reply *reply;
    bool wants_body;
    int64_t pause_ms;
};

static struct cluster *cluster_of(struct cli *cli)
{
    if (cli->cluster)
        return cli->cluster;
    struct cluster *cluster = cli->cluster = xcalloc(1, sizeof *cluster);
    struct kube_config *config = kube_config_load(args_text(&cli->args, "kubeconfig"),
                                                  args_text(&cli->args, "context"), &cluster->error);
    cluster->namespace = xstrdup(config ? kube_config_namespace(config) : "default");
    str_set(&cluster->context, config ? kube_config_context(config) : NULL);
    if (config)
        cluster->client = kube_client_new(EV_DEFAULT, config, "kubectl-tpu/" SLICEGATE_VERSION);
    return cluster;
}

void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    kube_client_free(cluster->client);
    free(cluster->context);
    free(cluster->namespace);
    free(cluster->error);
    free(cluster);
}

struct kube_client *cluster_client(struct cli *cli)
{
    return cluster_of(cli)->client;
}

const char *cluster_context(struct cli *cli)
{
    return cluster_of(cli)->context;
}

const char *cluster_namespace(struct cli *cli)
{
    const char *given = args_text(&cli->args, "namespace");
    return given ? given : cluster_of(cli)->namespace;
}

const char *cluster_scope(struct cli *cli)
{
    return args_on(&cli->args, "all-namespaces") ? NULL : cluster_namespace(cli);
}

const char *cluster_scope_text(struct cli *cli, const char *scope)
{
    return scope ? textf(cli, "namespace %s", scope) : "any namespace";
}

void cluster_set_timeout(struct cli *cli, int64_t timeout_ms)
{
    cluster_of(cli)->timeout_ms = timeout_ms;
}

void cluster_trim(cJSON *object)
{
    cJSON_DeleteItemFromObjectCaseSensitive(json_get(object, "metadata"), "managedFields");
}

static void on_reply(void *user, const struct kube_response *response)
{
    struct call *call = user;
    call->cli->cluster->in_flight--;
    call->pause_ms = response->retry_after_ms;
    *call->reply = (struct reply){response->code, arena_strdup(call->cli->arena, response->message), NULL};
    if (call->wants_body && kube_succeeded(response))
        call->reply->body = json_copy(response->body);
}

static void start(struct call *call, struct kube_request request)
{
    struct cluster *cluster = cluster_of(call->cli);
    if (!cluster->client) {
        *call->reply = (struct reply){.message = cluster->error};
        return;
    }
    request.timeout_ms = request.timeout_ms ? request.timeout_ms : cluster->timeout_ms;
    cluster->in_flight++;
    kube_send(cluster->client, &request, on_reply, call);
}

static void drain_to(const struct cli *cli, size_t in_flight)
{
    while (cli->cluster && cli->cluster->in_flight > in_flight)
        ev_run(EV_DEFAULT, EVRUN_ONCE);
}

/* The caller deletes the body. */
static struct reply exchange(struct cli *cli, struct kube_request request)
{
    struct reply reply = {0};
    struct call call = {.cli = cli, .reply = &reply, .wants_body = true};
    for (int tries = 1;; tries++) {
        start(&call, request);
        drain_to(cli, 0);
        if (reply.code != TOO_MANY_REQUESTS || tries == MOST_TRIES)
            break;
        ev_sleep((double)MAX(call.pause_ms, SECOND_MS) / SECOND_MS);
    }
    if (reply_is_ok(reply) && !cJSON_IsObject(reply.body)) {
        cJSON_Delete(reply.body);
        return (struct reply){.message = "the server's reply is not a Kubernetes object"};
    }
    return reply;
}

struct reply cluster_send(struct cli *cli, struct kube_request request)
{
    struct reply reply = exchange(cli, request);
    cluster_trim(cli_keep(cli, reply.body));
    return reply;
}

struct reply cluster_get(struct cli *cli, const char *path)
{
    return cluster_send(cli, (struct kube_request){.path = path});
}

struct kube_request cluster_request(struct cli *cli, const char *method, const char *path, cJSON *body)
{
    char *text = json_finish(body);
    struct kube_request request = {.method = method, .path = path, .body = arena_strdup(cli->arena, text)};
    if (str_eq(method, "PATCH"))
        request.content_type = "application/merge-patch+json";
    free(text);
    return request;
}

struct reply *cluster_send_all(struct cli *cli, const struct vec *requests)
{
    struct reply *replies = arena_alloc(cli->arena, requests->len + 1, sizeof *replies);
    VEC_EACH(struct kube_request, request, requests) {
        struct call call = {.cli = cli, .reply = &replies[request_index]};
        start(arena_copy(cli->arena, &call, 1, sizeof call), *request);
        drain_to(cli, MOST_REQUESTS - 1);
    }
    drain_to(cli, 0);
    VEC_EACH(struct kube_request, request, requests)
        if (replies[request_index].code == TOO_MANY_REQUESTS)
            replies[request_index] = cluster_send(cli, *request);
    return replies;
}

static void add_parameter(struct buf *path, const char *name, const char *value)
{
    if (!str_or(value, NULL))
        return;
    buf_printf(path, "&%s=", name);
    kube_escape(path, value);
}

static const struct api_kind *api_of(struct query query)
{
    return query.api ? query.api : &api_kinds[query.kind];
}

struct reply cluster_list(struct cli *cli, struct query query, cluster_item_fn *take, void *user)
{
    const char *next_page = NULL;
    struct reply reply;
    do {
        struct buf path = {0};
        buf_printf(&path, "%s?limit=%d", api_path_of(cli->arena, api_of(query), query.namespace, NULL),
                   query.api ? LARGE_OBJECTS_PER_PAGE : PAGE_SIZE);
        add_parameter(&path, "labelSelector", query.labels);
        add_parameter(&path, "fieldSelector", query.fields);
        add_parameter(&path, "continue", next_page);
        reply =
            exchange(cli, (struct kube_request){.path = buf_move_to(&path, cli->arena),
                                                .accept = query.metadata_only ? KUBE_METADATA_LIST : NULL});
        cJSON *items = json_get(reply.body, "items"), *item;
        cJSON_ArrayForEach(item, items) {
            cluster_trim(item);
            take(user, item);
        }
        next_page = arena_strdup(cli->arena, json_text_at(reply.body, "metadata.continue"));
        cJSON_Delete(reply.body);
        reply.body = NULL;
    } while (str_or(next_page, NULL));
    return reply;
}

struct names {
    struct arena *arena;
    text_list list;
};

static void take_name(void *user, const cJSON *item)
{
    struct names *names = user;
    const char *name = json_text_at(item, "metadata.name");
    if (name && str_is_printable(name))
        words_add(names->arena, &names->list, arena_strdup(names->arena, name));
}

text_list cluster_names(struct cli *cli, struct query query)
{
    struct names names = {.arena = cli->arena};
    query.metadata_only = true;
    cluster_list(cli, query, take_name, &names);
    return names.list;
}

const char *cluster_explain(struct cli *cli, struct query query, struct reply reply)
{
    const struct api_kind *api = api_of(query);
    const char *where = query.namespace   ? textf(cli, " in namespace %s", query.namespace)
                        : api->namespaced ? " in all namespaces"
                                          : "";
    if (reply.code == 403)
        return textf(cli, "you may not list %s%s; ask the cluster's administrator for that right",
                     api->resource, where);
    if (reply.code == 404)
        return textf(cli, "this cluster has no %s; 'kubectl tpu doctor' says what to install", api->resource);
    if (reply.code == 401)
        return "the cluster does not accept your credentials; log in again";
    return textf(cli, "cannot list %s: %s", api->resource, reply.message);
}

int cluster_fail(struct cli *cli, struct query query, struct reply reply)
{
    return cli_fail(cli, "%s", cluster_explain(cli, query, reply));
}
