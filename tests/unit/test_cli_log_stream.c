#include <string.h>
#include <unistd.h>

#include "cluster/log_stream.h"
#include "mock_home.h"
#include "mock_server.h"
#include "unit.h"

/* A log is read twice, as after a broken connection. "|" parts the chunks. */
static const struct {
    const char *prefix, *first, *second, *printed;
} cases[] = {
    {NULL, "one\ntw", "o|ne\n|two\n", "one\ntwo\n"},
    {NULL, "one\n", "one\n", "one\n"},
    {NULL, "step 1\n", "step |2\n", "step 1\nstep 2\n"}, /* rotated */
    {"[0/1] ", "one\ntw", "one\ntwo\nthr|ee", "[0/1] one\n[0/1] two\n[0/1] three\n"},
};

static void serve(struct cli *cli, struct log_stream *stream, struct mock_server *server, const char *chunks)
{
    log_stream_open(cli, stream);
    struct mock_request *request = mock_next(server);
    mock_begin(request);
    for (char *rest = arena_strdup(unit_arena, chunks); rest; mock_settle())
        mock_chunk(request, strsep(&rest, "|"));
    mock_end(request);
    MOCK_WAIT(!stream->call);
}

START_TEST(test_a_second_request_adds_only_what_is_new)
{
    struct mock_server *server = mock_server_new(NULL);
    mock_write(".kube/config",
               arena_printf(unit_arena,
                            "{current-context: c, contexts: [{name: c, context: {cluster: c}}],"
                            " clusters: [{name: c, cluster: {server: '%s'}}]}",
                            server->url));
    int usual_output = dup(STDOUT_FILENO);
    ck_assert_int_ge(usual_output, 0);
    ck_assert_ptr_nonnull(freopen(mock_path("output"), "w", stdout));
    struct cli cli = {.arena = unit_arena};
    struct log_stream stream = {
        .path = xstrdup("/log?follow=true"), .prefix = xstrdup(cases[_i].prefix), .tail = UNSET};
    serve(&cli, &stream, server, cases[_i].first);
    serve(&cli, &stream, server, cases[_i].second);
    log_stream_fini(&stream);
    fflush(stdout);
    dup2(usual_output, STDOUT_FILENO);
    close(usual_output);
    ck_assert_str_eq(mock_read("output"), cases[_i].printed);
    cluster_free(cli.cluster);
    mock_server_free(server);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_loop_set_up, mock_loop_tear_down);
    ADD_TABLE_TEST(tests, test_a_second_request_adds_only_what_is_new, cases);
}
