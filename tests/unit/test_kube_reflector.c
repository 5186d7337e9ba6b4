#include <stdlib.h>
#include <string.h>

#include "kube/reflector.h"
#include "kube/split.h"
#include "mock_cluster.h"
#include "util/clock.h"
#include "util/timefmt.h"

#define FIRST_PAGE "GET /nodes?limit=500"
#define PROBE "GET /nodes?limit=1"

static struct kube_reflector *reflector;
static struct buf heard;         /* one word for each callback */
static const char *last_message; /* of an interruption */
static const char *free_at;      /* the word at which the consumer frees the reflector */

static void hear(const char *word)
{
    ck_assert_msg(reflector, "\"%s\" came from a reflector that is freed or not yet returned", word);
    buf_printf(&heard, "%s%s", heard.len ? " " : "", word);
    if (str_eq(word, free_at)) {
        kube_reflector_free(reflector);
        reflector = NULL;
    }
}

/* What the consumer was told since the last time. */
static const char *news(void)
{
    mock_settle();
    return buf_move_to(&heard, unit_arena);
}

#define ASSERT_NEWS(expected)                                                                                \
    do {                                                                                                     \
        MOCK_WAIT(heard.len >= strlen(expected));                                                            \
        ck_assert_str_eq(news(), expected);                                                                  \
    } while (0)

static void on_listing(void *user)
{
    (void)user;
    hear("listing");
}

static void on_object(void *user, const cJSON *object, bool deleted)
{
    (void)user;
    hear(TEXT("%c%s", deleted ? '-' : '+', str_or(json_text_at(object, "metadata.name"), "?")));
}

static void on_listed(void *user, const char *version)
{
    (void)user;
    hear(TEXT("listed@%s", version));
}

static void on_interrupted(void *user, const struct kube_response *why)
{
    (void)user;
    last_message = TEXT("%s", why->message);
    hear(TEXT("stale:%d", why->code));
}

static void on_resumed(void *user)
{
    (void)user;
    hear("resumed");
}

static void reflect(struct kube_reflector_options options)
{
    if (!mock.client)
        mock_start_plain();
    options.path = "/nodes";
    options.listing = on_listing;
    options.object = on_object;
    options.listed = on_listed;
    options.interrupted = on_interrupted;
    options.resumed = on_resumed;
    reflector = kube_reflector_new(mock.client, &options);
}

static void tear_down(void)
{
    kube_reflector_free(reflector);
    buf_fini(&heard);
}

static const char *node(const char *name, const char *version)
{
    return mock_json(TEXT("{'metadata':{'name':'%s','resourceVersion':'%s'}}", name, version));
}

static const char *event(const char *type, const char *object)
{
    return mock_json(TEXT("{'type':'%s','object':%s}\n", type, object));
}

static const char *page(const char *version, const char *next, const char *items)
{
    return mock_json(
        TEXT("{'metadata':{'resourceVersion':'%s','continue':'%s'},'items':[%s]}", version, next, items));
}

static struct mock_request *expect(const char *line)
{
    struct mock_request *request = mock_next_later(mock.server);
    ck_assert_str_eq(request->line, line);
    return request;
}

static struct mock_request *expect_watch(const char *version)
{
    struct mock_request *request = mock_next_later(mock.server);
    ASSERT_CONTAINS(request->line, "GET /nodes?watch=true&allowWatchBookmarks=true&timeoutSeconds=");
    ck_assert_msg(str_ends(request->line, TEXT("&resourceVersion=%s", version)), "%s", request->line);
    return request;
}

/* After a failure it first makes sure that the server has got that far. */
static struct mock_request *expect_watch_again(const char *version)
{
    mock_reply(expect(PROBE), 200, page(version, "", ""));
    return expect_watch(version);
}

/* Lists the node "a" at version 10, and returns the watch that follows, unanswered. */
static struct mock_request *synchronize(void)
{
    reflect((struct kube_reflector_options){0});
    mock_reply(expect(FIRST_PAGE), 200, page("10", "", node("a", "9")));
    ASSERT_NEWS("listing +a listed@10");
    return expect_watch("10");
}

static struct mock_request *open_watch(void)
{
    struct mock_request *watch = synchronize();
    mock_begin(watch);
    return watch;
}

START_TEST(a_list_is_paged_until_the_token_is_empty)
{
    reflect((struct kube_reflector_options){0});
    mock_reply(expect(FIRST_PAGE), 200, page("7", "a+b/=", TEXT("%s,%s", node("a", "1"), node("b", "2"))));
    mock_reply(expect(FIRST_PAGE "&continue=a%2Bb%2F%3D"), 200, page("7", "more", ""));
    struct mock_request *last = expect(FIRST_PAGE "&continue=more");
    ASSERT_NEWS("listing +a +b");
    mock_reply(last, 200, page("1234567890123456789", "", node("c", "3")));
    ASSERT_NEWS("+c listed@1234567890123456789");
    expect_watch("1234567890123456789");
}
END_TEST

START_TEST(selectors_and_metadata_only_apply_to_list_and_watch)
{
    const char *selectors = "&labelSelector=a%20in%20%28b%2Cc%29&fieldSelector=d%21%3De";
    reflect((struct kube_reflector_options){
        .label_selector = "a in (b,c)", .field_selector = "d!=e", .metadata_only = true});
    struct mock_request *list = expect(TEXT(FIRST_PAGE "%s", selectors));
    ASSERT_CONTAINS(mock_header(list, "Accept"), ";as=PartialObjectMetadataList;");
    mock_reply(list, 200, mock_json("{'metadata':{'resourceVersion':'1'},'items':null}"));
    ASSERT_CONTAINS(mock_header(expect_watch(TEXT("1%s", selectors)), "Accept"),
                    ";as=PartialObjectMetadata;");
}
END_TEST

START_TEST(a_failed_page_is_repeated_but_an_expired_token_starts_over)
{
    reflect((struct kube_reflector_options){0});
    mock_reply(expect(FIRST_PAGE), 200, page("7", "t", node("a", "1")));
    mock_reply(expect(FIRST_PAGE "&continue=t"), 503, "");
    mock_reply(expect(FIRST_PAGE "&continue=t"), 410, "");
    mock_reply(expect(FIRST_PAGE), 200, page("8", "", node("b", "8")));
    ASSERT_NEWS("listing +a stale:503 stale:410 listing +b listed@8");
}
END_TEST

START_TEST(only_a_whole_list_counts)
{
    static const char *const bodies[] = {
        "<html>Please log in</html>",
        "",
        "{'metadata':{'resourceVersion':'1'}}",
        "{'metadata':{},'items':[]}",
        "{'metadata':{'resourceVersion':'1'},'items':[",
        "{'metadata':{'resourceVersion':'1'},'items':{'a':1}}",
    };
    reflect((struct kube_reflector_options){0});
    for (size_t i = 0; i < ARRAY_LEN(bodies); i++) {
        mock_reply(expect(FIRST_PAGE), 200, mock_json(bodies[i]));
        ASSERT_NEWS("listing stale:0");
        ck_assert_str_eq(last_message, "the reply is not a Kubernetes list");
    }
    struct mock_request *cut = expect(FIRST_PAGE);
    mock_begin(cut);
    mock_chunk(cut, page("1", "", ""));
    mock_drop(cut);
    ASSERT_NEWS("listing stale:0");
}
END_TEST

static void trickle(struct mock_request *request, const char *text)
{
    for (; *text; text++) {
        mock_chunk(request, TEXT("%c", *text));
        mock_settle();
    }
}

START_TEST(lists_and_events_may_be_split_anywhere)
{
    reflect((struct kube_reflector_options){0});
    struct mock_request *list = expect(FIRST_PAGE);
    mock_begin(list);
    trickle(list,
            mock_json("{ 'other': {'items':[1]}, 'items' : [\n{'x':[1,{}],'metadata':{'name':'],\\'{\\\\'}} ,"
                      "{'metadata':{'name':'b'}}\n], 'metadata': {'resourceVersion': '1'} }\n"));
    mock_end(list);
    ASSERT_NEWS("listing +],\"{\\ +b listed@1");

    struct mock_request *watch = expect_watch("1");
    mock_begin(watch);
    trickle(watch,
            TEXT("%s\r\n%s", event("MODIFIED", node("\xc3\xa9", "2")), event("DELETED", node("b", "3"))));
    ASSERT_NEWS("+\xc3\xa9 -b");
}
END_TEST

START_TEST(a_watch_goes_on_from_the_last_whole_event_or_bookmark)
{
    struct mock_request *watch = open_watch();
    mock_chunk(watch, TEXT("%s%s", event("ADDED", node("b", "11")), event("DELETED", node("a", "12"))));
    mock_end(watch);

    watch = expect_watch("12");
    char *unfinished = TEXT("%s", event("ADDED", node("c", "21")));
    unfinished[strlen(unfinished) - 1] = '\0';
    mock_begin(watch);
    mock_chunk(watch, event("BOOKMARK", node("", "20")));
    mock_chunk(watch, unfinished);
    mock_end(watch);
    expect_watch("20");
    ASSERT_NEWS("+b -a");
}
END_TEST

static const struct {
    int code;
    const char *status;
    bool in_stream, lists_again;
} refusals[] = {
    {410, "{}", false, true},
    {410, "{'code':410,'reason':'Expired'}", true, true},
    {504, "{'details':{'causes':[{'reason':'ResourceVersionTooLarge'}]}}", false, true},
    {500, "{}", true, true},
    {404, "404 page not found", false, true},
    {429, "{}", false, false},
    {429, "{'code':429}", true, false},
    {403, "{}", false, false},
    {503, "{'type':'DELETED','object':{}}\n", false, true},
};

START_TEST(a_refused_watch_lists_again_only_if_its_place_is_lost)
{
    struct mock_request *watch = synchronize();
    if (refusals[_i].in_stream) {
        mock_begin(watch);
        mock_chunk(watch,
                   TEXT("%s%s", event("ERROR", refusals[_i].status), event("ADDED", node("late", "11"))));
    } else {
        mock_reply(watch, refusals[_i].code, mock_json(refusals[_i].status));
    }
    ASSERT_NEWS(TEXT("stale:%d", refusals[_i].code));
    if (refusals[_i].lists_again)
        expect(FIRST_PAGE);
    else
        expect_watch_again("10");
}
END_TEST

START_TEST(a_server_that_was_down_is_listed_again)
{
    open_watch();
    mock_server_stop(mock.server);
    mock_advance(3 * SECOND_MS);
    mock_server_start(mock.server);
    expect(FIRST_PAGE);
}
END_TEST

START_TEST(a_broken_watch_goes_on_without_a_list)
{
    struct mock_request *watch = open_watch();
    mock_settle();
    mock_drop(watch);
    mock_reply(expect(PROBE), 200, page("100", "", ""));
    watch = expect_watch("10");
    mock_begin(watch);
    mock_chunk(watch, event("DELETED", node("a", "11")));
    mock_advance(SECOND_MS);
    ASSERT_NEWS("stale:0 -a resumed");
}
END_TEST

START_TEST(a_server_that_has_gone_back_is_listed_again)
{
    struct mock_request *watch = open_watch();
    mock_settle();
    mock_drop(watch);
    mock_reply(expect(PROBE), 200, page("9", "", ""));
    expect(FIRST_PAGE);
}
END_TEST

START_TEST(failures_back_off_and_a_healthy_watch_resets_that)
{
    struct mock_request *watch = synchronize();
    for (int64_t limit_ms = 100; limit_ms < MINUTE_MS; limit_ms *= 2) {
        int64_t failed_ms = clock_now_ms();
        mock_reply(watch, 429, "");
        watch = expect(PROBE);
        ASSERT_BETWEEN(watch->time_ms - failed_ms, MIN(limit_ms, 5000) / 2,
                       MIN(limit_ms, 5000) + MOCK_STEP_MS);
    }
    mock_reply(watch, 200, page("10", "", ""));
    watch = expect_watch("10");
    mock_begin(watch);
    mock_advance(3 * SECOND_MS);
    int64_t dropped_ms = clock_now_ms();
    mock_drop(watch);
    ck_assert_int_le(expect(PROBE)->time_ms - dropped_ms, 100 + MOCK_STEP_MS);
}
END_TEST

START_TEST(retry_after_is_obeyed)
{
    struct mock_request *watch = synchronize();
    mock_reply_with(watch, 429, "Retry-After: 20", "");
    ASSERT_BETWEEN(expect(PROBE)->time_ms - watch->time_ms, 20000, 21000);
}
END_TEST

static int useless_requests;

static void end_watches_at_once(void *user, struct mock_request *request)
{
    const char *status = user;
    ck_assert_int_lt(++useless_requests, 60);
    if (str_contains(request->line, "watch=true"))
        mock_reply(request, 200, status ? event("ERROR", status) : "");
    else
        mock_reply(request, 200, page("1", "", ""));
}

START_TEST(watches_that_end_at_once_make_no_hot_loop)
{
    reflect((struct kube_reflector_options){0});
    mock.server->handler = end_watches_at_once;
    mock.server->user = _i ? "{'code':410}" : NULL;
    mock_advance(MINUTE_MS);
    ck_assert_int_ge(useless_requests, 12);
    ck_assert(!str_contains(news(), "resumed"));
}
END_TEST

START_TEST(a_quiet_watch_is_healthy)
{
    struct mock_request *watch = synchronize();
    for (int round = 0; round < 3; round++) {
        int64_t seconds = strtol(strstr(watch->line, "Seconds=") + strlen("Seconds="), NULL, 10);
        ASSERT_BETWEEN(seconds, 40, 50);
        mock_begin(watch);
        mock_advance(seconds * SECOND_MS);
        mock_end(watch);
        watch = expect_watch("10");
    }
    ck_assert_str_eq(news(), "");
    ck_assert_uint_eq(mock.server->connections.len, 1);
}
END_TEST

START_TEST(a_stalled_list_is_given_up)
{
    reflect((struct kube_reflector_options){.watch_timeout_ms = 5 * SECOND_MS});
    struct mock_request *first = expect(FIRST_PAGE);
    mock_begin(first);
    mock_advance(4 * SECOND_MS);
    mock_chunk(first, "{");
    ASSERT_BETWEEN(expect(FIRST_PAGE)->time_ms - first->time_ms, 9000, 9500);
    ASSERT_NEWS("listing stale:0 listing");
}
END_TEST

START_TEST(a_dead_watch_a_lost_version_and_a_rotated_token_are_all_survived)
{
    mock_write("token", "old");
    mock_start_tls("tokenFile: token");
    reflect((struct kube_reflector_options){0});
    mock_reply(expect(FIRST_PAGE), 200, page("10", "", TEXT("%s,%s", node("a", "1"), node("b", "2"))));
    struct mock_request *dead = expect_watch("10");
    mock_begin(dead);
    mock_advance(59 * SECOND_MS);
    ASSERT_NEWS("listing +a +b listed@10");

    struct mock_request *watch = expect_watch_again("10");
    ASSERT_NEWS("stale:0");
    ASSERT_CONTAINS(last_message, "timed out after 1m");
    ck_assert(!mock_is_open(dead));
    mock_begin(watch);
    mock_advance(100);
    mock_chunk(watch, event("ERROR", "{'code':410}"));

    struct mock_request *list = expect(FIRST_PAGE);
    ck_assert_str_eq(mock_header(list, "Authorization"), "Bearer old");
    mock_write("token", "new");
    mock_reply(list, 401, "");
    list = expect(FIRST_PAGE);
    ck_assert_str_eq(mock_header(list, "Authorization"), "Bearer new");
    mock_reply(list, 200, page("30", "", node("a", "1")));
    ASSERT_NEWS("stale:410 listing +a listed@30"); /* without "b", and never "resumed" */
    expect_watch("30");
}
END_TEST

START_TEST(an_object_too_deep_for_the_parser_is_not_lost)
{
    const char *deep = mock_json(TEXT("{'spec':%s%s,'metadata':{'name':'deep','resourceVersion':'5'}}",
                                      mock_repeat("[", 5000), mock_repeat("]", 5000)));
    reflect((struct kube_reflector_options){0});
    mock_reply(expect(FIRST_PAGE), 200, page("1", "", TEXT("%s,7,{oops},%s", deep, node("b", "1"))));
    mock_reply(expect_watch("1"), 200, TEXT("%s%s", event("MODIFIED", deep), event("DELETED", deep)));
    expect_watch("5");
    ASSERT_NEWS("listing +deep +b listed@1 +deep -deep");
}
END_TEST

START_TEST(an_event_that_cannot_be_read_is_made_up_for_by_a_list)
{
    const char *lines[] = {"garbage\n", "{\"type\":\"ADDED\"}\n", event("RENAMED", node("a", "11"))};
    struct mock_request *watch = open_watch();
    if (_i < (int)ARRAY_LEN(lines))
        mock_chunk(watch, lines[_i]);
    else
        mock_chunk(watch, event("ADDED", node(mock_repeat("x", KUBE_MAX_PIECE_BYTES), "11")));
    ASSERT_NEWS("stale:0");
    expect(FIRST_PAGE);
}
END_TEST

static const char *const callbacks[] = {"listing", "+a", "listed@1", "stale:429", "-a", "resumed"};

static void play_every_callback(void *user, struct mock_request *request)
{
    int *watches = user;
    if (!str_contains(request->line, "watch=true")) {
        mock_reply(request, 200, page("1", "", TEXT("%s,%s", node("a", "1"), node("b", "1"))));
    } else if (++*watches == 1) {
        mock_reply(request, 429, "");
    } else {
        mock_begin(request);
        mock_chunk(request, TEXT("%s%s", event("DELETED", node("a", "2")), event("DELETED", node("b", "3"))));
    }
}

START_TEST(any_callback_may_free_the_reflector)
{
    free_at = callbacks[_i];
    reflect((struct kube_reflector_options){0});
    mock.server->handler = play_every_callback;
    mock.server->user = arena_alloc(unit_arena, 1, sizeof(int));
    MOCK_ADVANCE_UNTIL(!reflector);
    mock_advance(SECOND_MS);
    ck_assert(str_ends(news(), free_at));
}
END_TEST

static const struct json_cut *name_is_unread(void *user, const char *text, size_t length)
{
    static const struct json_cut name_cut[] = {{.key = "name"}, {0}};
    static const struct json_cut unread[] = {{"metadata", name_cut}, {0}};
    (void)user;
    return memmem(text, length, "metadata", strlen("metadata")) ? unread : NULL;
}

START_TEST(unread_parts_are_cut_from_items_and_events)
{
    reflect((struct kube_reflector_options){.unread = name_is_unread});
    mock_reply(expect(FIRST_PAGE), 200, page("1", "", node("a", "1")));
    mock_reply(expect_watch("1"), 200, event("DELETED", node("a", "2")));
    expect_watch("2");
    ASSERT_NEWS("listing +? listed@1 -?");
}
END_TEST

static bool mentions_gold(const char *text, size_t length)
{
    return memmem(text, length, "gold", 4) != NULL;
}

START_TEST(what_cannot_matter_is_not_told_but_moves_the_watch_on)
{
    reflect((struct kube_reflector_options){.may_matter = mentions_gold});
    mock_reply(expect(FIRST_PAGE), 200, page("2", "", TEXT("%s,%s", node("tin", "1"), node("gold", "2"))));
    mock_reply(expect_watch("2"), 200,
               TEXT("%s%s%s%s", event("MODIFIED", node("gold", "3")), event("MODIFIED", node("tin", "4")),
                    event("DELETED", node("tin", "5")), event("ADDED", node("lead", "6"))));
    mock_reply(expect_watch("6"), 200, event("ERROR", "{'code':410}"));
    ASSERT_NEWS("listing +gold listed@2 +gold -tin stale:410");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    mock_cluster_add_fixture(tests);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    ADD_TABLE_TEST(tests, a_refused_watch_lists_again_only_if_its_place_is_lost, refusals);
    ADD_TABLE_TEST(tests, any_callback_may_free_the_reflector, callbacks);
    tcase_add_loop_test(tests, watches_that_end_at_once_make_no_hot_loop, 0, 2);
    tcase_add_loop_test(tests, an_event_that_cannot_be_read_is_made_up_for_by_a_list, 0, 4);
    tcase_add_test(tests, a_list_is_paged_until_the_token_is_empty);
    tcase_add_test(tests, selectors_and_metadata_only_apply_to_list_and_watch);
    tcase_add_test(tests, a_failed_page_is_repeated_but_an_expired_token_starts_over);
    tcase_add_test(tests, only_a_whole_list_counts);
    tcase_add_test(tests, lists_and_events_may_be_split_anywhere);
    tcase_add_test(tests, a_watch_goes_on_from_the_last_whole_event_or_bookmark);
    tcase_add_test(tests, a_server_that_was_down_is_listed_again);
    tcase_add_test(tests, a_broken_watch_goes_on_without_a_list);
    tcase_add_test(tests, a_server_that_has_gone_back_is_listed_again);
    tcase_add_test(tests, failures_back_off_and_a_healthy_watch_resets_that);
    tcase_add_test(tests, retry_after_is_obeyed);
    tcase_add_test(tests, a_quiet_watch_is_healthy);
    tcase_add_test(tests, a_stalled_list_is_given_up);
    tcase_add_test(tests, a_dead_watch_a_lost_version_and_a_rotated_token_are_all_survived);
    tcase_add_test(tests, an_object_too_deep_for_the_parser_is_not_lost);
    tcase_add_test(tests, unread_parts_are_cut_from_items_and_events);
    tcase_add_test(tests, what_cannot_matter_is_not_told_but_moves_the_watch_on);
}
