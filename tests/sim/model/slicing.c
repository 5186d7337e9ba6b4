#include "slicing.h"

#include "util/str.h"

#include "kubelet.h"

enum { PROBE_MS = 5 * SECOND_MS };

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here.
#define FORMED_HOST_EACH(item, formed)                                                                       \
    VEC_EACH(struct slice, item##_part, &(formed)->parts)                                                    \
        HOST_EACH(item, item##_part)
// NOLINTEND(bugprone-macro-parentheses)

struct slice *slicing_partition(const struct world *world, const char *id)
{
    VEC_EACH(struct slice, slice, &world->slices)
        if (str_eq(slice->partition, id))
            return slice;
    VEC_EACH(struct slice, part, &world->subslices)
        if (str_eq(part->partition, id))
            return part;
    return NULL;
}

static void set_state(struct world *world, const struct formed *formed, const char *state)
{
    struct gke_slice *draft = server_draft(world, formed->stored);
    draft->state = state;
    draft->is_ready = str_eq(state, "ACTIVE");
    draft->has_failed = str_eq(state, "FAILED");
    draft->was_refused = str_eq(state, "SliceCreationFailed");
    server_commit(world, formed->stored, draft);
}

static bool is_in_state(const struct formed *formed, const char *state)
{
    return !formed->stored->object->deleted_ms && str_eq(formed->stored->gke_slice->state, state);
}

static void set_label(struct world *world, struct host *host, const char *name)
{
    if (!is_present(host->node))
        return;
    struct node *node = server_draft(world, host->node);
    node->gke_slice = name;
    server_commit(world, host->node, node);
}

static void label_hosts(struct world *world, void *subject)
{
    const struct formed *formed = subject;
    if (is_in_state(formed, "ACTIVE"))
        FORMED_HOST_EACH(host, formed)
    set_label(world, host, formed->stored->object->name);
}

static void activate(struct world *world, void *subject)
{
    const struct formed *formed = subject;
    if (!is_in_state(formed, "ACTIVATING"))
        return;
    if (random_chance(&world->random, world->rates.unformed)) {
        set_state(world, formed, random_chance(&world->random, 500) ? "FAILED" : "SomethingNew");
        return;
    }
    world->formations++;
    set_state(world, formed, "ACTIVE");
    world_after(world, world_latency(world), label_hosts, subject);
}

static void begin(struct world *world, void *subject)
{
    struct formed *formed = subject;
    bool can_begin = true;
    if (formed->stored->object->deleted_ms)
        return;
    FORMED_HOST_EACH(host, formed)
    can_begin &= !host->formed && host->state != HOST_DOWN && is_present(host->node);
    if (!can_begin) {
        if (!is_in_state(formed, "SliceCreationFailed"))
            set_state(world, formed, "SliceCreationFailed");
        world_after(world, random_between(&world->random, 5, 60) * SECOND_MS, begin, formed);
        return;
    }
    FORMED_HOST_EACH(host, formed)
    host->formed = formed;
    set_state(world, formed, "ACTIVATING");
    world_after(world, world->formation_ms, activate, formed);
}

struct stored *slicing_create(struct world *world, const char *name, const struct gke_slice *spec)
{
    struct formed *formed = NEW(world, struct formed);
    struct gke_slice *slice = server_blank(world, KIND_GKE_SLICE, NULL, name);
    slice->topology = spec->topology;
    slice->partitions = spec->partitions;
    slice->claim = spec->claim;
    LIST_EACH(const char *, id, spec->partitions)
        vec_push_in(world->arena, &formed->parts, must(slicing_partition(world, *id)));
    formed->stored = server_add(world, slice, (struct stored){.formed = formed});
    world_after(world, world_latency(world), begin, formed);
    return formed->stored;
}

static void release(struct world *world, void *subject)
{
    struct formed *formed = subject;
    FORMED_HOST_EACH(host, formed)
    {
        if (host->formed != formed)
            continue;
        host->formed = NULL;
        set_label(world, host, NULL);
        VEC_EACH(struct worker, worker, &host->workers)
            if (worker->state == WORKER_RUNNING && !worker->run->finished)
                kubelet_kill(world, worker);
    }
    server_remove(world, formed->stored);
}

void slicing_delete(struct world *world, struct stored *stored)
{
    if (stored->object->deleted_ms)
        return;
    struct object *draft = server_draft(world, stored);
    draft->deleted_ms = whole_seconds(world->now_ms);
    server_commit(world, stored, draft);
    set_state(world, stored->formed, "DEACTIVATING");
    world_after(world, world->teardown_ms, release, stored->formed);
}

void slicing_note_harm(struct world *world, const struct formed *formed)
{
    VEC_EACH(struct slice, part, &formed->parts) {
        part->parent->harmed_ms = MAX(part->parent->harmed_ms, world->now_ms);
        part->parent->disturbed_ms = MAX(part->parent->disturbed_ms, world->now_ms);
    }
}

static void report_failure(struct world *world, void *subject)
{
    const struct formed *formed = subject;
    if (formed->stored->object->deleted_ms || is_in_state(formed, "FAILED"))
        return;
    slicing_note_harm(world, formed);
    set_state(world, formed, "FAILED");
}

void slicing_break(struct world *world, const struct host *host)
{
    if (host->formed)
        world_after(world, random_between(&world->random, 0, PROBE_MS), report_failure, host->formed);
}
