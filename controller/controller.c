#include "controller.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/report.h"
#include "kube/timer.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

enum {
    DRAIN_MS = SECOND_MS,              /* for writes under way at SIGTERM */
    RELEASE_MS = 1500,                 /* and then for handing the Lease back */
    REFUSAL_LASTS_MS = 10 * SECOND_MS, /* longer than the pause between two tries for the Lease */
    ELECTION_MS = SECOND_MS,           /* a Lease that is free has been taken by then */
};
#define LEASE_NAME "slicegate"

static void drop_core(struct controller *controller)
{
    watches_stop(controller);
    writes_cancel(controller);
    log_readers_stop(controller);
    crash_logs_stop(controller);
    local_quotas_stop(controller);
    fleet_meter_stop(controller);
    usage_store_free(controller->usage_store);
    controller->usage_store = NULL;
    ev_timer_stop(controller->loop, &controller->deadline);
    if (controller->core)
        core_free(controller->core);
    controller->core = NULL;
    controller->leading = controller->synced = false;
    routes_release_reports(controller);
}

static void stand_by(struct controller *controller)
{
    drop_core(controller);
    controller->core = core_new(&controller->options.core);
    watches_start(controller);
}

static void lead(void *user)
{
    struct controller *controller = user;
    if (controller->stopping)
        return;
    log_line(LOG_INFO, "leading", NULL);
    controller->leading = true;
    controller->synced = false;
    controller->lease_refused_until_ms = 0;
    core_lead(controller->core);
    controller->usage_store = usage_store_new(controller);
    fleet_meter_wake(controller);
    stats_lead(&controller->stats, clock_now_ms());
    watches_start(controller);
}

static void on_lease_lost(void *user)
{
    log_line(LOG_WARNING, "lost the Lease; standing by", NULL);
    stand_by(user);
}

static void on_lease_failed(void *user, const struct kube_response *why)
{
    struct controller *controller = user;
    if (why->code == 403)
        controller->lease_refused_until_ms = clock_now_ms() + REFUSAL_LASTS_MS;
    if (why->code != 410)
        free(complain(&controller->complaints, "get, list, watch, create or update", "leases", NULL, why));
}

void controller_prepared(struct controller *controller)
{
    stand_by(controller);
    if (!controller->options.leader_elect) {
        lead(controller);
        return;
    }
    struct kube_lease_options options = {
        .namespace = controller->options.namespace,
        .name = LEASE_NAME,
        .user = controller,
        .acquired = lead,
        .lost = on_lease_lost,
        .failed = on_lease_failed,
    };
    identity_choose(controller->arena, &controller->listener, &options);
    LOG(LOG_INFO, "standing by", {"identity", json_string(options.identity)});
    controller->electing_until_ms = clock_now_ms() + ELECTION_MS;
    controller->lease = kube_lease_new(controller->client, &options);
}

bool controller_may_write(const struct controller *controller)
{
    return controller->leading && (!controller->lease || kube_lease_held(controller->lease));
}

bool controller_is_in_charge(const struct controller *controller)
{
    return controller_may_write(controller) && controller->synced && core_is_synced(controller->core);
}

const char *controller_why_unready(const struct controller *controller)
{
    if (controller->stopping)
        return "stopping";
    if (!controller->core)
        return str_or(controller->preparation.trouble, "starting");
    if (!controller->leading && clock_now_ms() < controller->lease_refused_until_ms)
        return "forbidden to use the Lease";
    /* Or a lone replica would be ready as a standby for a moment, and then unready as the leader. */
    if (!controller->leading && clock_now_ms() < controller->electing_until_ms)
        return "standing for election";
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (controller->watches[kind].trouble && !kind_is_optional(kind))
            return controller->watches[kind].trouble;
    return core_is_synced(controller->core) ? NULL : "listing objects";
}

static void end_loop(void *user)
{
    ev_break(((struct controller *)user)->loop, EVBREAK_ALL);
}

static void on_release_overdue(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    end_loop(timer->data);
}

static void on_drained(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct controller *controller = timer->data;
    drop_core(controller);
    if (controller->lease)
        kube_lease_release(controller->lease, end_loop);
    ev_set_cb(timer, on_release_overdue);
    kube_timer_set(loop, timer, controller->lease ? RELEASE_MS : 0);
}

void controller_stop(struct controller *controller)
{
    if (controller->stopping)
        return;
    log_line(LOG_INFO, "stopping", NULL);
    controller->stopping = controller->stale = true;
    prepare_stop(controller);
    kube_timer_set(controller->loop, &controller->stop_timer, controller->core ? DRAIN_MS : 0);
}

static void note_sync(struct controller *controller)
{
    bool synced = core_is_synced(controller->core);
    if (synced && !controller->synced)
        LOG(LOG_INFO, "in step with the cluster", {"leading", json_bool(controller->leading)});
    controller->synced = synced;
}

static void start_over(struct controller *controller)
{
    log_line(LOG_WARNING, "the cluster has gone back to an earlier state; starting over", NULL);
    bool was_leading = controller->leading;
    stand_by(controller);
    if (was_leading)
        lead(controller);
}

/* Runs just before the loop waits, so that one step covers all that a turn has brought. */
static void step(struct ev_loop *loop, ev_prepare *stepper, int events)
{
    (void)events;
    struct controller *controller = stepper->data;
    if (!controller->core || !controller->stale)
        return;
    controller->stale = false;
    if (core_is_rewound(controller->core))
        start_over(controller);
    ev_tstamp began = ev_time();
    int64_t deadline_ms = core_step(controller->core, clock_now_ms());
    note_sync(controller);
    if (controller->leading && controller->synced)
        STATS_ADD(&controller->stats, METRIC_STEP, ev_time() - began, NULL);
    watches_extend(controller);
    writes_send(controller);
    log_readers_wake(controller);
    routes_release_reports(controller);

    if (controller->stale) /* a write had its outcome at once */
        kube_timer_set(loop, &controller->deadline, 0);
    else if (deadline_ms == NEVER_MS)
        ev_timer_stop(loop, &controller->deadline);
    else
        kube_timer_set(loop, &controller->deadline, deadline_ms - clock_now_ms());
    if (controller->stopping && !controller->stale && !controller->in_flight.len &&
        !controller->held_reports.len)
        kube_timer_set(loop, &controller->stop_timer, 0);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    ((struct controller *)timer->data)->stale = true;
}

static void count_request(void *stats, const char *verb, int code)
{
    char digits[sizeof "-2147483648"];
    snprintf(digits, sizeof digits, "%d", code);
    STATS_ADD(stats, METRIC_API_REQUESTS, 1, verb, digits);
}

bool controller_start(struct controller *controller)
{
    controller->options.core.stats = &controller->stats;
    controller->options.core.stores_usage = true;
    kube_client_tally(controller->client, count_request, &controller->stats);
    controller->event_log = (struct log_budget){.burst = 500, .interval_ms = 20};
    controller->failure_log = (struct log_budget){.burst = 10, .interval_ms = 5 * SECOND_MS};
    kube_timer_init(&controller->deadline, on_deadline, controller);
    kube_timer_init(&controller->stop_timer, on_drained, controller);
    ev_prepare_init(&controller->stepper, step);
    controller->stepper.data = controller;
    ev_prepare_start(controller->loop, &controller->stepper);
    kube_turns_start(controller->loop, &controller->turns);
    routes_init(controller);
    prepare_start(controller);
    controller->server =
        server_new(controller->loop, controller->listener.fd, MOST_REPORT_BYTES, routes_serve, controller);
    return controller->server != NULL;
}

void controller_fini(struct controller *controller)
{
    prepare_stop(controller);
    drop_core(controller);
    kube_lease_free(controller->lease);
    server_free(controller->server);
    kube_client_free(controller->client);
    ev_prepare_stop(controller->loop, &controller->stepper);
    ev_timer_stop(controller->loop, &controller->stop_timer);
    kube_turns_stop(controller->loop);
    complaints_fini(&controller->complaints);
    stats_fini(&controller->stats);
}
