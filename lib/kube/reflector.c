#include "kube/reflector.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "kube/http.h"
#include "kube/split.h"
#include "kube/stream.h"
#include "kube/timer.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/str.h"
#include "util/timefmt.h"

enum {
    PAGE_ITEMS = 500,
    DEFAULT_WATCH_TIMEOUT_MS = MINUTE_MS,
    FIRST_BACKOFF_MS = 100,
    LAST_BACKOFF_MS = 5 * SECOND_MS,
    SHORTEST_WATCH_MS = 500,          /* one that ends sooner and brought nothing has failed */
    HEALTHY_WATCH_MS = 2 * SECOND_MS, /* one that lasts this long resets the back-off */

    /* A server says 200 first, and only then that our version is too old, or what we have missed. */
    SETTLE_MS = 250,
};

static const struct json_cut all_but_version[] = {
    {"metadata", JSON_CUTS({.key = "managedFields"}, {.key = "annotations"}, {.key = "labels"})},
    {.key = "spec"},
    {.key = "status"},
    {0}};

struct kube_reflector {
    struct kube_client *client;
    struct ev_loop *loop;
    struct arena *arena; /* owns the strings of the options */
    struct kube_reflector_options options;

    char *version;   /* where to watch from; NULL until a list is complete */
    char *next_page; /* a continue token */
    struct kube_call *call;
    struct kube_splitter splitter;
    int64_t opened_ms; /* when the present watch was answered, or 0 */
    bool advanced;     /* the present watch has moved the version on */

    bool stale;
    bool in_doubt; /* since a failure, of whether the server has got as far as `version` */
    int64_t backoff_ms;
    ev_timer retry, settle;

    bool busy, freed; /* a consumer that frees it from a callback only marks it */
};

static void start(struct kube_reflector *reflector);

static int64_t random_between(int64_t low, int64_t high)
{
    uint32_t bits = 0;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) < 0)
        return high;
    return low + bits % (high - low + 1);
}

static void hang_up(struct kube_reflector *reflector)
{
    kube_cancel(reflector->call);
    reflector->call = NULL;
    reflector->opened_ms = 0;
    reflector->advanced = false;
    kube_splitter_fini(&reflector->splitter);
    ev_timer_stop(reflector->loop, &reflector->settle);
}

void kube_reflector_free(struct kube_reflector *reflector)
{
    if (!reflector)
        return;
    reflector->freed = true;
    if (reflector->busy)
        return;
    hang_up(reflector);
    ev_timer_stop(reflector->loop, &reflector->retry);
    free(reflector->version);
    free(reflector->next_page);
    arena_free(reflector->arena);
    free(reflector);
}

/* These two bracket every handler that may call the consumer. */
static struct kube_reflector *enter(void *user)
{
    struct kube_reflector *reflector = user;
    reflector->busy = true;
    return reflector;
}

static void leave(struct kube_reflector *reflector)
{
    reflector->busy = false;
    if (reflector->freed)
        kube_reflector_free(reflector);
}

static void forget_position(struct kube_reflector *reflector)
{
    str_set(&reflector->version, NULL);
    str_set(&reflector->next_page, NULL);
}

static bool has_cause(const cJSON *status, const char *reason)
{
    const cJSON *causes = json_at(status, "details.causes"), *cause;
    cJSON_ArrayForEach(cause, causes)
        if (str_eq(json_text_at(cause, "reason"), reason))
            return true;
    return false;
}

/* Would the server refuse our version or continue token again? A 404 means that the resource itself went. */
static bool position_is_lost(const struct kube_response *why)
{
    return why->code == 410 || why->code == 400 || why->code == 404 ||
           has_cause(why->body, "ResourceVersionTooLarge");
}

/* While it was down its store may have been restored, after which our version stands for another state. */
static bool server_was_down(const struct kube_reflector *reflector, const struct kube_response *why)
{
    return reflector->version && !reflector->opened_ms && (!why->code || why->code >= 500);
}

static bool open_for(const struct kube_reflector *reflector, int64_t duration_ms)
{
    return reflector->opened_ms && clock_now_ms() - reflector->opened_ms >= duration_ms;
}

static void fail(struct kube_reflector *reflector, const struct kube_response *why)
{
    if (open_for(reflector, HEALTHY_WATCH_MS))
        reflector->backoff_ms = 0;
    reflector->backoff_ms = MIN(MAX(reflector->backoff_ms * 2, FIRST_BACKOFF_MS), LAST_BACKOFF_MS);
    int64_t pause_ms = why->retry_after_ms + random_between(reflector->backoff_ms / 2, reflector->backoff_ms);

    if (position_is_lost(why) || server_was_down(reflector, why))
        forget_position(reflector);
    hang_up(reflector);
    reflector->stale = reflector->in_doubt = true;
    kube_timer_set(reflector->loop, &reflector->retry, pause_ms);
    if (reflector->options.interrupted)
        reflector->options.interrupted(reflector->options.user, why);
}

static void fail_with(struct kube_reflector *reflector, const char *message)
{
    fail(reflector, &(struct kube_response){.reason = "", .message = message});
}

static bool piece_may_matter(const struct kube_reflector *reflector)
{
    const struct buf *piece = &reflector->splitter.piece;
    return !reflector->options.may_matter || reflector->options.may_matter(piece->data, piece->len);
}

static const struct json_cut *unread_of_piece(const struct kube_reflector *reflector)
{
    const struct buf *piece = &reflector->splitter.piece;
    const struct kube_reflector_options *options = &reflector->options;
    return options->unread ? options->unread(options->user, piece->data, piece->len) : NULL;
}

/* An object that is too deep for cJSON is cut short rather than skipped: to the consumer, an object that is
 * left out of a list has been deleted. */
static const cJSON *parse_piece(const struct kube_reflector *reflector, struct arena *arena,
                                const struct json_cut *unread)
{
    const struct buf *piece = &reflector->splitter.piece;
    const cJSON *whole = json_parse_cut(arena, piece->data, piece->len, unread);
    if (whole)
        return whole;
    const cJSON *outline = kube_split_outline(arena, piece);
    const cJSON *object = reflector->version ? json_get(outline, "object") : outline;
    if (outline)
        LOG(LOG_WARNING, "ignoring the deepest levels of an object that is nested too deeply",
            {"resource", json_string(reflector->options.path)},
            {"namespace", json_string(json_text_at(object, "metadata.namespace"))},
            {"name", json_string(json_text_at(object, "metadata.name"))});
    return outline;
}

static void handle_item(struct kube_reflector *reflector)
{
    if (!piece_may_matter(reflector))
        return;
    struct arena *arena = arena_new();
    const cJSON *item = parse_piece(reflector, arena, unread_of_piece(reflector));
    if (cJSON_IsObject(item))
        reflector->options.object(reflector->options.user, item, false);
    else
        LOG(LOG_WARNING, "skipping an item that is malformed or larger than 16 MiB",
            {"resource", json_string(reflector->options.path)});
    arena_free(arena);
}

static void on_page_data(void *user, const char *bytes, size_t count)
{
    struct kube_reflector *reflector = enter(user);
    const char *end = bytes + count;
    while (!reflector->freed && kube_split_item(&reflector->splitter, &bytes, end))
        handle_item(reflector);
    leave(reflector);
}

static void finish_page(struct kube_reflector *reflector, const cJSON *envelope)
{
    const char *version = str_or(json_text_at(envelope, "metadata.resourceVersion"), NULL);
    const cJSON *items = cJSON_GetObjectItemCaseSensitive(envelope, "items");
    if (!version || !(cJSON_IsArray(items) || cJSON_IsNull(items))) {
        fail_with(reflector, "the reply is not a Kubernetes list");
        return;
    }
    str_set(&reflector->next_page, str_or(json_text_at(envelope, "metadata.continue"), NULL));
    if (!reflector->next_page) {
        str_set(&reflector->version, version);
        reflector->stale = reflector->in_doubt = false;
        if (reflector->options.listed)
            reflector->options.listed(reflector->options.user, version);
    }
    start(reflector);
}

static void on_page_end(void *user, const struct kube_response *response)
{
    struct kube_reflector *reflector = enter(user);
    reflector->call = NULL;
    cJSON *envelope = json_parse(buf_text(&reflector->splitter.envelope), reflector->splitter.envelope.len);
    if (kube_succeeded(response))
        finish_page(reflector, envelope);
    else
        fail(reflector, response);
    cJSON_Delete(envelope);
    leave(reflector);
}

static void handle_error_event(struct kube_reflector *reflector, const cJSON *status)
{
    struct json_reader reader = {.arena = arena_new()};
    int64_t code = json_read_int(&reader, status, "code", 500);
    struct kube_response why =
        kube_http_failure(reader.arena, code >= 400 && code < 600 ? (int)code : 500, status);
    if (why.code != 429) /* the same version could bring the same error for ever */
        forget_position(reflector);
    fail(reflector, &why);
    arena_free(reader.arena);
}

static void advance(struct kube_reflector *reflector, const cJSON *object)
{
    const char *version = str_or(json_text_at(object, "metadata.resourceVersion"), NULL);
    if (version && !str_eq(version, reflector->version)) {
        str_set(&reflector->version, version);
        reflector->advanced = true;
    }
}

/* Go's encoder puts the type first. Any other text is simply read. */
static bool event_may_matter(const struct kube_reflector *reflector)
{
    const char *text = reflector->splitter.piece.data;
    bool is_change = str_starts(text, "{\"type\":\"MODIFIED\"") || str_starts(text, "{\"type\":\"ADDED\"");
    return !is_change || piece_may_matter(reflector);
}

static void handle_event(struct kube_reflector *reflector)
{
    bool may_matter = event_may_matter(reflector);
    const struct json_cut *unread = may_matter ? unread_of_piece(reflector) : all_but_version;
    struct arena *arena = arena_new();
    const cJSON *event = parse_piece(reflector, arena, unread ? JSON_CUTS({"object", unread}) : NULL);
    const cJSON *object = json_get(event, "object");
    const char *type = json_text_at(event, "type");
    bool deleted = str_eq(type, "DELETED");
    bool changed = deleted || str_eq(type, "ADDED") || str_eq(type, "MODIFIED");

    if (str_eq(type, "ERROR")) {
        handle_error_event(reflector, object);
    } else if (cJSON_IsObject(object) && (changed || str_eq(type, "BOOKMARK"))) {
        advance(reflector, object);
        if (changed && may_matter)
            reflector->options.object(reflector->options.user, object, deleted);
    } else { /* only a list can tell what it would have said */
        forget_position(reflector);
        fail_with(reflector, "a watch event is malformed or larger than 16 MiB");
    }
    arena_free(arena);
}

static void on_watch_data(void *user, const char *bytes, size_t count)
{
    struct kube_reflector *reflector = enter(user);
    const char *end = bytes + count;
    if (!reflector->opened_ms) {
        reflector->opened_ms = clock_now_ms();
        if (reflector->stale)
            kube_timer_set(reflector->loop, &reflector->settle,
                           MIN(SETTLE_MS, reflector->options.watch_timeout_ms / 2));
    }
    while (reflector->call && !reflector->freed && kube_split_line(&reflector->splitter, &bytes, end))
        handle_event(reflector);
    leave(reflector);
}

static void on_watch_end(void *user, const struct kube_response *response)
{
    struct kube_reflector *reflector = enter(user);
    reflector->call = NULL;
    if (!kube_succeeded(response)) {
        fail(reflector, response);
    } else if (!reflector->advanced && !open_for(reflector, SHORTEST_WATCH_MS)) {
        fail_with(reflector, "the watch ended as soon as it began");
    } else {
        reflector->backoff_ms = 0;
        start(reflector);
    }
    leave(reflector);
}

static void on_settled(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct kube_reflector *reflector = enter(timer->data);
    reflector->stale = false;
    if (reflector->options.resumed)
        reflector->options.resumed(reflector->options.user);
    leave(reflector);
}

static void add_parameter(struct buf *path, const char *name, const char *value)
{
    if (!str_or(value, NULL))
        return;
    buf_printf(path, "&%s=", name);
    kube_escape(path, value);
}

static void add_selectors(struct buf *path, const struct kube_reflector_options *options)
{
    add_parameter(path, "labelSelector", options->label_selector);
    add_parameter(path, "fieldSelector", options->field_selector);
}

/* Adds the selectors to `path`, and releases it. */
static void request(struct kube_reflector *reflector, struct buf *path, const char *metadata_type,
                    kube_data_fn *data, kube_reply_fn *reply)
{
    const struct kube_reflector_options *options = &reflector->options;
    add_selectors(path, options);
    struct kube_request get = {
        .path = buf_text(path),
        .accept = options->metadata_only ? metadata_type : NULL,
        .timeout_ms = options->watch_timeout_ms,
    };
    reflector->call = kube_stream(reflector->client, &get, data, reply, reflector);
    buf_fini(path);
}

/* No resourceVersion: with "0" the server would ignore the limit, and might answer from the past. */
static void request_page(struct kube_reflector *reflector)
{
    struct buf path = {0};
    buf_printf(&path, "%s?limit=%d", reflector->options.path, PAGE_ITEMS);
    add_parameter(&path, "continue", reflector->next_page);
    request(reflector, &path, KUBE_METADATA_LIST, on_page_data, on_page_end);
    if (!reflector->next_page && reflector->options.listing)
        reflector->options.listing(reflector->options.user);
}

/* The server is asked to end the watch before our own limit, so silence for that long means a stall. */
static void request_watch(struct kube_reflector *reflector)
{
    int64_t limit_ms = reflector->options.watch_timeout_ms;
    int64_t seconds = random_between(limit_ms * 2 / 3, limit_ms * 5 / 6) / SECOND_MS;
    struct buf path = {0};
    buf_printf(&path, "%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%" PRId64,
               reflector->options.path, MAX(seconds, 1));
    add_parameter(&path, "resourceVersion", reflector->version);
    request(reflector, &path, KUBE_METADATA, on_watch_data, on_watch_end);
}

static void on_probed(void *user, const struct kube_response *response)
{
    struct kube_reflector *reflector = enter(user);
    reflector->call = NULL;
    if (kube_succeeded(response)) {
        const char *version = str_or(json_text_at(response->body, "metadata.resourceVersion"), "");
        if (strverscmp(version, reflector->version) < 0)
            forget_position(reflector);
        reflector->in_doubt = false;
        start(reflector);
    } else {
        fail(reflector, response);
    }
    leave(reflector);
}

/* A server would let a watch from a version that it has not reached wait in silence. */
static void request_probe(struct kube_reflector *reflector)
{
    struct buf path = {0};
    buf_printf(&path, "%s?limit=1", reflector->options.path);
    add_selectors(&path, &reflector->options);
    struct kube_request get = {.path = buf_text(&path), .accept = KUBE_METADATA_LIST};
    reflector->call = kube_send(reflector->client, &get, on_probed, reflector);
    buf_fini(&path);
}

static void start(struct kube_reflector *reflector)
{
    hang_up(reflector);
    if (reflector->version && reflector->in_doubt)
        request_probe(reflector);
    else if (reflector->version)
        request_watch(reflector);
    else
        request_page(reflector);
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct kube_reflector *reflector = enter(timer->data);
    start(reflector);
    leave(reflector);
}

struct kube_reflector *kube_reflector_new(struct kube_client *client,
                                          const struct kube_reflector_options *options)
{
    struct kube_reflector *reflector = xcalloc(1, sizeof *reflector);
    reflector->client = client;
    reflector->loop = kube_client_loop(client);
    reflector->arena = arena_new();
    reflector->options = *options;
    reflector->options.path = arena_strdup(reflector->arena, options->path);
    reflector->options.label_selector = arena_strdup(reflector->arena, options->label_selector);
    reflector->options.field_selector = arena_strdup(reflector->arena, options->field_selector);
    if (options->watch_timeout_ms <= 0)
        reflector->options.watch_timeout_ms = DEFAULT_WATCH_TIMEOUT_MS;
    kube_timer_init(&reflector->settle, on_settled, reflector);
    kube_timer_init(&reflector->retry, on_retry, reflector);
    kube_timer_set(reflector->loop, &reflector->retry, 0);
    return reflector;
}
