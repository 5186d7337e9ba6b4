/* A small HTTP server on the loop, with caps on bodies, connections and idle time. It knows no routes. */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "util/buf.h"

struct server;

/* Valid until it is answered. */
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

/* Answer every exchange first. Accepts NULL. */
void server_free(struct server *server);
