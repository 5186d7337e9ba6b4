#include "mock_server.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unit.h"
#include "util/buf.h"
#include "util/clock.h"
#include "util/str.h"

struct mock_connection {
    struct mock_server *server;
    BIO *stream; /* NULL once closed */
    SSL *tls;
    ev_io readable, writable;
    struct buf in, out;
    size_t sent;
};

static void disconnect(struct mock_connection *connection)
{
    ev_io_stop(EV_DEFAULT, &connection->readable);
    ev_io_stop(EV_DEFAULT, &connection->writable);
    if (connection->tls)
        SSL_set_quiet_shutdown(connection->tls, 1);
    BIO_free_all(connection->stream);
    connection->stream = NULL;
    connection->tls = NULL;
    buf_fini(&connection->in);
    buf_fini(&connection->out);
    ERR_clear_error(); /* libcurl reads the same queue */
}

static void flush(struct mock_connection *connection)
{
    struct buf *out = &connection->out;
    size_t count = 0;
    while (connection->sent < out->len && BIO_write_ex(connection->stream, out->data + connection->sent,
                                                       out->len - connection->sent, &count))
        connection->sent += count;
    if (connection->sent == out->len)
        ev_io_stop(EV_DEFAULT, &connection->writable);
    else if (BIO_should_retry(connection->stream))
        ev_io_start(EV_DEFAULT, &connection->writable);
    else
        disconnect(connection);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    flush(watcher->data);
}

static const char *prefix(const char *text, size_t length)
{
    return arena_printf(unit_arena, "%.*s", (int)length, text);
}

const char *mock_header(const struct mock_request *request, const char *name)
{
    const char *start = arena_printf(unit_arena, "\r\n%s: ", name), *found = strcasestr(request->head, start);
    const char *value = found ? found + strlen(start) : "";
    return prefix(value, strcspn(value, "\r"));
}

static const char *client_name(const struct mock_connection *connection)
{
    const X509 *certificate = connection->tls ? SSL_get0_peer_certificate(connection->tls) : NULL;
    char name[64] = "";
    if (certificate)
        X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name, sizeof name);
    return arena_strdup(unit_arena, name);
}

static void take_request(struct mock_connection *connection)
{
    const char *text = buf_text(&connection->in), *blank = strstr(text, "\r\n\r\n");
    if (!blank)
        return;
    size_t head_length = (size_t)(blank - text) + 4;
    struct mock_request *request = arena_alloc(unit_arena, 1, sizeof *request);
    request->head = prefix(text, head_length);
    size_t body_length = strtoul(mock_header(request, "Content-Length"), NULL, 10);
    if (connection->in.len < head_length + body_length)
        return;
    request->line = prefix(text, strcspn(text, "\r") - strlen(" HTTP/1.1"));
    request->body = prefix(text + head_length, body_length);
    request->client_name = client_name(connection);
    request->time_ms = clock_now_ms();
    request->connection = connection;
    buf_drop_front(&connection->in, head_length + body_length);

    struct mock_server *server = connection->server;
    if (server->handler)
        server->handler(server->user, request);
    else
        vec_push(&server->requests, request);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    struct mock_connection *connection = watcher->data;
    char chunk[16384];
    for (size_t count = 0; BIO_read_ex(connection->stream, chunk, sizeof chunk, &count);)
        buf_add(&connection->in, chunk, count);
    bool closed = !BIO_should_retry(connection->stream);
    take_request(connection);
    if (closed)
        disconnect(connection);
}

static void on_connect(struct ev_loop *loop, ev_io *listener, int events)
{
    (void)events;
    struct mock_server *server = listener->data;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct mock_connection *connection = arena_alloc(unit_arena, 1, sizeof *connection);
    connection->server = server;
    connection->stream = BIO_new_socket(fd, BIO_CLOSE);
    if (server->tls) {
        connection->stream = BIO_push(BIO_new_ssl(server->tls, 0), connection->stream);
        BIO_get_ssl(connection->stream, &connection->tls);
    }
    ev_io_init(&connection->readable, on_readable, fd, EV_READ);
    ev_io_init(&connection->writable, on_writable, fd, EV_WRITE);
    connection->readable.data = connection->writable.data = connection;
    ev_io_start(loop, &connection->readable);
    vec_push(&server->connections, connection);
}

void mock_server_start(struct mock_server *server)
{
    int fd = mock_bind(&server->port);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    ck_assert_int_eq(listen(fd, 128), 0);
    ev_io_init(&server->listener, on_connect, fd, EV_READ);
    server->listener.data = server;
    ev_io_start(EV_DEFAULT, &server->listener);
}

void mock_server_stop(struct mock_server *server)
{
    if (!ev_is_active(&server->listener))
        return;
    ev_io_stop(EV_DEFAULT, &server->listener);
    close(server->listener.fd);
    VEC_EACH(struct mock_connection, connection, &server->connections)
        disconnect(connection);
}

struct mock_server *mock_server_new(SSL_CTX *tls)
{
    struct mock_server *server = arena_alloc(unit_arena, 1, sizeof *server);
    server->tls = tls;
    server->port_holder = mock_bind(&server->port);
    server->url = arena_printf(unit_arena, "%s://127.0.0.1:%d", tls ? "https" : "http", server->port);
    mock_server_start(server);
    return server;
}

void mock_server_free(struct mock_server *server)
{
    if (!server)
        return;
    mock_server_stop(server);
    close(server->port_holder);
    SSL_CTX_free(server->tls);
    vec_fini(&server->connections);
    vec_fini(&server->requests);
}

struct mock_request *mock_next(struct mock_server *server)
{
    MOCK_WAIT(server->requests.len);
    struct mock_request *request = vec_get(&server->requests, 0);
    vec_remove(&server->requests, request);
    return request;
}

struct mock_request *mock_next_later(struct mock_server *server)
{
    MOCK_ADVANCE_UNTIL(server->requests.len);
    return mock_next(server);
}

bool mock_is_open(const struct mock_request *request)
{
    return request->connection->stream != NULL;
}

void mock_send(struct mock_request *request, const void *bytes, size_t count)
{
    if (!mock_is_open(request))
        return;
    buf_add(&request->connection->out, bytes, count);
    flush(request->connection);
}

static void send_text(struct mock_request *request, const char *text)
{
    mock_send(request, text, strlen(text));
}

void mock_reply_with(struct mock_request *request, int code, const char *header, const char *body)
{
    send_text(request, arena_printf(unit_arena, "HTTP/1.1 %d X\r\n%s\r\nContent-Length: %zu\r\n\r\n%s", code,
                                    header, strlen(body), body));
}

void mock_reply(struct mock_request *request, int code, const char *body)
{
    mock_reply_with(request, code, "Content-Type: application/json", body);
}

void mock_begin(struct mock_request *request)
{
    send_text(request, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
}

void mock_chunk(struct mock_request *request, const char *text)
{
    send_text(request, arena_printf(unit_arena, "%zx\r\n%s\r\n", strlen(text), text));
}

void mock_end(struct mock_request *request)
{
    mock_chunk(request, "");
}

void mock_drop(struct mock_request *request)
{
    disconnect(request->connection);
}
