/* A mock server with a client that is configured for it. */
#pragma once

#include "kube/client.h"
#include "mock_home.h"
#include "mock_server.h"
#include "mock_text.h"
#include "unit.h"

/* A test fills in what it needs, and the fixture frees it. */
extern struct mock_cluster {
    struct mock_identity authority;
    struct mock_server *server;
    struct kube_client *client;
} mock;

void mock_cluster_add_fixture(TCase *tests);

/* A kubeconfig of one context. `cluster` and `user` are members of YAML flow maps. */
const char *mock_kubeconfig(const char *cluster, const char *user);
struct kube_config *mock_config(const char *cluster, const char *user);

/* Starts `mock.server` with a certificate for `names`, from an authority that is saved as ca.crt. */
void mock_serve_tls(const char *names, int days);

/* Makes `mock.client`, for `mock.server`. */
void mock_connect(const char *cluster, const char *user);

/* Both of the above, or the same without TLS. */
void mock_start_tls(const char *user);
void mock_start_plain(void);

/* What a call came to. It lives in unit_arena, with the body as text. */
struct mock_outcome {
    struct kube_call *call;
    int replies;
    struct kube_response response;
    const char *body;
};
struct mock_outcome *mock_call(struct kube_request request);
struct mock_outcome *mock_get(void);
const struct kube_response *mock_result(const struct mock_outcome *outcome); /* waits for it */

/* Sends a GET, answers it with 200, and returns it as the server saw it. */
struct mock_request *mock_round_trip(void);
