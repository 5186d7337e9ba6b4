#include "kube/client.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "kube/auth.h"
#include "kube/http.h"
#include "kube/stream.h"
#include "kube/timer.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"
#include "util/vec.h"

enum { DEFAULT_TIMEOUT_MS = 30 * SECOND_MS };

struct kube_client {
    struct ev_loop *loop;
    struct kube_config *config;
    char *user_agent;
    struct kube_transport *transport, *shared_transport;
    struct kube_auth auth;
    struct vec calls; /* owned */
    kube_tally_fn *tally;
    void *tally_user;
};

struct kube_call {
    struct kube_client *client;
    struct arena *arena; /* owns the strings of the request and the response */
    struct kube_request request;
    kube_data_fn *data;
    kube_reply_fn *reply;
    void *user;

    struct kube_transfer transfer; /* zeroed while the call waits for a credential */
    ev_timer deadline;
    const char *failure; /* to report at the deadline, in place of a timeout */
    uint64_t generation; /* of the credential that was sent */
    bool resent, maybe_applied;
};

static void send_when_ready(struct kube_call *call);

/* Leaves the arena, from which a response may still borrow. */
static struct arena *dissolve(struct kube_call *call)
{
    struct arena *arena = call->arena;
    kube_transfer_stop(&call->transfer);
    ev_timer_stop(call->client->loop, &call->deadline);
    vec_remove(&call->client->calls, call);
    free(call);
    return arena;
}

void kube_cancel(struct kube_call *call)
{
    if (call)
        arena_free(dissolve(call));
}

void kube_give_up(struct kube_call *call)
{
    kube_transfer_distrust_connections(&call->transfer);
    kube_cancel(call);
}

static void finish(struct kube_call *call, struct kube_response response)
{
    kube_reply_fn *reply = call->reply;
    void *user = call->user;
    const char *verb = str_contains(call->request.path, "?watch=") ? "WATCH" : call->request.method;
    if (call->client->tally)
        call->client->tally(call->client->tally_user, str_or(verb, "GET"), response.code);
    if (call->maybe_applied && !kube_succeeded(&response))
        response.maybe_applied = true;
    struct arena *arena = dissolve(call);
    reply(user, &response);
    arena_free(arena);
}

static void on_received(void *user, const char *bytes, size_t count)
{
    struct kube_call *call = user;
    kube_timer_set(call->client->loop, &call->deadline, call->request.timeout_ms);
    call->data(call->user, bytes, count);
}

static void on_finished(void *user)
{
    struct kube_call *call = user;
    struct kube_transfer *transfer = &call->transfer;
    if (transfer->code == 401 && !call->resent) {
        call->resent = true;
        call->maybe_applied = transfer->sends > 1;
        kube_transfer_stop(transfer);
        kube_auth_reject(&call->client->auth, call->generation);
        send_when_ready(call);
        return;
    }
    bool succeeded = transfer->code / 100 == 2;
    const cJSON *body = NULL;
    if (!transfer->error && !(succeeded && call->request.ignores_body))
        body = json_parse_cut(call->arena, buf_text(&transfer->body), transfer->body.len,
                              succeeded ? call->request.unread : NULL);
    finish(call, kube_http_response(call->arena, transfer, body));
}

static bool awaits_credential(const struct kube_call *call)
{
    return !call->transfer.easy && !call->failure;
}

static const char *describe_timeout(const struct kube_call *call)
{
    const struct kube_config *config = call->client->config;
    struct time_text limit = duration_text(call->request.timeout_ms);
    if (awaits_credential(call))
        return arena_printf(call->arena, "credential plugin %s: no answer in %s", config->exec->argv[0],
                            limit.text);
    return arena_printf(call->arena, "timed out after %s waiting for %s", limit.text, config->server);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct kube_call *call = timer->data;
    const char *message = call->failure ? call->failure : describe_timeout(call);
    kube_transfer_distrust_connections(&call->transfer);
    finish(call, (struct kube_response){
                     .maybe_applied = call->transfer.sends > 0, .reason = "", .message = message});
}

static void transmit(struct kube_call *call)
{
    struct kube_client *client = call->client;
    call->generation = client->auth.generation;
    call->transfer.user = call;
    call->transfer.received = call->data ? on_received : NULL;
    call->transfer.finished = on_finished;
    kube_http_prepare(&call->transfer, client->config, client->user_agent, &call->request);
    kube_transfer_start(call->request.shares_connection ? client->shared_transport : client->transport,
                        &call->transfer);
}

static void send_when_ready(struct kube_call *call)
{
    if (kube_auth_ready(&call->client->auth, clock_now_ms()))
        transmit(call);
}

/* A new credential is tried even if it looks expired: our clock may be the one that is wrong. */
static void on_refreshed(void *user, const char *error)
{
    struct kube_client *client = user;
    VEC_EACH(struct kube_call, call, &client->calls) {
        if (!awaits_credential(call))
            continue;
        if (error) {
            call->failure = arena_strdup(call->arena, error);
            kube_timer_set(client->loop, &call->deadline, 0);
        } else {
            transmit(call);
        }
    }
}

struct kube_call *kube_stream(struct kube_client *client, const struct kube_request *request,
                              kube_data_fn *data, kube_reply_fn *reply, void *user)
{
    struct arena *arena = arena_new();
    struct kube_call *call = xcalloc(1, sizeof *call);
    *call = (struct kube_call){.client = client, .arena = arena, .data = data, .reply = reply, .user = user};
    call->request = (struct kube_request){
        .method = arena_strdup(arena, request->method),
        .path = arena_strdup(arena, request->path),
        .body = arena_strdup(arena, request->body),
        .content_type = arena_strdup(arena, request->content_type),
        .accept = arena_strdup(arena, request->accept),
        .timeout_ms = request->timeout_ms > 0 ? request->timeout_ms : DEFAULT_TIMEOUT_MS,
        .unread = request->unread,
        .shares_connection = request->shares_connection,
        .ignores_body = request->ignores_body,
    };
    vec_push(&client->calls, call);
    kube_timer_init(&call->deadline, on_deadline, call);
    kube_timer_set(client->loop, &call->deadline, call->request.timeout_ms);
    send_when_ready(call);
    return call;
}

struct kube_call *kube_send(struct kube_client *client, const struct kube_request *request,
                            kube_reply_fn *reply, void *user)
{
    return kube_stream(client, request, NULL, reply, user);
}

struct kube_client *kube_client_new(struct ev_loop *loop, struct kube_config *config, const char *user_agent)
{
    signal(SIGPIPE, SIG_IGN);
    struct kube_client *client = xcalloc(1, sizeof *client);
    *client = (struct kube_client){
        .loop = loop,
        .config = config,
        .user_agent = xstrdup(user_agent),
        .transport = kube_transport_new(loop),
        .shared_transport = kube_transport_new(loop),
        .auth = {.loop = loop, .config = config, .refreshed = on_refreshed, .user = client},
    };
    return client;
}

void kube_client_free(struct kube_client *client)
{
    if (!client)
        return;
    struct vec calls = client->calls;
    client->calls = (struct vec){0};
    VEC_EACH(struct kube_call, call, &calls)
        kube_cancel(call);
    vec_fini(&calls);
    kube_auth_fini(&client->auth);
    kube_transport_free(client->transport);
    kube_transport_free(client->shared_transport);
    kube_config_free(client->config);
    free(client->user_agent);
    free(client);
}

void kube_client_tally(struct kube_client *client, kube_tally_fn *tally, void *user)
{
    client->tally = tally;
    client->tally_user = user;
}

struct ev_loop *kube_client_loop(const struct kube_client *client)
{
    return client->loop;
}

void kube_escape(struct buf *buf, const char *text)
{
    static const char unreserved[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    while (*text) {
        size_t count = strspn(text, unreserved);
        buf_add(buf, text, count);
        text += count;
        if (*text)
            buf_printf(buf, "%%%02X", (unsigned char)*text++);
    }
}
