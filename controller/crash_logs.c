/* Keeps the end of the log of the worker at fault as a TpuJobLog. The log is read while the attempt's ending
 * is being stored, and its pods are kept for a moment at most. Without it, the termination message has to do.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/kinds.h"
#include "controller.h"
#include "kube/stream.h"
#include "util/clock.h"
#include "util/str.h"

enum {
    KEPT_LINES = 200,
    KEPT_BYTES = 16 * 1024,
    READ_BYTES = 4 * 1024 * 1024,
    KEEP_PODS_MS = 500,
    READ_TIMEOUT_MS = 5000,
    MOST_AT_ONCE = 64,
};

struct capture {
    struct arena *arena; /* holds this struct */
    struct controller *controller;
    const char *job_key, *path, *message;
    cJSON *object;
    struct buf log;
    bool is_cut;
    struct kube_call *call;
};

static void release(struct capture *capture)
{
    kube_cancel(capture->call);
    cJSON_Delete(capture->object);
    buf_fini(&capture->log);
    arena_free(capture->arena);
}

static void on_stored(void *user, const struct kube_response *response)
{
    struct capture *capture = user;
    struct controller *controller = capture->controller;
    capture->call = NULL;
    if (!kube_succeeded(response) && !str_contains(response->message, "being terminated"))
        free(complain(&controller->complaints, "create or patch", api_job_log.resource, OUR_API, response));
    vec_remove(&controller->crash_logs.captures, capture);
    release(capture);
}

/* Valid UTF-8 without control characters, but for line ends and tabs. */
static cJSON *clean_text(const char *text, size_t length)
{
    struct buf clean = {0};
    for (const char *end = text + length; text < end;) {
        uint32_t code = 0;
        size_t size = *text ? str_character(text, &code) : 0;
        bool is_kept = size && (code == '\n' || code == '\t' || !str_is_control(code));
        if (code != '\r' || text[1] != '\n')
            buf_add(&clean, is_kept ? text : code == '\r' ? "\n" : "?", is_kept ? size : 1);
        text += MAX(size, 1);
    }
    cJSON *json = json_string(buf_text(&clean));
    buf_fini(&clean);
    return json;
}

static void store(struct capture *capture, bool has_log)
{
    const char *text = has_log ? buf_text(&capture->log) : str_or(capture->message, "");
    size_t length = has_log ? capture->log.len : strlen(text);
    const char *first_end = capture->is_cut && has_log ? memchr(text, '\n', length) : NULL;
    size_t skipped = first_end && first_end + 1 < text + length ? (size_t)(first_end + 1 - text) : 0;
    json_set(capture->object, "source", json_string(has_log ? "Log" : "TerminationMessage"));
    json_set(capture->object, "text", clean_text(text + skipped, length - skipped));
    char *body = json_print(capture->object);
    struct kube_request request = controller_apply_request(capture->arena, capture->path, body);
    capture->call = kube_send(capture->controller->client, &request, on_stored, capture);
    free(body);
}

static void on_data(void *user, const char *bytes, size_t count)
{
    struct capture *capture = user;
    buf_add(&capture->log, bytes, count);
    if (capture->log.len > KEPT_BYTES) {
        buf_drop_front(&capture->log, capture->log.len - KEPT_BYTES);
        capture->is_cut = true;
    }
}

static void on_read(void *user, const struct kube_response *response)
{
    struct capture *capture = user;
    core_keep_pods(capture->controller->core, capture->job_key, 0);
    capture->controller->stale = true;
    /* For a container that has just been removed, the kubelet answers 200 with this. */
    bool is_gone = str_starts(buf_text(&capture->log), "unable to retrieve container logs");
    store(capture, response->code == 200 && capture->log.len && !is_gone);
}

static void read_log(struct capture *capture, const struct pod *pod, const char *container,
                     bool has_restarted)
{
    struct controller *controller = capture->controller;
    struct buf path = {0};
    buf_printf(&path, "%s/log?tailLines=%d&limitBytes=%d%s&container=",
               api_path(capture->arena, KIND_POD, pod->object.namespace, pod->object.name), KEPT_LINES,
               READ_BYTES, has_restarted ? "&previous=true" : "");
    kube_escape(&path, str_or(container, ""));
    capture->call =
        kube_stream(controller->client,
                    &(struct kube_request){
                        .path = buf_text(&path), .timeout_ms = READ_TIMEOUT_MS, .shares_connection = true},
                    on_data, on_read, capture);
    core_keep_pods(controller->core, capture->job_key, clock_now_ms() + KEEP_PODS_MS);
    buf_fini(&path);
}

/* An ending may be written several times. */
static bool is_new(struct crash_logs *logs, const struct pod *pod, int64_t attempt)
{
    uint64_t digest = str_hash((uint64_t)attempt, pod->object.uid);
    for (size_t i = 0; i < ARRAY_LEN(logs->seen); i++)
        if (logs->seen[i] == digest)
            return false;
    logs->seen[logs->seen_count++ % ARRAY_LEN(logs->seen)] = digest;
    return true;
}

void crash_logs_note_status(struct controller *controller, const struct write *write)
{
    const struct record *record = write->status;
    if (!record->ending.pod || controller->crash_logs.captures.len == MOST_AT_ONCE)
        return;
    struct arena *arena = arena_new();
    const char *job_key = arena_printf(arena, "%s/%s", write->namespace, write->name);
    const struct object *job = core_object(controller->core, KIND_JOB, job_key);
    const struct pod *pod = core_object(controller->core, KIND_POD,
                                        arena_printf(arena, "%s/%s", write->namespace, record->ending.pod));
    if (!job || !pod || !is_new(&controller->crash_logs, pod, record->attempt)) {
        arena_free(arena);
        return;
    }
    const struct failure *failure = pod->failures.len ? pod->failures.at : pod->last_restart;
    const char *container = failure ? failure->container : pod->main_container;
    const char *name = arena_printf(arena, "%s.%" PRId64, job->name, record->attempt % JOB_LOGS_KEPT);
    struct capture *capture = arena_alloc(arena, 1, sizeof *capture);
    *capture = (struct capture){
        arena,
        controller,
        job_key,
        api_path_of(arena, &api_job_log, job->namespace, name),
        arena_strdup(arena, failure ? failure->full_message : NULL),
        .object = api_object_of(
            &api_job_log, JSON_OBJECT({"name", json_string(name)}, {"ownerReferences", api_owned_by(job)}))};
    json_set(capture->object, "attempt", json_int(record->attempt));
    json_set(capture->object, "pod", json_string(pod->object.name));
    json_set(capture->object, "host", json_string(pod->node));
    json_set(capture->object, "container", json_string(container));
    vec_push(&controller->crash_logs.captures, capture);
    if (controller->options.core.reads_logs)
        read_log(capture, pod, container, failure && failure == pod->last_restart);
    else
        store(capture, false);
}

void crash_logs_stop(struct controller *controller)
{
    VEC_EACH(struct capture, capture, &controller->crash_logs.captures)
        release(capture);
    vec_fini(&controller->crash_logs.captures);
    controller->crash_logs = (struct crash_logs){0};
}
