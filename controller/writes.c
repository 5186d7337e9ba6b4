/* Sends the core's writes, and brings back their outcomes. */
#include "api/kinds.h"
#include "controller.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { MOST_FLIGHTS = 32, BUSY_FLIGHTS = 8, POLL_MS_PER_FLIGHT = 1 };

struct flight {
    struct arena *arena; /* holds this struct */
    struct controller *controller;
    uint64_t id;
    struct api_request request;
    struct kube_call *call;
    enum result verdict; /* of a write that is not sent */
};

static void land(struct flight *flight, const struct outcome *outcome)
{
    struct controller *controller = flight->controller;
    vec_remove(&controller->flights, flight);
    core_write_done(controller->core, flight->id, outcome);
    controller->stale = true;
    arena_free(flight->arena);
}

/* Conflicts and objects that have gone are the ordinary price of a watch that lags. */
static void log_failure(const struct flight *flight, int code, const struct outcome *outcome)
{
    const struct api_request *request = &flight->request;
    bool lagged = outcome->result == RESULT_CONFLICT ||
                  (outcome->result == RESULT_GONE && !str_eq(request->method, "POST"));
    if (outcome->result == RESULT_APPLIED || lagged)
        return;
    bool dry = request->type == WRITE_DRY_RUN;
    log_within(&flight->controller->failure_log, dry ? LOG_INFO : LOG_WARNING,
               dry ? "a dry run failed" : "a request failed",
               JSON_OBJECT({"method", json_string(request->method)}, {"path", json_string(request->path)},
                           {"code", code ? json_int(code) : NULL}, {"error", json_string(outcome->message)}));
}

static void on_reply(void *user, const struct kube_response *response)
{
    struct flight *flight = user;
    struct api_reply reply = {
        .code = response->code,
        .maybe_applied = response->maybe_applied,
        .message = response->message,
        .retry_after_ms = response->retry_after_ms,
        .body = response->body,
    };
    struct outcome outcome = api_outcome(flight->arena, &flight->request, &reply);
    log_failure(flight, response->code, &outcome);
    land(flight, &outcome);
}

static void log_event(struct controller *controller, const struct write *write)
{
    log_within(&controller->event_log, write->event.warning ? LOG_WARNING : LOG_INFO, write->event.message,
               JSON_OBJECT({"event", json_string(write->event.reason)},
                           {"kind", json_string(api_kinds[write->kind].name)},
                           {"namespace", json_string(write->namespace)}, {"name", json_string(write->name)}));
}

static void take_off(struct flight *flight, const struct write *write)
{
    struct controller *controller = flight->controller;
    if (write->type == WRITE_EVENT)
        log_event(controller, write);
    flight->request = api_render(flight->arena, &controller->settings, write, clock_now_ms());
    struct kube_request request = {
        .method = flight->request.method,
        .path = flight->request.path,
        .body = flight->request.body,
        .content_type = flight->request.content_type,
        .unread = flight->request.unread,
        .ignores_body = !api_reads_body(&flight->request),
    };
    flight->call = kube_send(controller->client, &request, on_reply, flight);
}

/* Each write under way takes a connection, which costs a handshake and memory. The core keeps what is left,
 * and every outcome brings another step. */
static bool has_room(const struct controller *controller)
{
    return controller->flights.len < MOST_FLIGHTS;
}

/* With many writes under way the server sets the pace, and news costs far less in batches. */
static void pace_polls(struct controller *controller)
{
    size_t flights = controller->flights.len;
    size_t pause_ms = flights >= BUSY_FLIGHTS ? flights * POLL_MS_PER_FLIGHT : 0;
    ev_set_io_collect_interval(controller->loop, (double)pause_ms / SECOND_MS);
}

void writes_send(struct controller *controller)
{
    struct vec unsent = {0}; /* an outcome would end the step's writes, so theirs come last */
    for (struct write write; has_room(controller) && core_next_write(controller->core, &write);) {
        struct arena *arena = arena_new();
        struct flight *flight = arena_alloc(arena, 1, sizeof *flight);
        *flight = (struct flight){.arena = arena, .controller = controller, .id = write.id};
        if (write.type == WRITE_USAGE)
            log_line(LOG_INFO, "usage", api_usage_record(&write));
        else if (write.type == WRITE_PROGRESS || controller_may_write(controller))
            take_off(flight, &write);
        else
            flight->verdict = RESULT_RETRY;
        vec_push(flight->call ? &controller->flights : &unsent, flight);
    }
    VEC_EACH(struct flight, flight, &unsent)
        land(flight, &(struct outcome){.result = flight->verdict,
                                       .message = flight->verdict ? "the Lease is not held" : NULL});
    vec_fini(&unsent);
    pace_polls(controller);
}

void writes_cancel(struct controller *controller)
{
    VEC_EACH(struct flight, flight, &controller->flights) {
        kube_cancel(flight->call);
        arena_free(flight->arena);
    }
    vec_fini(&controller->flights);
    pace_polls(controller);
}
