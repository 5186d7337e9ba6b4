#include "mock_cluster.h"

struct mock_cluster mock;

static void tear_down(void)
{
    kube_client_free(mock.client);
    mock_server_free(mock.server);
    mock = (struct mock_cluster){0};
    mock_loop_tear_down();
}

void mock_cluster_add_fixture(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_loop_set_up, tear_down);
}

const char *mock_kubeconfig(const char *cluster, const char *user)
{
    return mock_write("kubeconfig", TEXT("current-context: here\n"
                                         "contexts: [{name: here, context: {cluster: mock, user: me}}]\n"
                                         "clusters: [{name: mock, cluster: {%s}}]\n"
                                         "users: [{name: me, user: {%s}}]\n",
                                         cluster, user));
}

struct kube_config *mock_config(const char *cluster, const char *user)
{
    char *error = NULL;
    struct kube_config *config = kube_config_load(mock_kubeconfig(cluster, user), NULL, &error);
    ck_assert_msg(config, "%s", error);
    return config;
}

void mock_serve_tls(const char *names, int days)
{
    mock.authority = mock_authority("cluster");
    mock_write("ca.crt", mock.authority.certificate);
    struct mock_identity identity = mock_issue(mock.authority, "server", names, days);
    mock.server = mock_server_new(mock_tls_context(identity, mock.authority));
}

void mock_connect(const char *cluster, const char *user)
{
    struct kube_config *config = mock_config(TEXT("server: '%s', %s", mock.server->url, cluster), user);
    mock.client = kube_client_new(EV_DEFAULT, config, "slicegate-test");
}

void mock_start_tls(const char *user)
{
    mock_serve_tls("IP:127.0.0.1", 1);
    mock_connect("certificate-authority: ca.crt", user);
}

void mock_start_plain(void)
{
    mock.server = mock_server_new(NULL);
    mock_connect("", "");
}

static void on_reply(void *user, const struct kube_response *response)
{
    struct mock_outcome *outcome = user;
    ck_assert_int_eq(++outcome->replies, 1);
    outcome->response = *response;
    outcome->response.reason = arena_strdup(unit_arena, response->reason);
    outcome->response.message = arena_strdup(unit_arena, response->message);
    outcome->response.body = NULL;
    outcome->body = mock_print(response->body);
}

struct mock_outcome *mock_call(struct kube_request request)
{
    struct mock_outcome *outcome = arena_alloc(unit_arena, 1, sizeof *outcome);
    outcome->call = kube_send(mock.client, &request, on_reply, outcome);
    ck_assert_msg(outcome->replies == 0, "the callback ran inside kube_send()");
    return outcome;
}

struct mock_outcome *mock_get(void)
{
    return mock_call((struct kube_request){.path = "/api"});
}

const struct kube_response *mock_result(const struct mock_outcome *outcome)
{
    MOCK_WAIT(outcome->replies);
    return &outcome->response;
}

struct mock_request *mock_round_trip(void)
{
    const struct mock_outcome *outcome = mock_get();
    MOCK_WAIT(mock.server->requests.len || outcome->replies);
    ck_assert_msg(!outcome->replies, "%s", outcome->response.message);
    struct mock_request *request = mock_next(mock.server);
    mock_reply(request, 200, "{}");
    ck_assert_int_eq(mock_result(outcome)->code, 200);
    return request;
}
