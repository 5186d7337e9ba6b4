/* One request after another, so that a cluster that is not set up gives one message, not a dozen. */
#include <stdlib.h>
#include <string.h>

#include "api/kinds.h"
#include "controller.h"
#include "kube/timer.h"
#include "util/base64.h"
#include "util/random.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { FIRST_PAUSE_MS = 250, LONGEST_PAUSE_MS = 5 * SECOND_MS, TIMEOUT_MS = 10 * SECOND_MS, KEY_BYTES = 32 };
#define SECRET_NAME "slicegate-progress-key"

enum chore { ASK_VERSION, FIND_OUR_API, FIND_JOBSET_API, READ_KEY, CREATE_KEY, PREPARED };

static const struct {
    const char *verb, *resource, *api_version;
} chores[PREPARED] = {
    [ASK_VERSION] = {"get", "/version", NULL},
    [FIND_OUR_API] = {"get", "/apis/" OUR_API, OUR_API},
    [FIND_JOBSET_API] = {"get", "/apis/" JOBSET_API, JOBSET_API},
    [READ_KEY] = {"get", "secrets/" SECRET_NAME, NULL},
    [CREATE_KEY] = {"create", "secrets/" SECRET_NAME, NULL},
};

static void go_to(struct controller *controller, enum chore chore, int64_t delay_ms)
{
    controller->preparation.chore = chore;
    kube_timer_set(controller->loop, &controller->preparation.retry, delay_ms);
}

static void fail(struct controller *controller, const struct kube_response *why)
{
    struct preparation *preparation = &controller->preparation;
    enum chore chore = (enum chore)preparation->chore;
    free(preparation->trouble);
    preparation->trouble = complain(&controller->complaints, chores[chore].verb, chores[chore].resource,
                                    chores[chore].api_version, why);
    preparation->pause_ms = MIN(MAX(2 * preparation->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    go_to(controller, MIN(chore, READ_KEY), MAX(preparation->pause_ms, why->retry_after_ms));
}

static void take_version(struct controller *controller, const cJSON *body)
{
    const char *version = json_text_at(body, "gitVersion");
    enum tpu_env when = controller->options.tpu_env;
    controller->settings.tpu_env =
        when == TPU_ENV_ALWAYS || (when == TPU_ENV_AUTO && !str_contains(version, "-gke"));
    LOG(LOG_INFO, "connected", {"kubernetes", json_string(version)},
        {"tpuEnv", json_bool(controller->settings.tpu_env)});
}

static void take_key(struct controller *controller, const struct kube_response *response)
{
    struct arena *arena = arena_new();
    const char *key = base64_decode(arena, str_or(json_text_at(response->body, "data.key"), ""));
    if (key && strlen(key) >= KEY_BYTES) {
        controller->settings.token_key = arena_strdup(controller->arena, key);
        go_to(controller, PREPARED, 0);
    } else {
        fail(controller,
             &(struct kube_response){
                 .code = response->code,
                 .message = "its key must be text of at least 32 bytes; delete the Secret to have one made"});
    }
    arena_free(arena);
}

static void on_reply(void *user, const struct kube_response *response)
{
    struct controller *controller = user;
    enum chore chore = (enum chore)controller->preparation.chore;
    controller->preparation.call = NULL;
    if (chore == READ_KEY && response->code == 404) {
        go_to(controller, CREATE_KEY, 0);
    } else if (chore == CREATE_KEY && response->code == 409) { /* another replica was first */
        go_to(controller, READ_KEY, FIRST_PAUSE_MS);
    } else if (!kube_succeeded(response)) {
        fail(controller, response);
    } else if (chore == READ_KEY || chore == CREATE_KEY) {
        take_key(controller, response);
    } else {
        if (chore == ASK_VERSION)
            take_version(controller, response->body);
        go_to(controller, chore + 1, 0);
    }
}

static char *new_secret(struct arena *arena)
{
    cJSON *data = JSON_OBJECT({"key", json_string(base64_encode(arena, random_hex(arena, KEY_BYTES)))});
    return json_finish(JSON_OBJECT({"apiVersion", json_string("v1")}, {"kind", json_string("Secret")},
                                   {"metadata", JSON_OBJECT({"name", json_string(SECRET_NAME)})},
                                   {"immutable", json_bool(true)}, {"data", data}));
}

static void on_due(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct controller *controller = timer->data;
    size_t chore = controller->preparation.chore;
    if (chore == PREPARED) {
        controller_prepared(controller);
        return;
    }
    struct arena *arena = arena_new();
    char *body = chore == CREATE_KEY ? new_secret(arena) : NULL;
    struct kube_request request = {.method = body ? "POST" : "GET",
                                   .path = chores[chore].resource,
                                   .body = body,
                                   .timeout_ms = TIMEOUT_MS};
    if (chore >= READ_KEY)
        request.path =
            arena_printf(arena, "%s/%s", api_path(arena, KIND_NAMESPACE, NULL, controller->options.namespace),
                         body ? "secrets" : chores[chore].resource);
    controller->preparation.call = kube_send(controller->client, &request, on_reply, controller);
    free(body);
    arena_free(arena);
}

void prepare_start(struct controller *controller)
{
    kube_timer_init(&controller->preparation.retry, on_due, controller);
    go_to(controller, ASK_VERSION, 0);
}

void prepare_stop(struct controller *controller)
{
    struct preparation *preparation = &controller->preparation;
    kube_cancel(preparation->call);
    preparation->call = NULL;
    ev_timer_stop(controller->loop, &preparation->retry);
    str_set(&preparation->trouble, NULL);
}
