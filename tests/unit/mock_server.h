/* An HTTP/1.1 server on loopback and on the test's own loop. It does nothing unasked: the test takes each
 * request, and answers it, drops it or lets it hang. */
#pragma once

#include <stdbool.h>

#include "mock_loop.h"
#include "mock_tls.h"
#include "util/vec.h"

struct mock_connection;

/* It lives in unit_arena. */
struct mock_request {
    const char *line; /* such as "GET /api" */
    const char *head, *body;
    const char *client_name; /* of its certificate, or "" */
    int64_t time_ms;
    struct mock_connection *connection;
};

struct mock_server {
    const char *url;
    int port;
    struct vec requests; /* not yet taken */
    struct vec connections;

    /* Optional: takes every request, in place of `requests`. */
    void (*handler)(void *user, struct mock_request *request);
    void *user;

    SSL_CTX *tls;
    int port_holder;
    ev_io listener;
};

/* Takes over `tls`, which is NULL for plain HTTP. */
struct mock_server *mock_server_new(SSL_CTX *tls);
void mock_server_free(struct mock_server *server); /* accepts NULL */

/* A stopped server has dropped its connections and refuses new ones, but keeps its port. */
void mock_server_stop(struct mock_server *server);
void mock_server_start(struct mock_server *server);

/* The next request. Time stands still for the first, and passes for the second. */
struct mock_request *mock_next(struct mock_server *server);
struct mock_request *mock_next_later(struct mock_server *server);

const char *mock_header(const struct mock_request *request, const char *name); /* "" if it is absent */
bool mock_is_open(const struct mock_request *request);

void mock_reply(struct mock_request *request, int code, const char *body);
void mock_reply_with(struct mock_request *request, int code, const char *header, const char *body);

/* A 200 in chunks. */
void mock_begin(struct mock_request *request);
void mock_chunk(struct mock_request *request, const char *text);
void mock_end(struct mock_request *request);

void mock_send(struct mock_request *request, const void *bytes, size_t count);
void mock_drop(struct mock_request *request);
