/* A small HTTP server on the loop, with caps on bodies, connections and idle time. It knows no routes. */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "util/buf.h"

struct server;
struct MHD_Response;

/* Valid until it is answered, or for a streamed answer until that is destroyed. */
struct exchange {
    const char *method, *path;
    const char *bearer_token; /* or NULL */
    struct buf body;
    bool too_large; /* the body passed the cap, and was dropped */
};

struct answer {
    unsigned code;
    const char *text;           /* or NULL; copied, and given a final line break if it has none */
    const char *header, *value; /* optional; constants */
};

/* Must lead to one server_answer(), at once or later. */
typedef void server_route_fn(void *user, struct exchange *exchange);

/* Takes over the listening socket. The caller owns the result, which is NULL on failure. */
struct server *server_new(struct ev_loop *loop, int fd, size_t most_body_bytes, server_route_fn *route,
                          void *user);

void server_answer(struct exchange *exchange, struct answer answer);

/* Any other answer, which it takes over. */
void server_respond(struct exchange *exchange, unsigned code, struct MHD_Response *response);

/* For a streamed answer that has nothing to send for now. Resume it before it is freed. */
void server_suspend(struct exchange *exchange);
void server_resume(struct exchange *exchange); /* does nothing unless it is suspended */

/* A header, and a parameter of the query. NULL if absent. */
const char *exchange_header(const struct exchange *exchange, const char *name);
const char *exchange_parameter(const struct exchange *exchange, const char *name);

/* Answer every exchange first. Accepts NULL. */
void server_free(struct server *server);
