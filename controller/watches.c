/* A reflector for each kind, whose events become facts. */
#include <stdlib.h>

#include "api/decode.h"
#include "api/kinds.h"
#include "api/unread.h"
#include "controller.h"
#include "util/str.h"

static void tell(struct watch *watch, struct fact fact)
{
    fact.kind = watch->kind;
    core_observe(watch->controller->core, &fact);
    watch->controller->stale = true;
}

static const struct json_cut *unread_in(void *user, const char *text, size_t length)
{
    return api_unread_in(((const struct watch *)user)->kind, text, length);
}

static void on_listing(void *user)
{
    tell(user, (struct fact){.type = FACT_LISTING});
}

static void tell_describers(struct controller *controller, const struct object *object, bool deleted)
{
    if (object->kind == KIND_JOB)
        usage_store_note_job(controller->usage_store, (const struct tpu_job *)object, deleted);
    if (object->kind == KIND_SLICE)
        fleet_meter_wake(controller);
    if (object->kind == KIND_SLICE || object->kind == KIND_QUEUE || object->kind == KIND_COHORT ||
        object->kind == KIND_NAMESPACE)
        local_quotas_wake(controller);
}

static void on_object(void *user, const cJSON *json, bool deleted)
{
    struct watch *watch = user;
    struct object *object = api_decode_compact(watch->kind, json);
    if (!object)
        return;
    if (object->invalid && !deleted)
        log_within(&watch->controller->failure_log, LOG_WARNING, "part of an object cannot be read",
                   JSON_OBJECT({"kind", json_string(api_kinds[watch->kind].name)},
                               {"object", json_string(object->key)},
                               {"error", json_string(object->invalid)}));
    if (watch->controller->leading)
        tell_describers(watch->controller, object, deleted);
    tell(watch, (struct fact){.type = deleted ? FACT_GONE : FACT_SEEN, .object = object});
}

static void on_listed(void *user, const char *version)
{
    str_set(&((struct watch *)user)->trouble, NULL);
    tell(user, (struct fact){.type = FACT_LISTED, .version = version});
}

static void on_interrupted(void *user, const struct kube_response *why)
{
    struct watch *watch = user;
    const struct api_kind *api = &api_kinds[watch->kind];
    if (kind_is_optional(watch->kind) && (why->code == 404 || why->code == 403)) {
        tell(watch, (struct fact){.type = FACT_ABSENT}); /* whatever needs it will say so */
        return;
    }
    if (why->code != 410) { /* only a call to list again */
        free(watch->trouble);
        watch->trouble =
            complain(&watch->controller->complaints, "list and watch", api->resource, api->api_version, why);
    }
    tell(watch, (struct fact){.type = FACT_INTERRUPTED});
}

static void on_resumed(void *user)
{
    str_set(&((struct watch *)user)->trouble, NULL);
    tell(user, (struct fact){.type = FACT_RESUMED});
}

static void start(struct controller *controller, enum kind kind)
{
    struct arena *arena = arena_new();
    struct watch *watch = &controller->watches[kind];
    struct kube_reflector_options options = {
        .path = api_path(arena, kind, NULL, NULL),
        .label_selector = api_kinds[kind].selector,
        .metadata_only = api_kinds[kind].metadata_only,
        .unread = unread_in,
        .user = watch,
        .may_matter = kind == KIND_POD ? api_pod_may_matter : NULL,
        .listing = on_listing,
        .object = on_object,
        .listed = on_listed,
        .interrupted = on_interrupted,
        .resumed = on_resumed,
    };
    *watch = (struct watch){.controller = controller,
                            .kind = kind,
                            .reflector = kube_reflector_new(controller->client, &options)};
    arena_free(arena);
}

void watches_start(struct controller *controller)
{
    watches_stop(controller);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (controller->leading ? !kind_is_optional(kind) : kind == KIND_JOB)
            start(controller, kind);
}

void watches_extend(struct controller *controller)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (!controller->watches[kind].reflector && core_needs_kind(controller->core, kind))
            start(controller, kind);
}

void watches_stop(struct controller *controller)
{
    for (struct watch *watch = controller->watches; watch < controller->watches + KIND_COUNT; watch++) {
        kube_reflector_free(watch->reflector);
        free(watch->trouble);
        *watch = (struct watch){0};
    }
}
