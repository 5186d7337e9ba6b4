#include "http/server.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "kube/timer.h"
#include "util/str.h"
#include "util/vec.h"

enum {
    MOST_CONNECTIONS = 512,
    CLOSING_CONNECTIONS = 64, /* room for those that were pushed out */
    CONNECTION_BYTES = 16 * 1024,
    IDLE_SECONDS = 10,
    MOST_DRAINED_BYTES = 4 * 1024 * 1024, /* a client that is still sending would miss an early answer */
};

struct server {
    struct ev_loop *loop;
    struct MHD_Daemon *daemon;
    ev_io readable;
    ev_timer timer;
    size_t most_body_bytes;
    server_route_fn *route;
    void *user;
    struct vec connections; /* the one whose last request is oldest comes first */
};

struct call {
    struct exchange exchange;
    struct server *server;
    struct MHD_Connection *connection;
    size_t received;
    bool suspended;
    unsigned code;
    struct MHD_Response *response; /* NULL until it is answered */
};

void server_suspend(struct exchange *exchange)
{
    struct call *call = (struct call *)exchange;
    call->suspended = true;
    MHD_suspend_connection(call->connection);
}

void server_resume(struct exchange *exchange)
{
    struct call *call = (struct call *)exchange;
    if (!call->suspended)
        return;
    call->suspended = false;
    MHD_resume_connection(call->connection);
    kube_timer_set(call->server->loop, &call->server->timer, 0);
}

void server_respond(struct exchange *exchange, unsigned code, struct MHD_Response *response)
{
    struct call *call = (struct call *)exchange;
    call->code = code;
    call->response = response;
    server_resume(exchange);
}

void server_answer(struct exchange *exchange, struct answer answer)
{
    char *text =
        xasprintf("%s%s", str_or(answer.text, ""), !answer.text || str_ends(answer.text, "\n") ? "" : "\n");
    struct MHD_Response *response =
        must(MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY));
    free(text);
    if (answer.text && !str_eq(answer.header, MHD_HTTP_HEADER_CONTENT_TYPE))
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
    if (answer.header)
        MHD_add_response_header(response, answer.header, answer.value);
    server_respond(exchange, answer.code, response);
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(((const struct call *)exchange)->connection, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(((const struct call *)exchange)->connection, MHD_GET_ARGUMENT_KIND,
                                       name);
}

static struct call *call_new(struct server *server, struct MHD_Connection *connection, const char *method,
                             const char *path)
{
    static const char scheme[] = "Bearer ";
    struct call *call = xcalloc(1, sizeof *call);
    *call = (struct call){
        .exchange = {.method = method, .path = path}, .server = server, .connection = connection};
    const char *authorization = exchange_header(&call->exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    if (authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0)
        call->exchange.bearer_token = authorization + strlen(scheme);
    vec_remove(&server->connections, connection);
    vec_push(&server->connections, connection);
    return call;
}

static bool announces_too_much(const struct call *call)
{
    int64_t length = 0;
    str_to_int(exchange_header(&call->exchange, MHD_HTTP_HEADER_CONTENT_LENGTH), &length);
    return length > MOST_DRAINED_BYTES;
}

static enum MHD_Result receive(struct call *call, const char *bytes, size_t *count)
{
    call->received += *count;
    call->exchange.too_large = call->received > call->server->most_body_bytes;
    if (!call->exchange.too_large)
        buf_add(&call->exchange.body, bytes, *count);
    *count = 0;
    return call->received <= MOST_DRAINED_BYTES ? MHD_YES : MHD_NO;
}

/* Runs for the headers, for each piece of the body, at its end, and again after a late answer. */
static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *count,
                                  void **state)
{
    (void)version;
    struct server *server = user;
    struct call *call = *state;
    if (!call) {
        *state = call = call_new(server, connection, method, path);
        call->exchange.too_large = announces_too_much(call);
        if (!call->exchange.too_large)
            return MHD_YES;
    } else if (*count) {
        return receive(call, bytes, count);
    }
    if (!call->response)
        server->route(server->user, &call->exchange);
    if (call->response)
        return MHD_queue_response(connection, call->code, call->response);
    server_suspend(&call->exchange);
    return MHD_YES;
}

static void on_completed(void *user, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how)
{
    (void)user, (void)connection, (void)how;
    struct call *call = *state;
    if (!call)
        return;
    if (call->response)
        MHD_destroy_response(call->response);
    buf_fini(&call->exchange.body);
    free(call);
    *state = NULL;
}

/* The stalest connection makes way for a new one, so slow clients cannot lock out probes and reports. */
static void on_connection(void *user, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode what)
{
    (void)state;
    struct server *server = user;
    if (what != MHD_CONNECTION_NOTIFY_STARTED) {
        vec_remove(&server->connections, connection);
        return;
    }
    vec_push(&server->connections, connection);
    if (server->connections.len > MOST_CONNECTIONS) {
        struct MHD_Connection *stalest = server->connections.at[0];
        vec_remove(&server->connections, stalest);
        shutdown(MHD_get_connection_info(stalest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
    }
}

static void run(struct server *server)
{
    MHD_UNSIGNED_LONG_LONG delay_ms;
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &delay_ms) == MHD_YES)
        kube_timer_set(server->loop, &server->timer, (int64_t)MIN(delay_ms, IDLE_SECONDS * 1000ULL));
}

static void on_readable(struct ev_loop *loop, ev_io *readable, int events)
{
    (void)loop, (void)events;
    run(readable->data);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    run(timer->data);
}

struct server *server_new(struct ev_loop *loop, int fd, size_t most_body_bytes, server_route_fn *route,
                          void *user)
{
    struct server *server = xcalloc(1, sizeof *server);
    *server = (struct server){.loop = loop, .most_body_bytes = most_body_bytes, .route = route, .user = user};
    unsigned flags = (unsigned)MHD_USE_EPOLL | (unsigned)MHD_ALLOW_SUSPEND_RESUME;
    // clang-format off
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(MOST_CONNECTIONS + CLOSING_CONNECTIONS),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_END);
    // clang-format on
    if (!server->daemon) {
        free(server);
        return NULL;
    }
    ev_io_init(&server->readable, on_readable,
               MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EV_READ);
    server->readable.data = server;
    ev_io_start(loop, &server->readable);
    kube_timer_init(&server->timer, on_timer, server);
    kube_timer_set(loop, &server->timer, 0);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    MHD_run(server->daemon); /* sends the last answers */
    ev_io_stop(server->loop, &server->readable);
    ev_timer_stop(server->loop, &server->timer);
    MHD_stop_daemon(server->daemon);
    vec_fini(&server->connections);
    free(server);
}
