#include "mock_lease.h"

#include <stdlib.h>
#include <string.h>

#include "mock_text.h"

void mock_lease_put(struct mock_lease *lease, const char *json)
{
    cJSON *record = json ? must(json_parse(json, strlen(json))) : json_copy(lease->record);
    json_set(json_get(record, "metadata"), "resourceVersion", json_string(TEXT("%d", ++lease->version)));
    char *event =
        TEXT("{\"type\":\"%s\",\"object\":%s}\n", json ? "MODIFIED" : "DELETED", mock_print(record));
    cJSON_Delete(lease->record);
    lease->record = json ? json_copy(record) : NULL;
    cJSON_Delete(record);

    vec_push(&lease->events, event);
    VEC_EACH(struct mock_link, link, &lease->links) {
        if (link->fault != MOCK_HEALTHY)
            link->watch = NULL; /* silent from now on */
        if (link->watch)
            mock_chunk(link->watch, event);
    }
}

static int write_record(struct mock_lease *lease, const struct mock_request *request)
{
    const char *path = "metadata.resourceVersion";
    bool creates = str_eq(request->line, "POST " MOCK_LEASES);
    ck_assert(creates || str_eq(request->line, "PUT " MOCK_LEASES "/leader"));
    cJSON *sent = json_parse(request->body, strlen(request->body));
    /* As on a real server, a PUT without a version would overwrite anything. */
    bool current = str_eq(json_text_at(sent, path), json_text_at(lease->record, path)) ||
                   (!creates && !json_text_at(sent, path));
    cJSON_Delete(sent);
    if (!creates && !lease->record)
        return 404;
    if (!current)
        return 409;
    mock_lease_put(lease, request->body);
    return 200;
}

static void start_watch(struct mock_link *link, struct mock_request *request)
{
    const char *key = "resourceVersion=";
    size_t version = strtoul(strstr(request->line, key) + strlen(key), NULL, 10);
    ASSERT_CONTAINS(request->line, "fieldSelector=metadata.name%3Dleader");
    if (link->fault != MOCK_HEALTHY)
        return;
    link->watch = request;
    mock_begin(request);
    for (const char *event; (event = vec_get(&link->lease->events, version)); version++)
        mock_chunk(request, event);
}

static void answer(struct mock_link *link, struct mock_request *request)
{
    struct mock_lease *lease = link->lease;
    int code = lease->record ? 200 : 404;
    if (!str_starts(request->line, "GET"))
        code = write_record(lease, request);
    const char *record = mock_print(lease->record);
    if (link->fault == MOCK_LOSE_REPLIES)
        return;
    if (str_contains(request->line, "?limit="))
        mock_reply(
            request, 200,
            mock_json(TEXT("{'metadata':{'resourceVersion':'%d'},'items':[%s]}", lease->version, record)));
    else
        mock_reply(request, code, code == 200 ? record : "{}");
}

static void handle(void *user, struct mock_request *request)
{
    struct mock_link *link = user;
    link->writes += !str_starts(request->line, "GET");
    if (link->fault == MOCK_FORBID)
        mock_reply(request, 403, "{\"message\":\"leases is forbidden\"}");
    else if (str_contains(request->line, "watch=true"))
        start_watch(link, request);
    else if (link->fault != MOCK_LOSE_REQUESTS)
        answer(link, request);
}

struct mock_link *mock_lease_link(struct mock_lease *lease)
{
    struct mock_link *link = arena_alloc(unit_arena, 1, sizeof *link);
    *link = (struct mock_link){.lease = lease, .server = mock_server_new(NULL)};
    link->server->handler = handle;
    link->server->user = link;
    vec_push(&lease->links, link);
    return link;
}

void mock_lease_fini(struct mock_lease *lease)
{
    VEC_EACH(struct mock_link, link, &lease->links)
        mock_server_free(link->server);
    vec_fini(&lease->links);
    vec_fini(&lease->events);
    cJSON_Delete(lease->record);
    *lease = (struct mock_lease){0};
}
