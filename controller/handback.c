/* A node that leaves --node-selector looks deleted to the watch, and so to the core, but still has our marks.
 */
#include "api/decode.h"
#include "controller.h"
#include "util/str.h"

enum { MOST_TRIES = 5 };

struct handback {
    struct arena *arena; /* holds this struct */
    struct controller *controller;
    const char *name, *uid;
    struct kube_call *call;
    int tries;
};

static void finish(struct handback *handback)
{
    vec_remove(&handback->controller->handbacks, handback);
    arena_free(handback->arena);
}

static void send_write(struct handback *handback, const struct write *write, kube_reply_fn *reply)
{
    struct controller *controller = handback->controller;
    struct api_request made = api_render(handback->arena, &controller->settings, write, 0);
    struct kube_request request = {
        .method = made.method, .path = made.path, .body = made.body, .content_type = made.content_type};
    handback->call = kube_send(controller->client, &request, reply, handback);
}

static kube_reply_fn on_read;

static void read_node(struct handback *handback)
{
    handback->tries++;
    send_write(handback, &(struct write){.type = WRITE_READ, .kind = KIND_NODE, .name = handback->name},
               on_read);
}

static void on_patched(void *user, const struct kube_response *response)
{
    struct handback *handback = user;
    if (response->code == 409 && handback->tries < MOST_TRIES) {
        read_node(handback);
        return;
    }
    if (!kube_succeeded(response))
        LOG(LOG_WARNING, "a node that left --node-selector keeps our marks",
            {"node", json_string(handback->name)}, {"error", json_string(response->message)});
    finish(handback);
}

static void on_read(void *user, const struct kube_response *response)
{
    struct handback *handback = user;
    struct object *object = kube_succeeded(response) ? api_decode(KIND_NODE, response->body) : NULL;
    if (object && str_eq(object->uid, handback->uid) && controller_may_write(handback->controller)) {
        const struct node *node = (const struct node *)object;
        struct write write = {.type = WRITE_MARKS,
                              .kind = KIND_NODE,
                              .name = object->name,
                              .version = object->version,
                              .marks = marks_without_ours(node),
                              .node = node};
        send_write(handback, &write, on_patched);
    } else {
        finish(handback);
    }
    object_free(object);
}

void handback_start(struct controller *controller, const struct object *node)
{
    if (!controller->options.node_selector || !controller->leading)
        return;
    struct arena *arena = arena_new();
    struct handback *handback = arena_alloc(arena, 1, sizeof *handback);
    *handback = (struct handback){.arena = arena,
                                  .controller = controller,
                                  .name = arena_strdup(arena, node->name),
                                  .uid = arena_strdup(arena, node->uid)};
    vec_push(&controller->handbacks, handback);
    read_node(handback);
}

void handbacks_cancel(struct controller *controller)
{
    VEC_EACH(struct handback, handback, &controller->handbacks) {
        kube_cancel(handback->call);
        arena_free(handback->arena);
    }
    vec_fini(&controller->handbacks);
}
