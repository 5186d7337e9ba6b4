/* Sends the core's writes, and brings back their outcomes. */
#include "api/kinds.h"
#include "controller.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { BUSY_REQUESTS = 12, POLL_MS_PER_REQUEST = 1, LONGEST_POLL_PAUSE_MS = 20 };

struct sent_write {
    struct arena *arena; /* holds this struct */
    struct controller *controller;
    uint64_t id;
    struct api_request request;
    struct kube_call *call;
    enum result verdict; /* of a write that is not sent */
};

static void finish(struct sent_write *sent, const struct outcome *outcome)
{
    struct controller *controller = sent->controller;
    vec_remove(&controller->in_flight, sent);
    core_write_done(controller->core, sent->id, outcome);
    controller->stale = true;
    arena_free(sent->arena);
}

/* Conflicts and objects that have gone are the ordinary price of a watch that lags. */
static void log_failure(const struct sent_write *sent, int code, const struct outcome *outcome)
{
    const struct api_request *request = &sent->request;
    bool lagged = outcome->result == RESULT_CONFLICT ||
                  (outcome->result == RESULT_GONE && !str_eq(request->method, "POST"));
    if (outcome->result == RESULT_APPLIED || lagged)
        return;
    bool dry = request->type == WRITE_DRY_RUN;
    log_within(&sent->controller->failure_log, dry ? LOG_INFO : LOG_WARNING,
               dry ? "a dry run failed" : "a request failed",
               JSON_OBJECT({"method", json_string(request->method)}, {"path", json_string(request->path)},
                           {"code", code ? json_int(code) : NULL}, {"error", json_string(outcome->message)}));
}

static void on_reply(void *user, const struct kube_response *response)
{
    struct sent_write *sent = user;
    struct api_reply reply = {
        .code = response->code,
        .maybe_applied = response->maybe_applied,
        .message = response->message,
        .retry_after_ms = response->retry_after_ms,
        .body = response->body,
    };
    struct outcome outcome = api_outcome(sent->arena, &sent->request, &reply);
    log_failure(sent, response->code, &outcome);
    finish(sent, &outcome);
}

static void log_event(struct controller *controller, const struct write *write)
{
    log_within(&controller->event_log, write->event.warning ? LOG_WARNING : LOG_INFO, write->event.message,
               JSON_OBJECT({"event", json_string(write->event.reason)},
                           {"kind", json_string(api_kinds[write->kind].name)},
                           {"namespace", json_string(write->namespace)}, {"name", json_string(write->name)}));
}

static void send_request(struct sent_write *sent, const struct write *write)
{
    struct controller *controller = sent->controller;
    if (write->type == WRITE_EVENT)
        log_event(controller, write);
    if (write->type == WRITE_STATUS && write->kind == KIND_JOB)
        crash_logs_note_status(controller, write);
    sent->request = api_render(sent->arena, &controller->settings, write, clock_now_ms());
    struct kube_request request = {
        .method = sent->request.method,
        .path = sent->request.path,
        .body = sent->request.body,
        .content_type = sent->request.content_type,
        .unread = sent->request.unread,
        .ignores_body = !api_reads_body(&sent->request),
    };
    sent->call = kube_send(controller->client, &request, on_reply, sent);
}

/* With many writes under way the server sets the pace, and events cost far less in batches. */
static void pace_polls(struct controller *controller)
{
    size_t in_flight = controller->in_flight.len;
    size_t pause_ms = in_flight >= BUSY_REQUESTS && !core_is_urgent(controller->core)
                          ? MIN(in_flight * POLL_MS_PER_REQUEST, LONGEST_POLL_PAUSE_MS)
                          : 0;
    ev_set_io_collect_interval(controller->loop, (double)pause_ms / SECOND_MS);
}

void writes_send(struct controller *controller)
{
    struct vec unsent = {0}; /* an outcome would end the step's writes, so theirs come last */
    for (struct write write; core_next_write(controller->core, &write);) {
        struct arena *arena = arena_new();
        struct sent_write *sent = arena_alloc(arena, 1, sizeof *sent);
        *sent = (struct sent_write){.arena = arena, .controller = controller, .id = write.id};
        if (write.type == WRITE_USAGE)
            log_line(LOG_INFO, "usage", api_usage_record(&write));
        else if (write.type == WRITE_PROGRESS || controller_may_write(controller))
            send_request(sent, &write);
        else
            sent->verdict = RESULT_RETRY;
        vec_push(sent->call ? &controller->in_flight : &unsent, sent);
    }
    VEC_EACH(struct sent_write, sent, &unsent)
        finish(sent, &(struct outcome){.result = sent->verdict,
                                       .message = sent->verdict ? "the Lease is not held" : NULL});
    vec_fini(&unsent);
    pace_polls(controller);
}

void writes_cancel(struct controller *controller)
{
    VEC_EACH(struct sent_write, sent, &controller->in_flight) {
        kube_cancel(sent->call);
        arena_free(sent->arena);
    }
    vec_fini(&controller->in_flight);
    pace_polls(controller);
}

struct kube_request controller_apply_request(struct arena *arena, const char *path, const char *body)
{
    return (struct kube_request){.method = "PATCH",
                                 .path = arena_printf(arena, "%s?force=true&" FIELD_MANAGER, path),
                                 .body = body,
                                 .content_type = "application/apply-patch+yaml",
                                 .ignores_body = true};
}
