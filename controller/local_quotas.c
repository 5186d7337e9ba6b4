/* Gives each namespace a TpuQuota: the queues that it may use and the slices that are free, for people who
 * may read nothing outside it. */
#include <stdlib.h>

#include "api/kinds.h"
#include "controller.h"
#include "core/types/match.h"
#include "kube/timer.h"
#include "util/str.h"
#include "util/timefmt.h"

/* It only describes, so it takes its time. */
enum {
    ROUND_DELAY_MS = 2 * SECOND_MS,
    WRITE_PAUSE_MS = 100,
    NAMESPACES_PER_TURN = 20,
    REFUSED_PAUSE_MS = MINUTE_MS
};

struct free_slices {
    const struct slice_status *example;
    int64_t free, all;
};

static int object_order(const void *a, const void *b)
{
    return str_order((*(struct object *const *)a)->key, (*(struct object *const *)b)->key);
}

static struct vec sorted_objects(struct controller *controller, struct arena *arena, enum kind kind)
{
    struct vec objects = core_objects(controller->core, arena, kind);
    vec_sort(&objects, object_order);
    return objects;
}

static struct vec count_slices(struct controller *controller, struct arena *arena)
{
    struct vec slices = core_objects(controller->core, arena, KIND_SLICE), counts = {0};
    VEC_EACH(struct tpu_slice, slice, &slices) {
        const struct slice_status *status = &slice->status;
        struct free_slices *found = NULL;
        VEC_EACH(struct free_slices, count, &counts)
            if (str_eq(count->example->flavor, status->flavor) &&
                str_eq(count->example->topology, status->topology))
                found = count;
        if (!found)
            vec_push_in(arena, &counts,
                        found =
                            arena_copy(arena, &(struct free_slices){.example = status}, 1, sizeof *found));
        found->free += status->state == STATE_FREE;
        found->all++;
    }
    return counts;
}

static cJSON *limit(int64_t value)
{
    return value ? json_int(value) : NULL;
}

static cJSON *describe_queue(struct controller *controller, const struct tpu_queue *queue,
                             const struct namespace *namespace)
{
    const char *name = queue->object.name;
    cJSON *flavors = json_array();
    LIST_EACH(struct flavor_usage, usage, queue->status.usage) {
        cJSON *flavor =
            JSON_OBJECT({"flavor", json_string(usage->flavor)}, {"usedChips", json_int(usage->chips)});
        LIST_EACH(struct quota, quota, queue->quotas)
            if (str_eq(quota->flavor, usage->flavor))
                json_set(flavor, "nominalQuota", json_int(quota->nominal));
        if (!queue->unlimited)
            json_set(flavor, "availableChips",
                     json_int(core_available_chips(controller->core, name, usage->flavor)));
        json_push(flavors, flavor);
    }
    const struct condition *active = condition_find(queue->status.conditions, "Active");
    return JSON_OBJECT(
        {"name", json_string(name)},
        {"default", json_bool(str_eq(name, str_or(namespace->default_queue, "default")))},
        {"unlimited", json_bool(queue->unlimited)},
        {"notice", json_string(active && !str_eq(active->reason, "Ready") ? active->message : NULL)},
        {"admittedJobs", json_int(queue->status.admitted_jobs)},
        {"pendingJobs", json_int(queue->status.pending_jobs)},
        {"defaultRunSeconds", limit(queue->run_limits.default_ms / SECOND_MS)},
        {"maxRunSeconds", limit(queue->run_limits.most_ms / SECOND_MS)},
        {"maxRunningJobs", limit(queue->most_running)}, {"maxWaitingJobs", limit(queue->most_waiting)},
        {"flavors", flavors});
}

static bool lists_flavor(const struct tpu_queue *queue, const char *flavor)
{
    LIST_EACH(struct quota, quota, queue->quotas)
        if (str_eq(quota->flavor, flavor))
            return true;
    return queue->unlimited;
}

/* NULL if it may use no queue. The caller frees the result. */
static char *render(struct controller *controller, struct arena *arena, const struct namespace *namespace,
                    const struct vec *queues, const struct vec *counts)
{
    struct vec own = {0};
    VEC_EACH(struct tpu_queue, queue, queues)
        if (!queue->object.invalid && requirements_hold(queue->namespace_selector, namespace->labels))
            vec_push_in(arena, &own, queue);
    if (!own.len)
        return NULL;
    cJSON *object = api_object_of(&api_quota, JSON_OBJECT({"name", json_string(LOCAL_QUOTA_NAME)}));
    VEC_EACH(struct tpu_queue, queue, &own)
        json_push(json_edit_list(object, "queues"), describe_queue(controller, queue, namespace));
    VEC_EACH(struct free_slices, count, counts) {
        bool is_usable = false;
        VEC_EACH(struct tpu_queue, queue, &own)
            is_usable |= lists_flavor(queue, count->example->flavor);
        if (is_usable && count->example->topology)
            json_push(json_edit_list(object, "slices"),
                      JSON_OBJECT({"flavor", json_string(count->example->flavor)},
                                  {"topology", json_string(count->example->topology)},
                                  {"free", json_int(count->free)}, {"total", json_int(count->all)}));
    }
    return json_finish(object);
}

static void note_written(struct local_quotas *quotas, const char *namespace, uint64_t digest)
{
    free(map_remove(&quotas->written, namespace));
    if (!digest)
        return;
    uint64_t *slot = xcalloc(1, sizeof *slot);
    *slot = digest;
    map_put(&quotas->written, namespace, slot);
}

static void on_reply(void *user, const struct kube_response *response)
{
    struct controller *controller = user;
    struct local_quotas *quotas = &controller->local_quotas;
    quotas->call = NULL;
    bool is_moot =
        quotas->has_listed && (response->code == 404 || str_contains(response->message, "being terminated"));
    bool failed = !kube_succeeded(response) && !is_moot,
         is_refused = failed && response->code >= 400 && response->code < 429;
    if (failed)
        free(complain(&controller->complaints, "list, create, patch or delete", api_quota.resource, OUR_API,
                      response));
    else if (quotas->has_listed)
        note_written(quotas, quotas->last_namespace, quotas->sent_digest);
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(response->body, "items"))
        note_written(quotas, str_or(json_text_at(item, "metadata.namespace"), ""), 1);
    quotas->has_listed |= !failed;
    quotas->has_changed |= failed && !is_refused;
    kube_timer_set(controller->loop, &quotas->timer,
                   is_refused && !quotas->has_listed ? REFUSED_PAUSE_MS
                   : failed                          ? ROUND_DELAY_MS
                                                     : WRITE_PAUSE_MS);
}

static void review(struct controller *controller, struct arena *arena, const struct namespace *namespace,
                   const struct vec *queues, const struct vec *counts)
{
    struct local_quotas *quotas = &controller->local_quotas;
    const char *name = namespace->object.name, *path = api_path_of(arena, &api_quota, name, LOCAL_QUOTA_NAME);
    str_set(&quotas->last_namespace, name);
    if (namespace->object.deleted_ms || str_starts(name, "kube-") || str_starts(name, "gke-")) {
        note_written(quotas, name, 0);
        return;
    }
    char *body = render(controller, arena, namespace, queues, counts);
    const uint64_t *written = map_get(&quotas->written, name);
    quotas->sent_digest = body ? str_hash(str_hash(0, namespace->object.uid), body) : 0;
    struct kube_request request = body ? controller_apply_request(arena, path, body)
                                       : (struct kube_request){.method = "DELETE", .path = path};
    if (quotas->sent_digest != (written ? *written : 0))
        quotas->call = kube_send(controller->client, &request, on_reply, controller);
    free(body);
}

/* Goes through the namespaces by name. Returns whether any are left. */
static bool continue_round(struct controller *controller, struct arena *arena)
{
    struct local_quotas *quotas = &controller->local_quotas;
    struct vec namespaces = sorted_objects(controller, arena, KIND_NAMESPACE),
               queues = sorted_objects(controller, arena, KIND_QUEUE),
               counts = count_slices(controller, arena);
    size_t left = NAMESPACES_PER_TURN;
    quotas->has_changed &= quotas->last_namespace != NULL;
    VEC_EACH(struct namespace, namespace, &namespaces) {
        if (str_order(namespace->object.name, quotas->last_namespace) <= 0)
            continue;
        review(controller, arena, namespace, &queues, &counts);
        if (quotas->call || !--left)
            return true;
    }
    str_set(&quotas->last_namespace, NULL);
    return false;
}

static void on_due(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct controller *controller = timer->data;
    struct local_quotas *quotas = &controller->local_quotas;
    struct arena *arena = arena_new();
    bool is_in_charge = controller_is_in_charge(controller), goes_on = false;
    if (is_in_charge && !quotas->has_listed)
        quotas->call = kube_send(controller->client,
                                 &(struct kube_request){.path = api_path_of(arena, &api_quota, NULL, NULL),
                                                        .accept = KUBE_METADATA_LIST},
                                 on_reply, controller);
    else if (is_in_charge)
        goes_on = continue_round(controller, arena);
    if (!quotas->call && (goes_on || quotas->has_changed || !is_in_charge))
        kube_timer_set(loop, timer, goes_on ? WRITE_PAUSE_MS : ROUND_DELAY_MS);
    arena_free(arena);
}

void local_quotas_wake(struct controller *controller)
{
    struct local_quotas *quotas = &controller->local_quotas;
    quotas->has_changed = true;
    if (quotas->call || ev_is_active(&quotas->timer) || ev_is_pending(&quotas->timer))
        return;
    kube_timer_init(&quotas->timer, on_due, controller);
    kube_timer_set(controller->loop, &quotas->timer, ROUND_DELAY_MS);
}

void local_quotas_stop(struct controller *controller)
{
    struct local_quotas *quotas = &controller->local_quotas;
    ev_timer_stop(controller->loop, &quotas->timer);
    kube_cancel(quotas->call);
    MAP_EACH(uint64_t, digest, &quotas->written)
        free(digest);
    map_fini(&quotas->written);
    free(quotas->last_namespace);
    *quotas = (struct local_quotas){0};
}
