/* Who the server is, who we are, and how both change while we run. */
#include <stdio.h>
#include <stdlib.h>

#include "mock_cluster.h"
#include "util/base64.h"
#include "util/log.h"
#include "util/timefmt.h"

static void assert_server_refused(const char *cause)
{
    struct mock_outcome *outcome = mock_get();
    MOCK_WAIT(outcome->replies || mock.server->requests.len);
    ck_assert_uint_eq(mock.server->requests.len, 0);
    ck_assert(!outcome->response.maybe_applied);
    ASSERT_CONTAINS(outcome->response.message, cause);
}

static const char *authorization(void)
{
    return mock_header(mock_round_trip(), "Authorization");
}

static void save_client_certificate(const char *name)
{
    struct mock_identity client = mock_issue(mock.authority, name, "DNS:client", 1);
    mock_write("me.crt", client.certificate);
    mock_write("me.key", client.key);
}

START_TEST(a_token_goes_to_a_verified_server)
{
    mock_start_tls("token: secret");
    ck_assert_str_eq(authorization(), "Bearer secret");
}
END_TEST

START_TEST(a_user_name_and_password_are_encoded)
{
    mock_start_tls("username: admin, password: 'a:b'");
    ck_assert_str_eq(authorization(), "Basic YWRtaW46YTpi");
}
END_TEST

START_TEST(no_credential_travels_in_the_clear)
{
    mock.server = mock_server_new(NULL);
    mock_connect("", "token: secret");
    ck_assert_str_eq(authorization(), "");
}
END_TEST

START_TEST(a_server_of_another_authority_is_refused)
{
    mock_serve_tls("IP:127.0.0.1", 1);
    mock_write("ca.crt", mock_authority("other").certificate);
    mock_connect("certificate-authority: ca.crt", "token: secret");
    assert_server_refused("certificate");
}
END_TEST

START_TEST(without_an_authority_the_server_is_still_verified)
{
    mock_serve_tls("IP:127.0.0.1", 1);
    mock_connect("", "token: secret");
    assert_server_refused("certificate");
}
END_TEST

START_TEST(a_certificate_for_another_name_is_refused)
{
    mock_serve_tls("DNS:api.test", 1);
    mock_connect("certificate-authority: ca.crt", "token: secret");
    assert_server_refused("name");
    assert_server_refused("name"); /* the first handshake may have left a session to resume */
}
END_TEST

START_TEST(an_expired_certificate_is_refused)
{
    mock_serve_tls("IP:127.0.0.1", -1);
    mock_connect("certificate-authority: ca.crt", "token: secret");
    assert_server_refused("expired");
}
END_TEST

START_TEST(verification_can_be_turned_off)
{
    mock_serve_tls("DNS:api.test", -1);
    mock_connect("insecure-skip-tls-verify: true", "token: secret");
    ck_assert_str_eq(authorization(), "Bearer secret");
}
END_TEST

START_TEST(tls_server_name_changes_the_check_but_not_the_address)
{
    mock_serve_tls("DNS:api.localhost", 1);
    mock_connect("certificate-authority: ca.crt, tls-server-name: api.localhost", "");
    ck_assert_str_eq(mock_header(mock_round_trip(), "Host"), TEXT("127.0.0.1:%d", mock.server->port));

    kube_client_free(mock.client);
    mock_connect("certificate-authority: ca.crt, tls-server-name: other.localhost", "");
    assert_server_refused("other.localhost");
}
END_TEST

START_TEST(a_handshake_that_hangs_is_given_up)
{
    mock_start_tls("");
    ev_io_stop(EV_DEFAULT, &mock.server->listener); /* the kernel still accepts */
    struct mock_outcome *outcome = mock_get();
    mock_advance(9 * SECOND_MS);
    ck_assert_int_eq(outcome->replies, 0);
    mock_advance(2 * SECOND_MS);
    ck_assert(outcome->replies == 1 && outcome->response.code == 0 && !outcome->response.maybe_applied);
    ev_io_start(EV_DEFAULT, &mock.server->listener);
}
END_TEST

START_TEST(certificates_may_stand_in_the_kubeconfig)
{
    mock_serve_tls("IP:127.0.0.1", 1);
    struct mock_identity client = mock_issue(mock.authority, "alice", "DNS:client", 1);
    mock_connect(
        TEXT("certificate-authority-data: %s", base64_encode(unit_arena, mock.authority.certificate)),
        TEXT("client-certificate-data: %s, client-key-data: %s",
             base64_encode(unit_arena, client.certificate), base64_encode(unit_arena, client.key)));
    ck_assert_str_eq(mock_round_trip()->client_name, "alice");
}
END_TEST

START_TEST(a_client_certificate_rotates_only_when_its_key_has_too)
{
    mock_serve_tls("IP:127.0.0.1", 1);
    save_client_certificate("old");
    mock_connect("certificate-authority: ca.crt", "client-certificate: me.crt, client-key: me.key");
    ck_assert_str_eq(mock_round_trip()->client_name, "old");

    mock_write("me.crt", mock_issue(mock.authority, "half", "DNS:client", 1).certificate);
    mock_jump(50 * SECOND_MS);
    ck_assert_str_eq(mock_round_trip()->client_name, "old");

    save_client_certificate("new");
    mock_jump(50 * SECOND_MS);
    ck_assert_str_eq(mock_round_trip()->client_name, "new");
}
END_TEST

START_TEST(a_new_connection_resumes_the_session)
{
    mock_start_tls("");
    mock_drop(mock_round_trip());
    mock_round_trip();
    ck_assert_int_eq(SSL_CTX_sess_hits(mock.server->tls), 1);
}
END_TEST

START_TEST(a_replaced_authority_is_no_longer_trusted)
{
    mock_start_tls("");
    mock_round_trip();
    mock_write("ca.crt", mock_authority("next").certificate);
    mock_jump(50 * SECOND_MS);
    assert_server_refused("certificate");
}
END_TEST

START_TEST(a_token_file_is_read_again_within_a_minute)
{
    mock_write("token", " one\n");
    mock_start_tls("tokenFile: token");
    ck_assert_str_eq(authorization(), "Bearer one");
    mock_write("token", "two");
    mock_jump(49 * SECOND_MS);
    ck_assert_str_eq(authorization(), "Bearer one");
    mock_jump(SECOND_MS);
    ck_assert_str_eq(authorization(), "Bearer two");
}
END_TEST

START_TEST(a_broken_token_file_keeps_the_old_token_and_logs_neither)
{
    mock_write("token", "secret-one");
    mock_start_tls("tokenFile: token");
    mock_round_trip();
    log_set_level(LOG_DEBUG);
    mock_capture_stderr();
    const char *broken[] = {"", "secret-two\r\nInjected: yes", NULL};
    for (size_t i = 0; i < ARRAY_LEN(broken); i++) {
        if (broken[i])
            mock_write("token", broken[i]);
        else
            remove(mock_path("token"));
        mock_jump(50 * SECOND_MS);
        ck_assert_str_eq(authorization(), "Bearer secret-one");
    }
    const char *log = mock_stderr();
    ASSERT_CONTAINS(log, "keeping the old credential");
    ck_assert(!str_contains(log, "secret"));
}
END_TEST

START_TEST(a_401_is_tried_once_more_with_a_fresh_token)
{
    mock_write("token", "old");
    mock_start_tls("tokenFile: token");
    struct mock_outcome *outcome =
        mock_call((struct kube_request){.method = "PUT", .path = "/a", .body = "{}"});
    mock_write("token", "new");
    mock_reply(mock_next(mock.server), 401, "");

    struct mock_request *again = mock_next(mock.server);
    ck_assert_str_eq(mock_header(again, "Authorization"), "Bearer new");
    ck_assert_str_eq(again->body, "{}");
    mock_reply(again, 401, "");
    ck_assert_int_eq(mock_result(outcome)->code, 401);
    ck_assert(!outcome->response.maybe_applied);
}
END_TEST

START_TEST(a_service_account_connects_and_rotates)
{
    mock_serve_tls("IP:127.0.0.1", 1);
    mock_write("token", "one");
    setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1", 1);
    setenv("KUBERNETES_SERVICE_PORT", TEXT("%d", mock.server->port), 1);
    char *error = NULL;
    struct kube_config *config = kube_config_load_in_cluster(mock_path("."), &error);
    ck_assert_msg(config, "%s", error);
    mock.client = kube_client_new(EV_DEFAULT, config, "test");
    ck_assert_str_eq(authorization(), "Bearer one");
    mock_write("token", "two");
    mock_jump(MINUTE_MS);
    ck_assert_str_eq(authorization(), "Bearer two");
}
END_TEST

START_TEST(a_path_prefix_and_a_proxy_are_used)
{
    struct mock_server *target = mock_server_new(NULL);
    mock.server = mock_server_new(NULL);
    setenv("no_proxy", "*", 1);
    const char *cluster = TEXT("server: '%s/gateway/', proxy-url: '%s'", target->url, mock.server->url);
    mock.client = kube_client_new(EV_DEFAULT, mock_config(cluster, ""), "test");
    ck_assert_str_eq(mock_round_trip()->line, TEXT("GET %s/gateway/api", target->url));
    mock_server_free(target);
}
END_TEST

START_TEST(a_proxy_that_refuses_the_tunnel_sees_no_token)
{
    struct mock_server *proxy = mock_server_new(NULL);
    mock_serve_tls("IP:127.0.0.1", 1);
    mock_connect(TEXT("certificate-authority: ca.crt, proxy-url: '%s'", proxy->url), "token: secret");
    struct mock_outcome *outcome = mock_get();
    struct mock_request *request = mock_next(proxy);
    ck_assert_str_eq(request->line, TEXT("CONNECT 127.0.0.1:%d", mock.server->port));
    ck_assert(!str_contains(request->head, "secret"));
    mock_reply(request, 403, "");
    ASSERT_CONTAINS(mock_result(outcome)->message, "403");
    ck_assert(outcome->response.code == 0 && !outcome->response.maybe_applied);
    mock_server_free(proxy);
}
END_TEST

START_TEST(libcurls_own_proxy_variables_are_ignored)
{
    struct mock_server *proxy = mock_server_new(NULL);
    setenv("ALL_PROXY", proxy->url, 1);
    setenv("http_proxy", proxy->url, 1);
    mock_start_plain();
    ck_assert_str_eq(mock_round_trip()->line, "GET /api");
    mock_server_free(proxy);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    mock_cluster_add_fixture(tests);
    tcase_add_test(tests, a_token_goes_to_a_verified_server);
    tcase_add_test(tests, a_user_name_and_password_are_encoded);
    tcase_add_test(tests, no_credential_travels_in_the_clear);
    tcase_add_test(tests, a_server_of_another_authority_is_refused);
    tcase_add_test(tests, without_an_authority_the_server_is_still_verified);
    tcase_add_test(tests, a_certificate_for_another_name_is_refused);
    tcase_add_test(tests, an_expired_certificate_is_refused);
    tcase_add_test(tests, verification_can_be_turned_off);
    tcase_add_test(tests, tls_server_name_changes_the_check_but_not_the_address);
    tcase_add_test(tests, a_handshake_that_hangs_is_given_up);
    tcase_add_test(tests, certificates_may_stand_in_the_kubeconfig);
    tcase_add_test(tests, a_client_certificate_rotates_only_when_its_key_has_too);
    tcase_add_test(tests, a_new_connection_resumes_the_session);
    tcase_add_test(tests, a_replaced_authority_is_no_longer_trusted);
    tcase_add_test(tests, a_token_file_is_read_again_within_a_minute);
    tcase_add_test(tests, a_broken_token_file_keeps_the_old_token_and_logs_neither);
    tcase_add_test(tests, a_401_is_tried_once_more_with_a_fresh_token);
    tcase_add_test(tests, a_service_account_connects_and_rotates);
    tcase_add_test(tests, a_path_prefix_and_a_proxy_are_used);
    tcase_add_test(tests, a_proxy_that_refuses_the_tunnel_sees_no_token);
    tcase_add_test(tests, libcurls_own_proxy_variables_are_ignored);
}
