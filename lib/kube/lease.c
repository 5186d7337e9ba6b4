/* Replies and watch events only update what we know; step() alone sends requests and announces changes.
 * Every write carries the version that it was decided on, so old knowledge costs a 409 and no more. */
#include "kube/lease.h"

#include <stdio.h>
#include <stdlib.h>

#include "kube/reflector.h"
#include "kube/stream.h"
#include "kube/timer.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { DEFAULT_DURATION_MS = 15 * SECOND_MS };

struct periods {
    int64_t renew_ms;   /* between renewals */
    int64_t hold_ms;    /* how long a renewal is trusted, from when it was sent */
    int64_t request_ms; /* the timeout of a request, and of a release */
    int64_t retry_ms;
};

struct kube_lease {
    struct kube_client *client;
    struct ev_loop *loop;
    struct arena *arena; /* owns the strings of the options, and the paths */
    struct kube_lease_options options;
    struct periods periods;
    const char *collection_path, *path;

    cJSON *record;   /* the Lease as last seen; NULL if there is none */
    char *holder;    /* outlives a deleted record, since its holder may not know yet */
    int64_t term_ms; /* the duration that the holder asked for */
    int64_t seen_ms; /* when the record last changed, on our clock */
    bool must_read;  /* the record may be out of date */
    bool write_open; /* a write may have landed without our knowing */
    bool in_list;    /* the present list has shown the Lease */

    struct kube_reflector *reflector;
    struct kube_call *call;
    ev_timer timer;
    int64_t sent_ms, paused_until_ms, renew_at_ms, held_until_ms;
    int conflicts; /* in a row */
    bool leading;  /* as the consumer was last told */

    int64_t release_by_ms; /* 0 unless it is being released */
    void (*released)(void *user);
};

static void wake_at(struct kube_lease *lease, int64_t time_ms)
{
    if (time_ms != NEVER_MS)
        kube_timer_set(lease->loop, &lease->timer, time_ms - clock_now_ms());
}

static bool is_ours(const struct kube_lease *lease)
{
    return str_eq(lease->holder, lease->options.identity);
}

static bool is_known(const struct kube_lease *lease, const cJSON *record)
{
    const char *path = "metadata.resourceVersion";
    return str_eq(json_text_at(record, path), json_text_at(lease->record, path));
}

static int64_t read_count(const cJSON *record, const char *path)
{
    double value = cJSON_GetNumberValue(json_at(record, path));
    return value > 0 && value <= INT32_MAX ? (int64_t)value : 0;
}

/* `record` is NULL if the Lease does not exist. */
static void observe(struct kube_lease *lease, const cJSON *record)
{
    if (is_known(lease, record))
        return;
    cJSON_Delete(lease->record);
    lease->record = json_copy(record);
    lease->seen_ms = clock_now_ms();
    if (!record)
        return;
    int64_t term_ms = read_count(record, "spec.leaseDurationSeconds") * SECOND_MS;
    lease->term_ms = term_ms ? term_ms : lease->options.duration_ms;
    str_set(&lease->holder, json_text_at(record, "spec.holderIdentity"));
    if (!is_ours(lease))
        lease->held_until_ms = 0;
}

static void report_failure(void *user, const struct kube_response *why)
{
    struct kube_lease *lease = user;
    if (lease->options.failed)
        lease->options.failed(lease->options.user, why);
}

static void handle_failure(struct kube_lease *lease, const struct kube_response *why)
{
    if (lease->release_by_ms) { /* the Lease will run out by itself, which is better than a slow exit */
        lease->release_by_ms = clock_now_ms();
        return;
    }
    struct kube_response described = *why;
    if (kube_succeeded(why))
        described.message = "the reply is not a Lease";
    int64_t pause_ms = lease->leading ? lease->periods.retry_ms : lease->periods.renew_ms;
    lease->paused_until_ms =
        clock_now_ms() + MAX(pause_ms, MIN(why->retry_after_ms, lease->periods.renew_ms));
    report_failure(lease, &described);
}

static bool brings_record(const struct kube_response *response)
{
    return kube_succeeded(response) && str_or(json_text_at(response->body, "metadata.resourceVersion"), NULL);
}

static void on_read(void *user, const struct kube_response *response)
{
    struct kube_lease *lease = user;
    lease->call = NULL;
    wake_at(lease, 0);
    if (brings_record(response) || response->code == 404) {
        observe(lease, response->code == 404 ? NULL : response->body);
        lease->write_open = false;
    } else {
        lease->must_read = true;
        handle_failure(lease, response);
    }
}

static void confirm_term(struct kube_lease *lease)
{
    /* Once kube_lease_held() may have said no, the consumer hears `lost` before it says yes again. */
    bool lapsed = lease->leading && !kube_lease_held(lease);
    if (is_ours(lease) && !lapsed) {
        lease->held_until_ms = lease->sent_ms + lease->periods.hold_ms;
        lease->renew_at_ms = lease->sent_ms + lease->periods.renew_ms;
    }
    /* Whoever takes the Lease from now on is alive, whatever its name. */
    lease->options.predecessor_prefix = NULL;
}

static void on_written(void *user, const struct kube_response *response)
{
    struct kube_lease *lease = user;
    lease->call = NULL;
    wake_at(lease, 0);
    if (brings_record(response)) {
        lease->write_open = false;
        lease->conflicts = 0;
        observe(lease, response->body);
        confirm_term(lease);
    } else if (response->code == 409 || (response->code == 404 && lease->record)) {
        /* The other writer may be an earlier copy of this very request, so nothing is lost yet. */
        lease->must_read = true;
        if (++lease->conflicts > 2)
            lease->paused_until_ms = clock_now_ms() + lease->periods.retry_ms;
    } else {
        handle_failure(lease, response);
    }
}

static void send_request(struct kube_lease *lease, struct kube_request request, kube_reply_fn *reply)
{
    request.timeout_ms = lease->periods.request_ms;
    lease->sent_ms = clock_now_ms();
    lease->call = kube_send(lease->client, &request, reply, lease);
}

static void read_record(struct kube_lease *lease)
{
    lease->must_read = false;
    send_request(lease, (struct kube_request){.path = lease->path}, on_read);
}

/* The server takes exactly six decimals. */
static cJSON *micro_time(int64_t time_ms)
{
    char text[64];
    snprintf(text, sizeof text, "%.19s.%03d000Z", time_text(time_ms).text, (int)(time_ms % SECOND_MS));
    return json_string(text);
}

/* Starts from the old spec, so that fields of later Kubernetes versions survive. */
static cJSON *next_spec(const struct kube_lease *lease, const char *holder, int64_t duration_ms)
{
    const cJSON *old = json_get(lease->record, "spec");
    cJSON *spec = cJSON_IsObject(old) ? json_copy(old) : json_object();
    int64_t now_ms = clock_now_ms();
    json_set(spec, "holderIdentity", json_string(holder));
    json_set(spec, "leaseDurationSeconds", json_int((duration_ms + SECOND_MS - 1) / SECOND_MS));
    json_set(spec, "renewTime", micro_time(now_ms));
    if (!lease->record || !is_ours(lease)) {
        int64_t transitions = lease->record ? read_count(old, "leaseTransitions") + 1 : 0;
        json_set(spec, "acquireTime", micro_time(now_ms));
        json_set(spec, "leaseTransitions", json_int(MIN(transitions, INT32_MAX)));
    }
    return spec;
}

static void write_record(struct kube_lease *lease, const char *holder, int64_t duration_ms)
{
    cJSON *metadata = lease->record ? json_copy(json_get(lease->record, "metadata"))
                                    : JSON_OBJECT({"name", json_string(lease->options.name)});
    cJSON_DeleteItemFromObjectCaseSensitive(metadata, "managedFields");
    char *body = json_finish(JSON_OBJECT({"apiVersion", json_string("coordination.k8s.io/v1")},
                                         {"kind", json_string("Lease")}, {"metadata", metadata},
                                         {"spec", next_spec(lease, holder, duration_ms)}));
    struct kube_request request = {
        .method = lease->record ? "PUT" : "POST",
        .path = lease->record ? lease->path : lease->collection_path,
        .body = body,
    };
    lease->write_open = true;
    send_request(lease, request, on_written);
    free(body);
}

/* Another's term is measured on our clock alone, from when we last saw the record change. */
static int64_t next_write_ms(const struct kube_lease *lease)
{
    const char *dead = str_or(lease->options.predecessor_prefix, NULL);
    if (is_ours(lease))
        return lease->record ? lease->renew_at_ms : 0;
    if (!str_or(lease->holder, NULL) || (dead && str_starts(lease->holder, dead)))
        return 0;
    return lease->seen_ms + lease->term_ms;
}

static void step_election(struct kube_lease *lease, int64_t now_ms)
{
    int64_t due_ms = MAX(lease->paused_until_ms, lease->must_read ? 0 : next_write_ms(lease));
    if (!lease->call && now_ms >= due_ms) {
        if (lease->must_read)
            read_record(lease);
        else
            write_record(lease, lease->options.identity, lease->options.duration_ms);
    }

    bool held = now_ms < lease->held_until_ms;
    wake_at(lease, MIN(lease->call ? NEVER_MS : due_ms, held ? lease->held_until_ms : NEVER_MS));
    if (held == lease->leading)
        return;
    lease->leading = held;
    void (*announce)(void *user) = held ? lease->options.acquired : lease->options.lost;
    if (announce)
        announce(lease->options.user);
}

static void step_release(struct kube_lease *lease, int64_t now_ms)
{
    bool holding = lease->record && is_ours(lease);
    if (now_ms >= lease->release_by_ms || (!holding && !lease->write_open)) {
        kube_cancel(lease->call);
        lease->call = NULL;
        if (lease->released)
            lease->released(lease->options.user);
        return;
    }
    wake_at(lease, lease->release_by_ms);
    if (lease->call)
        return;
    if (holding && !lease->must_read)
        write_record(lease, "", SECOND_MS);
    else
        read_record(lease);
}

static void step(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct kube_lease *lease = timer->data;
    if (lease->release_by_ms)
        step_release(lease, clock_now_ms());
    else
        step_election(lease, clock_now_ms());
}

/* The watch and our replies arrive in no common order. Where they could disagree, a read settles it. */
static void observe_from_watch(struct kube_lease *lease, const cJSON *record)
{
    bool echo = str_eq(json_text_at(record, "spec.holderIdentity"), lease->options.identity);
    if (echo || is_known(lease, record))
        return;
    if (lease->call || is_ours(lease))
        lease->must_read = true;
    else
        observe(lease, record);
    wake_at(lease, 0);
}

static void on_listing(void *user)
{
    struct kube_lease *lease = user;
    lease->in_list = false;
}

static void on_object(void *user, const cJSON *object, bool deleted)
{
    struct kube_lease *lease = user;
    lease->in_list = true;
    observe_from_watch(lease, deleted ? NULL : object);
}

static void on_listed(void *user, const char *version)
{
    (void)version;
    struct kube_lease *lease = user;
    if (!lease->in_list)
        observe_from_watch(lease, NULL);
}

static void start_watching(struct kube_lease *lease)
{
    struct buf path = {0};
    buf_puts(&path, "/apis/coordination.k8s.io/v1/namespaces/");
    kube_escape(&path, lease->options.namespace);
    buf_puts(&path, "/leases");
    lease->collection_path = arena_strdup(lease->arena, buf_text(&path));
    buf_puts(&path, "/");
    kube_escape(&path, lease->options.name);
    lease->path = buf_move_to(&path, lease->arena);

    struct kube_reflector_options watch = {
        .path = lease->collection_path,
        .field_selector = arena_printf(lease->arena, "metadata.name=%s", lease->options.name),
        .user = lease,
        .listing = on_listing,
        .object = on_object,
        .listed = on_listed,
        .interrupted = report_failure,
    };
    lease->reflector = kube_reflector_new(lease->client, &watch);
}

struct kube_lease *kube_lease_new(struct kube_client *client, const struct kube_lease_options *options)
{
    struct kube_lease *lease = xcalloc(1, sizeof *lease);
    int64_t duration_ms = options->duration_ms > 0 ? options->duration_ms : DEFAULT_DURATION_MS;
    lease->client = client;
    lease->loop = kube_client_loop(client);
    lease->arena = arena_new();
    lease->options = *options;
    lease->options.namespace = arena_strdup(lease->arena, options->namespace);
    lease->options.name = arena_strdup(lease->arena, options->name);
    lease->options.identity = arena_strdup(lease->arena, options->identity);
    lease->options.predecessor_prefix = arena_strdup(lease->arena, options->predecessor_prefix);
    lease->options.duration_ms = duration_ms;
    lease->periods = (struct periods){
        .renew_ms = duration_ms * 2 / 15,
        .hold_ms = duration_ms * 2 / 3,
        .request_ms = duration_ms / 3,
        .retry_ms = duration_ms / 30,
    };
    lease->must_read = true;
    start_watching(lease);
    kube_timer_init(&lease->timer, step, lease);
    wake_at(lease, 0);
    return lease;
}

bool kube_lease_held(const struct kube_lease *lease)
{
    return lease->leading && clock_now_ms() < lease->held_until_ms;
}

void kube_lease_release(struct kube_lease *lease, void (*done)(void *user))
{
    kube_reflector_free(lease->reflector);
    lease->reflector = NULL;
    /* A renewal need not be awaited: of it and the release, whichever comes second gets a 409. */
    if (lease->record && is_ours(lease)) {
        kube_cancel(lease->call);
        lease->call = NULL;
    }
    lease->leading = false;
    lease->released = done;
    lease->release_by_ms = clock_now_ms() + lease->periods.request_ms;
    wake_at(lease, 0);
}

void kube_lease_free(struct kube_lease *lease)
{
    if (!lease)
        return;
    kube_reflector_free(lease->reflector);
    kube_cancel(lease->call);
    ev_timer_stop(lease->loop, &lease->timer);
    cJSON_Delete(lease->record);
    free(lease->holder);
    arena_free(lease->arena);
    free(lease);
}
