/* The HTTP routes: health, readiness, metrics and progress reports. */
#include <stdlib.h>
#include <string.h>

#include "api/metrics.h"
#include "api/report.h"
#include "api/version.h"
#include "controller.h"
#include "kube/timer.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { LONGEST_HOLD_MS = 2 * SECOND_MS };

/* A report whose 204 waits until its checkpoint is in the job's status. */
struct held_report {
    struct exchange *exchange;
    const char *job_key; /* borrowed from the exchange */
    int64_t until_ms;
};

static const struct answer taken = {.code = 204};

static struct answer try_again(const char *why)
{
    return (struct answer){503, why, "Retry-After", "1"};
}

void routes_release_reports(struct controller *controller)
{
    struct vec waiting = {0};
    int64_t now_ms = clock_now_ms();
    VEC_EACH(struct held_report, held, &controller->held_reports) {
        bool stored = controller->core && !core_is_storing(controller->core, held->job_key);
        if (!stored && controller->core && now_ms < held->until_ms) {
            vec_push(&waiting, held);
            continue;
        }
        server_answer(held->exchange, stored ? taken : try_again("the checkpoint has not been stored yet"));
        free(held);
    }
    vec_fini(&controller->held_reports);
    controller->held_reports = waiting;

    const struct held_report *oldest = vec_get(&waiting, 0);
    if (oldest)
        kube_timer_set(controller->loop, &controller->hold_timer, oldest->until_ms - now_ms);
    else
        ev_timer_stop(controller->loop, &controller->hold_timer);
}

static void on_hold_over(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    ((struct controller *)timer->data)->stale = true;
}

void routes_init(struct controller *controller)
{
    kube_timer_init(&controller->hold_timer, on_hold_over, controller);
}

static void pass_on(struct controller *controller, struct exchange *exchange, const struct report *report)
{
    struct held_report *held;
    controller->stale = true;
    switch (core_report(controller->core, report, clock_now_ms())) {
    case REPORT_TAKEN:
        server_answer(exchange, taken);
        break;
    case REPORT_REPLACED:
        server_answer(
            exchange,
            (struct answer){.code = 409, .text = "this attempt is over: stop, and write nothing more"});
        break;
    case REPORT_TOO_SOON:
        server_answer(exchange, try_again("this replica has not heard of that attempt yet"));
        break;
    case REPORT_STORING:
        held = xcalloc(1, sizeof *held);
        *held = (struct held_report){exchange, report->job_key, clock_now_ms() + LONGEST_HOLD_MS};
        vec_push(&controller->held_reports, held);
        break;
    }
}

/* The code is 0 if `report` has been filled in. */
static struct answer read_report(const struct controller *controller, const struct exchange *exchange,
                                 struct arena *arena, struct report *report)
{
    const char *job_key = exchange->path + strlen(REPORT_ROUTE);
    if (!str_eq(exchange->method, "POST"))
        return (struct answer){405, "reports are sent with POST", "Allow", "POST"};
    if (exchange->too_large)
        return (struct answer){
            .code = 413, .text = arena_printf(arena, "a report has at most %d bytes", MOST_REPORT_BYTES)};
    if (!controller->core)
        return try_again("the controller is starting or stopping");
    if (!report_verify(arena, controller->settings.token_key, job_key, exchange->bearer_token, report))
        return (struct answer){401, "send this job's SLICEGATE_TOKEN as a bearer token", "WWW-Authenticate",
                               "Bearer"};
    const char *problem = report_parse(arena, buf_text(&exchange->body), exchange->body.len, report);
    return (struct answer){.code = problem ? 400 : 0, .text = problem};
}

static void serve_report(struct controller *controller, struct exchange *exchange)
{
    struct arena *arena = arena_new();
    struct report report = {0};
    struct answer refusal = read_report(controller, exchange, arena, &report);
    if (refusal.code)
        server_answer(exchange, refusal);
    else
        pass_on(controller, exchange, &report);
    arena_free(arena);
}

static void serve_health(struct controller *controller, struct exchange *exchange)
{
    (void)controller;
    server_answer(exchange, (struct answer){.code = 200, .text = "ok"});
}

static void serve_readiness(struct controller *controller, struct exchange *exchange)
{
    const char *trouble = controller_why_unready(controller);
    server_answer(exchange, (struct answer){.code = trouble ? 503 : 200, .text = str_or(trouble, "ok")});
}

static void serve_metrics(struct controller *controller, struct exchange *exchange)
{
    struct stats *stats = &controller->stats;
    core_collect_stats(controller->core, stats, clock_now_ms());
    STATS_ADD(stats, METRIC_BUILD, 1, SLICEGATE_VERSION);
    STATS_ADD(stats, METRIC_LEADER, controller_may_write(controller), NULL);
    STATS_ADD(stats, METRIC_READY, !controller_why_unready(controller), NULL);
    STATS_ADD(stats, METRIC_LONGEST_TURN, controller->turns.longest_seconds, NULL);

    struct buf page = {0};
    metrics_render(&page, stats);
    server_answer(exchange, (struct answer){200, buf_text(&page), "Content-Type", METRICS_CONTENT_TYPE});
    buf_fini(&page);
}

void routes_serve(void *user, struct exchange *exchange)
{
    static const char *const paths[] = {"/healthz", "/readyz", "/metrics"};
    static void (*const pages[])(struct controller *, struct exchange *) = {serve_health, serve_readiness,
                                                                            serve_metrics};
    int page = str_index(exchange->path, paths, ARRAY_LEN(paths));
    if (str_starts(exchange->path, REPORT_ROUTE))
        serve_report(user, exchange);
    else if (page < 0)
        server_answer(exchange, (struct answer){.code = 404, .text = "no such route"});
    else if (!str_eq(exchange->method, "GET") && !str_eq(exchange->method, "HEAD"))
        server_answer(exchange, (struct answer){405, "this route takes GET", "Allow", "GET, HEAD"});
    else
        pages[page](user, exchange);
}
