/* Exec credential plugins, played by shell scripts. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kube/plugin.h"
#include "mock_cluster.h"
#include "util/base64.h"
#include "util/clock.h"
#include "util/timefmt.h"

#define V1BETA1 "client.authentication.k8s.io/v1beta1"
#define EXEC(more) "exec: {apiVersion: " V1BETA1 ", command: ./plugin, " more "}"

static void install(const char *script)
{
    mock_write("plugin", TEXT("#!/bin/sh\nprintf x >>runs\n%s\n", script));
}

static void set_status(const char *members)
{
    mock_write("reply", mock_json(TEXT("{'kind':'ExecCredential','apiVersion':'%s','status':{%s}}", V1BETA1,
                                       members)));
}

static void set_token(const char *token, int64_t life_ms)
{
    set_status(
        TEXT("'token':'%s','expirationTimestamp':'%s'", token, time_text(clock_now_ms() + life_ms).text));
}

static const char *authorization(void)
{
    return mock_header(mock_round_trip(), "Authorization");
}

START_TEST(a_plugin_gets_its_arguments_and_environment_and_no_more)
{
    int inheritable = fcntl(STDERR_FILENO, F_DUPFD, 50);
    setenv("KEPT", "inherited", 1);
    setenv("MODE", "inherited", 1);
    install(
        TEXT("printf '%%s|' \"$@\" \"$KEPT\" \"$MODE\" \"$(cat)\" >seen; test -e /dev/fd/%d || cat reply\n"
             "printf %%s \"$KUBERNETES_EXEC_INFO\" >info",
             inheritable));
    set_status("'token':'secret'");
    mock_start_tls(EXEC("args: ['a b', '$HOME;'], env: [{name: MODE, value: added}]"));
    ck_assert_str_eq(authorization(), "Bearer secret");
    ck_assert_str_eq(mock_read("seen"), "a b|$HOME;|inherited|added||");
    ck_assert_str_eq(mock_read("info"), mock_json("{'apiVersion':'" V1BETA1 "','kind':'ExecCredential',"
                                                  "'spec':{'interactive':false}}"));
    close(inheritable);
}
END_TEST

START_TEST(a_plugin_may_ask_about_the_cluster)
{
    install("printf %s \"$KUBERNETES_EXEC_INFO\" >info; cat reply");
    set_status("'token':'secret'");
    mock_serve_tls("IP:127.0.0.1", 1);
    mock_connect("certificate-authority: ca.crt,"
                 "extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: us}}]",
                 EXEC("provideClusterInfo: true"));
    mock_round_trip();
    ASSERT_CONTAINS(mock_read("info"),
                    mock_json(TEXT("'cluster':{'server':'%s','certificate-authority-data':'%s',"
                                   "'config':{'audience':'us'}}",
                                   mock.server->url, base64_encode(unit_arena, mock.authority.certificate))));
}
END_TEST

START_TEST(a_plugin_may_give_a_certificate)
{
    install("cat reply");
    mock_start_tls(EXEC(""));
    struct mock_identity client = mock_issue(mock.authority, "alice", "DNS:client", 1);
    set_status(TEXT("'clientCertificateData':%s,'clientKeyData':%s",
                    mock_keep(json_finish(json_string(client.certificate))),
                    mock_keep(json_finish(json_string(client.key)))));
    ck_assert_str_eq(mock_round_trip()->client_name, "alice");
}
END_TEST

START_TEST(a_static_token_turns_the_plugin_off)
{
    install("cat reply");
    mock_start_tls("token: fixed, " EXEC(""));
    ck_assert_str_eq(authorization(), "Bearer fixed");
    ck_assert_str_eq(mock_read("runs"), "");
}
END_TEST

START_TEST(many_calls_and_many_401s_share_one_run)
{
    install("cat reply");
    set_status("'token':'old'");
    mock_start_tls(EXEC(""));
    struct mock_request *refused[3];
    for (size_t i = 0; i < ARRAY_LEN(refused); i++)
        mock_get();
    for (size_t i = 0; i < ARRAY_LEN(refused); i++)
        refused[i] = mock_next(mock.server);
    ck_assert_str_eq(mock_read("runs"), "x");

    set_status("'token':'new'");
    for (size_t i = 0; i < ARRAY_LEN(refused); i++) {
        mock_reply(refused[i], 401, "");
        ck_assert_str_eq(mock_header(mock_next(mock.server), "Authorization"), "Bearer new");
    }
    mock_jump(30 * MINUTE_MS);
    ck_assert_str_eq(authorization(), "Bearer new");
    ck_assert_str_eq(mock_read("runs"), "xx");
}
END_TEST

START_TEST(a_token_is_renewed_early_without_holding_calls_up)
{
    install("cat reply");
    set_token("old", 10 * MINUTE_MS);
    mock_start_tls(EXEC(""));
    mock_round_trip();
    set_token("new", HOUR_MS);
    mock_jump(8 * MINUTE_MS);
    ck_assert_str_eq(authorization(), "Bearer old");
    ck_assert_str_eq(mock_read("runs"), "x");

    mock_jump(90 * SECOND_MS);
    ck_assert_str_eq(authorization(), "Bearer old");
    MOCK_WAIT(str_eq(authorization(), "Bearer new"));
    ck_assert_str_eq(mock_read("runs"), "xx");
}
END_TEST

START_TEST(an_expired_token_is_not_sent)
{
    install("cat reply");
    set_token("old", 10 * MINUTE_MS);
    mock_start_tls(EXEC(""));
    mock_round_trip();
    mock_jump(10 * MINUTE_MS);
    set_token("new", HOUR_MS);
    ck_assert_str_eq(authorization(), "Bearer new");
}
END_TEST

START_TEST(a_failure_is_explained_without_the_token_and_is_not_final)
{
    static const struct {
        const char *script, *status, *message;
    } cases[] = {
        {"cat reply; echo 'log in first' >&2; exit 3", "'token':'secret'", "status 3: log in first"},
        {"kill -9 $$", "", "killed by signal 9"},
        {"echo secret", "", "must print an ExecCredential of " V1BETA1},
        {"sed s/v1beta1/v1/ reply", "'token':'secret'", "must print an ExecCredential of " V1BETA1},
        {"cat reply", "", "neither a token nor a certificate"},
        {"cat reply", "'token':'secret\\r\\nA: b'", "one line of text"},
        {"cat reply", "'token':'secret','expirationTimestamp':'soon'", "RFC 3339"},
        {"cat reply", "'clientCertificateData':'secret'", "not in PEM form"},
        {"yes secret", "", "more than 1 MiB"},
    };
    mock_start_tls(EXEC("installHint: Install it with gcloud."));
    ASSERT_CONTAINS(mock_result(mock_get())->message, "plugin: it is not installed. Install it with gcloud.");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        install(cases[i].script);
        set_status(cases[i].status);
        const struct kube_response *response = mock_result(mock_get());
        ASSERT_CONTAINS(response->message, cases[i].message);
        ck_assert(!response->maybe_applied && !str_contains(response->message, "secret"));
    }
    install("cat reply");
    set_status("'token':'good'");
    ck_assert_str_eq(authorization(), "Bearer good");
}
END_TEST

static bool has_ended(const char *pid)
{
    char state = 'Z';
    FILE *file = fopen(TEXT("/proc/%s/stat", pid), "r");
    if (file) {
        state = fscanf(file, "%*s %*s %c", &state) == 1 && state != 'Z' ? 'R' : 'Z';
        fclose(file);
    }
    return state == 'Z';
}

START_TEST(a_plugin_that_hangs_is_killed_with_its_children)
{
    install("sleep 100 & printf $! >child; wait");
    mock_start_tls(EXEC(""));
    struct mock_outcome *hasty = mock_get();
    struct mock_outcome *patient = mock_call((struct kube_request){.path = "/", .timeout_ms = HOUR_MS});
    MOCK_WAIT(*mock_read("child"));
    mock_jump(31 * SECOND_MS);
    ASSERT_CONTAINS(mock_result(hasty)->message, "plugin: no answer in 30s");
    ck_assert(!has_ended(mock_read("child")));
    mock_jump(30 * SECOND_MS);
    ASSERT_CONTAINS(mock_result(patient)->message, "did not finish in 1m");
    MOCK_WAIT(has_ended(mock_read("child")));
}
END_TEST

START_TEST(freeing_the_client_ends_its_plugin)
{
    install("printf $$ >pid; exec sleep 100");
    mock_start_tls(EXEC(""));
    mock_get();
    MOCK_WAIT(*mock_read("pid"));
    kube_client_free(mock.client);
    mock.client = NULL;
    ck_assert(has_ended(mock_read("pid")));
}
END_TEST

static void keep_token(void *user, const cJSON *reply, const char *error)
{
    *(const char **)user = TEXT("%s", str_or(error, str_or(json_text_at(reply, "status.token"), "")));
}

START_TEST(a_plugin_runs_on_a_loop_other_than_the_default)
{
    install("cat reply");
    set_status("'token':'secret'");
    struct ev_loop *loop = ev_loop_new(0);
    struct kube_config *config = mock_config("server: 'https://127.0.0.1:1'", EXEC(""));
    const char *token = NULL;
    kube_plugin_run(loop, config, HOUR_MS, keep_token, (void *)&token);
    while (ev_run(loop, EVRUN_NOWAIT)) {
        mock_jump(1);
        mock_yield();
    }
    ck_assert_pstr_eq(token, "secret");
    kube_config_free(config);
    ev_loop_destroy(loop);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    mock_cluster_add_fixture(tests);
    tcase_add_test(tests, a_plugin_gets_its_arguments_and_environment_and_no_more);
    tcase_add_test(tests, a_plugin_may_ask_about_the_cluster);
    tcase_add_test(tests, a_plugin_may_give_a_certificate);
    tcase_add_test(tests, a_static_token_turns_the_plugin_off);
    tcase_add_test(tests, many_calls_and_many_401s_share_one_run);
    tcase_add_test(tests, a_token_is_renewed_early_without_holding_calls_up);
    tcase_add_test(tests, an_expired_token_is_not_sent);
    tcase_add_test(tests, a_failure_is_explained_without_the_token_and_is_not_final);
    tcase_add_test(tests, a_plugin_that_hangs_is_killed_with_its_children);
    tcase_add_test(tests, freeing_the_client_ends_its_plugin);
    tcase_add_test(tests, a_plugin_runs_on_a_loop_other_than_the_default);
}
