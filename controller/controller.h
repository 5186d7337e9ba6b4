/* The state that the controller's parts share, and what each offers the others. Loop thread only.
 *
 * It prepares, then stands by with a core that knows only jobs, then leads. On losing the Lease it stands
 * by again with a fresh core. */
#pragma once

#include "api/request.h"
#include "core/types/stats.h"
#include "http/listener.h"
#include "http/server.h"
#include "kube/lease.h"
#include "kube/reflector.h"
#include "kube/turns.h"
#include "logs.h"
#include "options.h"
#include "usage_store.h"
#include "util/map.h"
#include "util/vec.h"

struct watch {
    struct controller *controller;
    enum kind kind;
    struct kube_reflector *reflector; /* NULL unless it runs */
    char *trouble;                    /* why it is interrupted */
};

struct preparation {
    size_t chore;
    struct kube_call *call;
    ev_timer retry;
    int64_t pause_ms;
    char *trouble;
};

struct log_readers {
    struct map by_job;
    ev_timer tick;
    int opens_left, served; /* in this tick */
};

struct fleet_meter {
    struct arena *arena; /* of `rates`; NULL before the first sample */
    struct vec rates;
    int64_t since_ms;
    int64_t write_ms, credit_spent_ms; /* the next write, and a token bucket for those */
    ev_timer timer;
    bool is_due;
};

struct local_quotas {
    struct map written; /* by namespace, a digest of its TpuQuota */
    bool has_listed, has_changed;
    char *last_namespace; /* of the round that is under way */
    uint64_t sent_digest;
    struct kube_call *call;
    ev_timer timer;
};

struct crash_logs {
    struct vec captures;
    uint64_t seen[256]; /* digests of the latest pods */
    size_t seen_count;
};

struct controller {
    struct ev_loop *loop;
    struct arena *arena; /* lasts as long as the process */
    struct options options;
    struct api_settings settings;
    struct listener listener;
    struct kube_client *client;
    struct server *server;
    struct preparation preparation;

    struct kube_lease *lease;                          /* NULL without an election */
    int64_t electing_until_ms, lease_refused_until_ms; /* a standby is unready until both */
    bool leading, stopping;
    ev_timer stop_timer;

    struct core *core; /* NULL while preparing, and once stopped */
    bool stale;        /* the core has heard something since its last step */
    bool synced;       /* as of that step */
    ev_prepare stepper;
    ev_timer deadline;
    struct watch watches[KIND_COUNT];
    struct vec in_flight;    /* writes under way */
    struct vec held_reports; /* whose checkpoints are being stored; oldest first */
    ev_timer hold_timer;
    struct log_readers log_readers;
    struct usage_store *usage_store; /* NULL unless it leads */
    struct fleet_meter fleet_meter;
    struct local_quotas local_quotas;
    struct crash_logs crash_logs;

    struct stats stats;
    struct kube_turns turns;
    struct complaints complaints;
    struct log_budget event_log, failure_log;
};

/* controller.c: the life of the core. Fill in the fields up to `client` first. */
bool controller_start(struct controller *controller);
void controller_prepared(struct controller *controller);
void controller_stop(struct controller *controller); /* ends the loop, soon */
void controller_fini(struct controller *controller);
bool controller_may_write(const struct controller *controller);
bool controller_is_in_charge(const struct controller *controller); /* it may, and its view is complete */

/* NULL if it is ready. Borrowed until the next turn of the loop. */
const char *controller_why_unready(const struct controller *controller);

/* prepare.c: what must be found or made before a core can run. It tries until it succeeds. */
void prepare_start(struct controller *controller);
void prepare_stop(struct controller *controller);

/* identity.c: this process's name in the Lease, and that of any earlier one in its place. */
void identity_choose(struct arena *arena, const struct listener *listener, struct kube_lease_options *lease);
const char *identity_hostname(struct arena *arena) NEVER_NULL;

/* watches.c */
void watches_start(struct controller *controller);  /* afresh, for its present role */
void watches_extend(struct controller *controller); /* to the optional kinds, once the core needs them */
void watches_stop(struct controller *controller);

/* writes.c */
void writes_send(struct controller *controller); /* what the last step wants, as far as there is room */
void writes_cancel(struct controller *controller);

/* Creates or replaces an object that nobody else writes. */
struct kube_request controller_apply_request(struct arena *arena, const char *path, const char *body);

/* fleet_meter.c, local_quotas.c: woken when what they describe may have changed. */
void fleet_meter_wake(struct controller *controller);
void fleet_meter_stop(struct controller *controller);
void local_quotas_wake(struct controller *controller);
void local_quotas_stop(struct controller *controller);

/* crash_logs.c */
void crash_logs_note_status(struct controller *controller,
                            const struct write *write); /* of a job, as it is sent */
void crash_logs_stop(struct controller *controller);

/* log_readers.c */
void log_readers_wake(struct controller *controller); /* after each step */
void log_readers_stop(struct controller *controller);

/* routes.c */
void routes_init(struct controller *controller);
server_route_fn routes_serve;
void routes_release_reports(struct controller *controller); /* after each step, and when the core has gone */
