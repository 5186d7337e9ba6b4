#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include "mock_cluster.h"
#include "util/timefmt.h"

static struct mock_outcome *post(void)
{
    return mock_call((struct kube_request){.method = "POST", .path = "/jobs", .body = "{}"});
}

START_TEST(a_get_names_us_and_brings_its_body)
{
    struct mock_outcome *outcome = mock_get();
    struct mock_request *request = mock_next(mock.server);
    ASSERT_CONTAINS(request->head, "GET /api HTTP/1.1\r\n");
    ck_assert_str_eq(mock_header(request, "User-Agent"), "slicegate-test");
    ck_assert_str_eq(mock_header(request, "Accept"), "application/json");
    mock_reply(request, 200, "{\"a\": 1}");
    ck_assert(kube_succeeded(mock_result(outcome)));
    ck_assert_str_eq(outcome->body, "{\"a\":1}");
}
END_TEST

START_TEST(a_large_write_is_copied_and_sent_without_asking_first)
{
    const char *type = "application/merge-patch+json", *body = mock_repeat("x", 2U << 20U);
    char *scratch = arena_strdup(unit_arena, body);
    mock_call((struct kube_request){.method = "PATCH", .path = "/a", .body = scratch, .content_type = type});
    scratch[0] = '!';
    struct mock_request *request = mock_next(mock.server);
    ck_assert_str_eq(request->line, "PATCH /a");
    ck_assert_str_eq(mock_header(request, "Content-Type"), type);
    ck_assert_str_eq(mock_header(request, "Expect"), "");
    ck_assert(str_eq(request->body, body));
}
END_TEST

START_TEST(a_delete_carries_its_preconditions)
{
    const char *body = mock_json("{'preconditions':{'uid':'u'}}");
    mock_call((struct kube_request){.method = "DELETE", .path = "/a", .body = body});
    struct mock_request *request = mock_next(mock.server);
    ck_assert_str_eq(request->line, "DELETE /a");
    ck_assert_str_eq(mock_header(request, "Content-Type"), "application/json");
    ck_assert_str_eq(request->body, body);
}
END_TEST

START_TEST(a_gzip_reply_is_unpacked)
{
    static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 22\r\n\r\n"
                                "\x1f\x8b\x08\0\0\0\0\0\0\x03\xab\xae\x05\0\x43\xbf\xa6\xa3\x02\0\0\0";
    struct mock_outcome *outcome = mock_get();
    struct mock_request *request = mock_next(mock.server);
    ck_assert_str_eq(mock_header(request, "Accept-Encoding"), "gzip");
    mock_send(request, reply, sizeof reply - 1);
    ck_assert_int_eq(mock_result(outcome)->code, 200);
    ck_assert_str_eq(outcome->body, "{}");
}
END_TEST

START_TEST(a_refusal_is_described_and_never_retried)
{
    static const struct {
        int code;
        const char *header, *body, *reason, *message;
        bool maybe_applied;
        int64_t retry_after_ms;
    } cases[] = {
        {409, "A: b", "{'reason':'AlreadyExists','message':'taken'}", "AlreadyExists", "taken", false, 0},
        {409, "A: b", "{'reason':'Conflict','message':'a\\nb\\u001b'}", "Conflict", "a b", false, 0},
        {403, "A: b", "", "", "HTTP 403", false, 0},
        {422, "A: b", "{'reason':7,'message':[]}", "", "HTTP 422: {'reason':7,'message':[]}", false, 0},
        {302, "Location: /elsewhere", "", "", "HTTP 302", false, 0},
        {429, "Retry-After: 3", "slow down\n", "", "HTTP 429: slow down", false, 3000},
        {429, "Retry-After: 99999", "", "", "HTTP 429", false, 300000},
        {429, "Retry-After: soon", "", "", "HTTP 429", false, 0},
        {500, "A: b", "{'message':'m','details':{'retryAfterSeconds':2}}", "", "m", true, 2000},
        {502, "A: b", "<h1>Bad Gateway</h1>", "", "HTTP 502: <h1>Bad Gateway</h1>", true, 0},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct mock_outcome *outcome = post();
        mock_reply_with(mock_next(mock.server), cases[i].code, cases[i].header, mock_json(cases[i].body));
        const struct kube_response *response = mock_result(outcome);
        ck_assert_int_eq(response->code, cases[i].code);
        ck_assert_str_eq(response->reason, cases[i].reason);
        ck_assert_str_eq(response->message, mock_json(cases[i].message));
        ck_assert_int_eq(response->maybe_applied, cases[i].maybe_applied);
        ck_assert_int_eq(response->retry_after_ms, cases[i].retry_after_ms);
    }
    mock_advance(10 * SECOND_MS);
    ck_assert_uint_eq(mock.server->requests.len, 0);
    ck_assert_uint_eq(mock.server->connections.len, 1);
}
END_TEST

START_TEST(a_write_that_never_left_did_nothing)
{
    mock_server_stop(mock.server);
    const struct kube_response *response = mock_result(post());
    ck_assert_int_eq(response->code, 0);
    ck_assert(!response->maybe_applied);
    ASSERT_CONTAINS(response->message, "127.0.0.1");
}
END_TEST

START_TEST(a_write_whose_reply_is_cut_may_have_landed)
{
    for (int begun = 0; begun <= 1; begun++) {
        struct mock_outcome *outcome = post();
        struct mock_request *request = mock_next(mock.server);
        if (begun)
            mock_begin(request);
        mock_drop(request);
        ck_assert_int_eq(mock_result(outcome)->code, 0);
        ck_assert(outcome->response.maybe_applied);
    }
}
END_TEST

START_TEST(a_conflict_with_libcurls_own_first_copy_may_have_landed)
{
    mock_round_trip();
    struct mock_outcome *outcome = post();
    mock_drop(mock_next(mock.server));
    mock_reply(mock_next(mock.server), 409, "");
    ck_assert_int_eq(mock_result(outcome)->code, 409);
    ck_assert(outcome->response.maybe_applied);
}
END_TEST

START_TEST(a_first_copy_may_have_landed_though_the_second_cannot_connect)
{
    mock_round_trip();
    struct mock_outcome *outcome = post();
    mock_next(mock.server);
    mock_server_stop(mock.server);
    ck_assert_int_eq(mock_result(outcome)->code, 0);
    ck_assert(outcome->response.maybe_applied);
}
END_TEST

START_TEST(a_timeout_closes_the_socket_even_if_bytes_trickle_in)
{
    struct mock_outcome *outcome = post();
    struct mock_request *request = mock_next(mock.server);
    mock_begin(request);
    for (int second = 0; second < 30; second++) {
        ck_assert_int_eq(outcome->replies, 0);
        mock_chunk(request, " ");
        mock_advance(SECOND_MS);
    }
    ASSERT_CONTAINS(mock_result(outcome)->message, "timed out after 30s");
    ck_assert(outcome->response.maybe_applied);
    MOCK_WAIT(!mock_is_open(request));
}
END_TEST

START_TEST(after_a_timeout_idle_connections_are_not_trusted)
{
    struct mock_outcome *silent = mock_get();
    mock_next(mock.server);
    struct mock_request *idle = mock_round_trip();
    MOCK_ADVANCE_UNTIL(silent->replies);
    ck_assert_ptr_ne(mock_round_trip()->connection, idle->connection);
    ck_assert(!mock_is_open(idle));
}
END_TEST

START_TEST(a_reply_that_came_while_the_loop_was_held_up_counts)
{
    struct mock_outcome *outcome = post();
    mock_reply(mock_next(mock.server), 201, "{}");
    mock_jump(MINUTE_MS);
    ck_assert_int_eq(mock_result(outcome)->code, 201);
}
END_TEST

START_TEST(the_kernel_is_asked_to_find_dead_peers)
{
    mock_round_trip();
    int tuned = 0;
    for (int fd = 0; fd < 64; fd++) {
        int keepalive = 0, timeout_ms = 0;
        getsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &keepalive, &(socklen_t){sizeof keepalive});
        getsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout_ms, &(socklen_t){sizeof timeout_ms});
        tuned += keepalive && timeout_ms == 45000;
    }
    ck_assert_int_eq(tuned, 1);
}
END_TEST

START_TEST(a_burst_goes_out_side_by_side_and_keeps_its_connections)
{
    enum { BURST = 64 };
    for (int round = 0; round < 2; round++) {
        struct mock_outcome *outcomes[BURST];
        for (int i = 0; i < BURST; i++)
            outcomes[i] = mock_call((struct kube_request){.path = TEXT("/%d", i)});
        MOCK_WAIT(mock.server->requests.len == BURST);
        for (int i = 0; i < BURST; i++) {
            struct mock_request *request = mock_next(mock.server);
            mock_reply(request, 200, request->line + strlen("GET /"));
        }
        for (int i = 0; i < BURST; i++) {
            mock_result(outcomes[i]);
            ck_assert_str_eq(outcomes[i]->body, TEXT("%d", i));
        }
    }
    ck_assert_uint_eq(mock.server->connections.len, BURST);
}
END_TEST

static size_t count_open(const struct vec *requests)
{
    size_t count = 0;
    VEC_EACH(struct mock_request, request, requests)
        count += mock_is_open(request);
    return count;
}

START_TEST(the_connections_of_a_burst_are_closed_as_later_requests_end)
{
    enum { BURST = 64, KEPT = 32 };
    struct vec outcomes = {0}, requests = {0};
    for (int i = 0; i < BURST; i++)
        vec_push_in(unit_arena, &outcomes, mock_get());
    while (requests.len < BURST)
        vec_push_in(unit_arena, &requests, mock_next(mock.server));
    VEC_EACH(struct mock_request, request, &requests)
        mock_reply(request, 200, "{}");
    VEC_EACH(struct mock_outcome, outcome, &outcomes)
        mock_result(outcome);
    for (int i = 0; i < BURST; i++)
        mock_round_trip();
    ck_assert_uint_eq(count_open(&requests), KEPT);
    ck_assert_uint_eq(mock.server->connections.len, BURST);
}
END_TEST

static struct kube_call *rivals[2];

static void cancel_rival(void *user, const struct kube_response *response)
{
    ck_assert_int_eq(response->code, 200);
    ck_assert_ptr_nonnull(rivals[0]);
    kube_cancel(rivals[user == &rivals[0]]);
    rivals[0] = rivals[1] = NULL;
    mock_get();
}

START_TEST(a_callback_may_cancel_and_send)
{
    for (int i = 0; i < 2; i++)
        rivals[i] = kube_send(mock.client, &(struct kube_request){.path = "/a"}, cancel_rival, &rivals[i]);
    struct mock_request *first = mock_next(mock.server), *second = mock_next(mock.server);
    mock_reply(first, 200, "{}");
    mock_reply(second, 200, "{}");
    ck_assert_str_eq(mock_next(mock.server)->line, "GET /api");
}
END_TEST

START_TEST(cancelled_calls_never_call_back)
{
    struct mock_outcome *cancelled = mock_get();
    mock_reply(mock_next(mock.server), 200, "{}");
    kube_cancel(cancelled->call);
    struct mock_outcome *abandoned = mock_get();
    mock_next(mock.server);
    kube_client_free(mock.client);
    mock.client = NULL;
    mock_jump(MINUTE_MS);
    mock_settle();
    ck_assert_int_eq(cancelled->replies + abandoned->replies, 0);
}
END_TEST

START_TEST(an_endless_reply_is_refused)
{
    struct mock_outcome *outcome = mock_get();
    struct mock_request *request = mock_next(mock.server);
    const char *mebibyte = mock_repeat("x", 1U << 20U);
    mock_begin(request);
    for (int i = 0; i < 33; i++)
        mock_chunk(request, mebibyte);
    ck_assert_str_eq(mock_result(outcome)->message, "the reply is larger than 32 MiB");
}
END_TEST

START_TEST(names_stay_inside_their_path_segment)
{
    struct buf path = {0};
    buf_puts(&path, "/pods/../");
    kube_escape(&path, "a-_.~/b?c=d&e %\r\n\xc3\xa9");
    mock_call((struct kube_request){.path = buf_move_to(&path, unit_arena)});
    ck_assert_str_eq(mock_next(mock.server)->line, "GET /pods/../a-_.~%2Fb%3Fc%3Dd%26e%20%25%0D%0A%C3%A9");

    const struct kube_response *unescaped =
        mock_result(mock_call((struct kube_request){.path = "/a\r\nB: c"}));
    ck_assert(unescaped->code == 0 && !unescaped->maybe_applied);
}
END_TEST

START_TEST(unread_parts_are_cut_only_from_a_success)
{
    static const struct json_cut unread[] = {{.key = "message"}, {0}};
    for (int code = 200; code <= 400; code += 200) {
        struct mock_outcome *outcome = mock_call((struct kube_request){.path = "/a", .unread = unread});
        mock_reply(mock_next(mock.server), code, mock_json("{'message':'m'}"));
        mock_result(outcome);
        ck_assert_str_eq(outcome->body, mock_json(code == 200 ? "{'message':null}" : "{'message':'m'}"));
    }
}
END_TEST

START_TEST(a_body_is_ignored_only_in_a_success)
{
    for (int code = 200; code <= 400; code += 200) {
        struct mock_outcome *outcome = mock_call((struct kube_request){.path = "/a", .ignores_body = true});
        mock_reply(mock_next(mock.server), code, mock_json("{'message':'m'}"));
        const struct kube_response *response = mock_result(outcome);
        ck_assert_int_eq(response->code, code);
        ck_assert_str_eq(outcome->body, code == 200 ? "" : mock_json("{'message':'m'}"));
    }
}
END_TEST

START_TEST(compression_can_be_declined)
{
    struct kube_config *config = mock_config(TEXT("server: 'http://127.0.0.1:%d'", mock.server->port), "");
    kube_config_disable_compression(config);
    kube_client_free(mock.client);
    mock.client = kube_client_new(EV_DEFAULT, config, "slicegate-test");
    ck_assert_str_eq(mock_header(mock_round_trip(), "Accept-Encoding"), "");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    mock_cluster_add_fixture(tests);
    tcase_add_checked_fixture(tests, mock_start_plain, NULL);
    tcase_add_test(tests, a_get_names_us_and_brings_its_body);
    tcase_add_test(tests, a_large_write_is_copied_and_sent_without_asking_first);
    tcase_add_test(tests, a_delete_carries_its_preconditions);
    tcase_add_test(tests, a_gzip_reply_is_unpacked);
    tcase_add_test(tests, a_refusal_is_described_and_never_retried);
    tcase_add_test(tests, a_write_that_never_left_did_nothing);
    tcase_add_test(tests, a_write_whose_reply_is_cut_may_have_landed);
    tcase_add_test(tests, a_conflict_with_libcurls_own_first_copy_may_have_landed);
    tcase_add_test(tests, a_first_copy_may_have_landed_though_the_second_cannot_connect);
    tcase_add_test(tests, a_timeout_closes_the_socket_even_if_bytes_trickle_in);
    tcase_add_test(tests, after_a_timeout_idle_connections_are_not_trusted);
    tcase_add_test(tests, a_reply_that_came_while_the_loop_was_held_up_counts);
    tcase_add_test(tests, the_kernel_is_asked_to_find_dead_peers);
    tcase_add_test(tests, a_burst_goes_out_side_by_side_and_keeps_its_connections);
    tcase_add_test(tests, the_connections_of_a_burst_are_closed_as_later_requests_end);
    tcase_add_test(tests, a_callback_may_cancel_and_send);
    tcase_add_test(tests, cancelled_calls_never_call_back);
    tcase_add_test(tests, an_endless_reply_is_refused);
    tcase_add_test(tests, names_stay_inside_their_path_segment);
    tcase_add_test(tests, unread_parts_are_cut_only_from_a_success);
    tcase_add_test(tests, a_body_is_ignored_only_in_a_success);
    tcase_add_test(tests, compression_can_be_declined);
}
