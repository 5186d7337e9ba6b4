#include "faults.h"

#include <inttypes.h>

#include "core/types/keys.h"
#include "util/str.h"

#include "kubelet.h"
#include "scheduler.h"
#include "slicing.h"
#include "trace.h"

#define TAINT_CORDON TAINT_CONDITION_PREFIX "unschedulable"
#define FOREIGN_TAINT "example.com/broken"
#define FOREIGN_STATE "failed-burn-in"

enum {
    SHUTDOWN_GRACE_S = 15,
    SPOT_NOTICE_S = 30,
    NODE_GRACE_S = 40,     /* of missed heartbeats, before a node is NotReady */
    POD_TOLERANCE_S = 300, /* of an unreachable node, before its pods are evicted */
    POD_COLLECTION_S = 50, /* before the pods of a deleted node are removed */
    MAINTENANCE_NOTICE_S = 780,
};

static void mark_disrupted(struct world *world, struct worker *worker, const char *disruption)
{
    struct pod *pod = server_draft(world, worker->pod);
    pod->disruption = disruption;
    server_commit(world, worker->pod, pod);
}

void fault_delete_pod(struct world *world, struct worker *worker, const char *disruption)
{
    if (!is_live_pod(worker->pod))
        return;
    TRACE(world, "fault: someone deletes %s", worker->pod->object->key);
    worker->struck = worker->run->struck = true;
    if (disruption)
        mark_disrupted(world, worker, disruption);
    server_delete(world, worker->pod, false);
}

static void evict_pods(struct world *world, struct host *host)
{
    VEC_EACH(struct worker, worker, &host->workers)
        fault_delete_pod(world, worker, "it was evicted");
}

static void wake_kubelet(struct world *world, struct host *host)
{
    host->state = HOST_UP;
    VEC_EACH(struct worker, worker, &host->workers)
        kubelet_notice(world, worker);
}

static struct node *draft_readiness(struct world *world, const struct host *host, bool ready)
{
    struct node *node = server_draft(world, host->node);
    if (node->ready != ready)
        node->ready_changed_ms = whole_seconds(world->now_ms);
    node->ready = ready;
    return node;
}

static void evict_if_unreachable(struct world *world, void *subject)
{
    struct host *host = subject;
    const struct node *node = host->node->node;
    if (!host->node->gone && !node->ready &&
        node->ready_changed_ms + POD_TOLERANCE_S * SECOND_MS <= world->now_ms)
        evict_pods(world, host);
}

static void mark_pods_not_ready(struct world *world, struct host *host)
{
    VEC_EACH(struct worker, worker, &host->workers) {
        if (!is_live_pod(worker->pod) || !worker->pod->pod->ready)
            continue;
        struct pod *pod = server_draft(world, worker->pod);
        pod->ready = false;
        pod->abandoned_ms = whole_seconds(world->now_ms);
        server_commit(world, worker->pod, pod);
    }
}

static void mark_not_ready(struct world *world, struct host *host)
{
    server_commit(world, host->node, draft_readiness(world, host, false));
    host_add_taint(world, host, TAINT_UNREACHABLE, EFFECT_NO_EXECUTE);
    mark_pods_not_ready(world, host);
    world_after(world, POD_TOLERANCE_S * SECOND_MS, evict_if_unreachable, host);
}

static void cut_off(struct world *world, struct host *host)
{
    host->renewed_ms = host_renewed_ms(world, host);
    host->silenced_ms = world->now_ms;
    host->state = HOST_CUT_OFF;
}

static void reconnect(struct world *world, struct host *host)
{
    server_commit(world, host->node, draft_readiness(world, host, true));
    host_remove_taint(world, host, TAINT_UNREACHABLE);
    wake_kubelet(world, host);
}

static void kill_programs(struct world *world, struct host *host)
{
    VEC_EACH(struct worker, worker, &host->workers)
        if (worker->state == WORKER_RUNNING)
            kubelet_kill(world, worker);
}

static void power_off(struct world *world, struct host *host)
{
    host->renewed_ms = host_renewed_ms(world, host);
    host->state = HOST_DOWN;
    slicing_break(world, host);
    kill_programs(world, host);
}

static void boot(struct world *world, struct host *host)
{
    struct node *node = server_draft(world, host->node);
    node->boot_id = arena_printf(world->arena, "boot-%" PRId64, ++host->boots);
    node->shutting_down = false;
    server_commit(world, host->node, node);
    reconnect(world, host);
}

static void warn_of_termination(struct world *world, struct host *host)
{
    host_add_taint(world, host, TAINT_TERMINATION, EFFECT_NO_SCHEDULE);
}

static void shut_down(struct world *world, struct host *host)
{
    struct node *node = draft_readiness(world, host, false);
    node->shutting_down = true;
    server_commit(world, host->node, node);
    VEC_EACH(struct worker, worker, &host->workers) {
        if (!is_live_pod(worker->pod) || worker->state == WORKER_EXITED)
            continue;
        mark_disrupted(world, worker, "its node is shutting down");
        kubelet_stop(world, worker, SHUTDOWN_GRACE_S * SECOND_MS);
    }
}

static void collect_pods(struct world *world, void *subject)
{
    struct host *host = subject;
    if (is_present(host->node))
        return;
    VEC_EACH(struct worker, worker, &host->workers) {
        if (worker->pod->gone)
            continue;
        kubelet_kill(world, worker);
        if (is_live_pod(worker->pod)) {
            struct pod *pod = server_draft(world, worker->pod);
            pod->phase = POD_FAILED;
            pod->disruption = "its node no longer exists";
            server_commit(world, worker->pod, pod);
        }
        server_delete(world, worker->pod, true);
    }
}

static void delete_node(struct world *world, struct host *host)
{
    power_off(world, host);
    server_remove(world, host->node);
    world_after(world, POD_COLLECTION_S * SECOND_MS, collect_pods, host);
}

static void replace(struct world *world, struct host *host)
{
    host_register(world, host);
    wake_kubelet(world, host);
}

static void lose_chip(struct world *world, struct host *host)
{
    struct node *node = server_draft(world, host->node);
    node->chips--;
    server_commit(world, host->node, node);
    kill_programs(world, host);
}

/* A chip that comes back leaves no trace, so the attempt that it broke may be taken for a crash. */
static void regain_chip(struct world *world, struct host *host)
{
    struct node *node = server_draft(world, host->node);
    node->chips++;
    server_commit(world, host->node, node);
    VEC_EACH(struct run, run, &world->runs) {
        enum cause noted = run->job->stored->job->status->ending.cause;
        if (run != latest_run(run->job) || (noted && !spends_restart(noted)))
            continue;
        VEC_EACH(struct worker, worker, &run->workers)
            run->evidence_lost = run->evidence_lost || worker->host == host;
    }
}

static void renew_status(struct world *world, struct host *host)
{
    server_commit(world, host->node, server_draft(world, host->node));
}

static void toggle_cordon(struct world *world, struct host *host)
{
    struct node *node = server_draft(world, host->node);
    node->cordoned = !node->cordoned;
    server_commit(world, host->node, node);
    if (node->cordoned)
        host_add_taint(world, host, TAINT_CORDON, EFFECT_NO_SCHEDULE);
    else
        host_remove_taint(world, host, TAINT_CORDON);
}

static void taint(struct world *world, struct host *host)
{
    host_add_taint(world, host, FOREIGN_TAINT, EFFECT_NO_EXECUTE);
}

static void untaint(struct world *world, struct host *host)
{
    host_remove_taint(world, host, FOREIGN_TAINT);
}

static void announce_maintenance(struct world *world, struct host *host)
{
    host_set_label(world, host, LABEL_MAINTENANCE_TIME,
                   arena_printf(world->arena, "%" PRId64, world->now_ms / SECOND_MS + MAINTENANCE_NOTICE_S));
}

static void announce_expiry(struct world *world, struct host *host)
{
    struct node *node = server_draft(world, host->node);
    node->expires_ms = whole_seconds(world->now_ms) + MAINTENANCE_NOTICE_S * SECOND_MS;
    server_commit(world, host->node, node);
}

static void start_maintenance(struct world *world, struct host *host)
{
    host_set_label(world, host, LABEL_MAINTENANCE_ACTIVE, "ONGOING");
    warn_of_termination(world, host);
    evict_pods(world, host);
}

static void end_maintenance(struct world *world, struct host *host)
{
    boot(world, host);
    host_set_label(world, host, LABEL_MAINTENANCE_TIME, NULL);
    host_set_label(world, host, LABEL_MAINTENANCE_ACTIVE, NULL);
    host_remove_taint(world, host, TAINT_TERMINATION);
}

static void set_hold(struct world *world, const struct slice *slice, enum stop_policy hold)
{
    struct stored *stored = server_find(world, KIND_SLICE, NULL, slice->name);
    if (!stored)
        return;
    struct tpu_slice *draft = server_draft(world, stored);
    draft->hold = hold;
    draft->object.generation++;
    server_commit(world, stored, draft);
}

static void hold(struct world *world, struct host *host)
{
    set_hold(world, host->slice, STOP_HOLD);
}

static void hold_and_drain(struct world *world, struct host *host)
{
    set_hold(world, host->slice, STOP_HOLD_AND_DRAIN);
}

static void lift_hold(struct world *world, struct host *host)
{
    set_hold(world, host->slice, STOP_NONE);
}

static void add_foreign_pod(struct world *world, struct host *host)
{
    if (!scheduler_has_room(host))
        return;
    struct pod *pod = server_blank(world, KIND_POD, "others", host->name);
    pod->node = host->name;
    pod->phase = POD_RUNNING;
    pod->wants_chips = true;
    host->foreign_pod = server_add(world, pod, (struct stored){0});
}

static void remove_foreign_pod(struct world *world, struct host *host)
{
    if (host->foreign_pod && !host->foreign_pod->scale_up)
        server_delete(world, host->foreign_pod, true);
}

static void toggle_foreign_state(struct world *world, struct host *host)
{
    struct node *node = server_draft(world, host->node);
    node->managed.state = str_eq(node->managed.state, FOREIGN_STATE) ? NULL : FOREIGN_STATE;
    server_commit(world, host->node, node);
}

static void break_link(struct world *world, struct host *host)
{
    slicing_break(world, host);
    kill_programs(world, host);
}

/* Any Slice that has been formed meanwhile fails too. */
static void label_unhealthy(struct world *world, struct host *host)
{
    slicing_break(world, host);
    host_set_label(world, host, LABEL_CUBE_STATE, "UNHEALTHY");
}

static void label_degraded(struct world *world, struct host *host)
{
    host_set_label(world, host, LABEL_CUBE_STATE, "DEGRADED");
}

static void label_healthy(struct world *world, struct host *host)
{
    host_set_label(world, host, LABEL_CUBE_STATE, "HEALTHY");
}

static void add_foreign_slice(struct world *world, struct host *host)
{
    struct slice *cube = host->slice;
    if (!server_find(world, KIND_GKE_SLICE, NULL, cube->name))
        slicing_create(
            world, cube->name,
            &(struct gke_slice){.topology = cube->shape->topology, .partitions = {&cube->partition, 1}});
}

static void delete_foreign_slice(struct world *world, struct host *host)
{
    struct stored *stored = server_find(world, KIND_GKE_SLICE, NULL, host->slice->name);
    if (stored)
        server_delete(world, stored, false);
}

static void await_teardown(struct world *world, struct host *host)
{
    (void)world, (void)host;
}

enum reach { ONE, ALL };

struct stage_of_fault {
    void (*act)(struct world *world, struct host *host);
    enum reach reach;
    int64_t least_s, most_s; /* since the stage before */
};

static const struct script {
    const char *name;
    struct stage_of_fault stages[6];
} scripts[FAULT_COUNT] = {
    [FAULT_SPOT_PREEMPTION] = {"a preemption",
                               {{warn_of_termination, ALL, 0, 0},
                                {shut_down, ALL, 0, 5},
                                {power_off, ALL, 5, 30},
                                {delete_node, ALL, 0, 60},
                                {replace, ALL, 5, 600}}},
    [FAULT_SUDDEN_DELETION] = {"a deleted node", {{delete_node, ONE, 0, 0}, {replace, ONE, 0, 300}}},
    [FAULT_DEATH_AND_REPAIR] = {"a dead host, then a repair",
                                {{power_off, ONE, 0, 0},
                                 {mark_not_ready, ONE, NODE_GRACE_S, NODE_GRACE_S},
                                 {delete_node, ALL, 10, 600},
                                 {replace, ALL, 60, 1800}}},
    [FAULT_DEATH_AND_REBOOT] = {"a dead slice, then a reboot",
                                {{power_off, ALL, 0, 0},
                                 {mark_not_ready, ALL, NODE_GRACE_S, NODE_GRACE_S},
                                 {boot, ALL, 1, 600}}},
    [FAULT_QUICK_REBOOT] = {"a quick reboot", {{power_off, ONE, 0, 0}, {boot, ONE, 1, NODE_GRACE_S}}},
    [FAULT_PARTITION] = {"a partition",
                         {{cut_off, ONE, 0, 0},
                          {mark_not_ready, ONE, NODE_GRACE_S, NODE_GRACE_S},
                          {reconnect, ONE, 1, 600}}},
    [FAULT_LOST_HEARTBEATS] = {"lost heartbeats",
                               {{cut_off, ALL, 0, 0},
                                {mark_not_ready, ALL, NODE_GRACE_S, NODE_GRACE_S},
                                {reconnect, ALL, 1, 400}}},
    [FAULT_LOST_CHIP] = {"a lost chip", {{lose_chip, ONE, 0, 0}, {regain_chip, ONE, 5, 600}}},
    [FAULT_DRAIN] = {"a drain",
                     {{toggle_cordon, ONE, 0, 0}, {evict_pods, ONE, 0, 5}, {toggle_cordon, ONE, 1, 600}}},
    [FAULT_NO_EXECUTE] = {"a NoExecute taint",
                          {{taint, ONE, 0, 0}, {evict_pods, ONE, 0, 2}, {untaint, ONE, 1, 600}}},
    [FAULT_MAINTENANCE] = {"maintenance",
                           {{announce_maintenance, ALL, 0, 0},
                            {start_maintenance, ALL, MAINTENANCE_NOTICE_S, MAINTENANCE_NOTICE_S},
                            {power_off, ALL, 60, 60},
                            {end_maintenance, ALL, 1, NODE_GRACE_S}}},
    [FAULT_EXPIRY] = {"an expiry",
                      {{announce_expiry, ALL, 0, 0},
                       {delete_node, ALL, MAINTENANCE_NOTICE_S, MAINTENANCE_NOTICE_S},
                       {replace, ALL, 60, 600}}},
    [FAULT_HOLD_AND_DRAIN] = {"HoldAndDrain", {{hold_and_drain, ONE, 0, 0}, {lift_hold, ONE, 1, 600}}},
    [FAULT_HOLD] = {"a hold", {{hold, ONE, 0, 0}, {lift_hold, ONE, 1, 600}}},
    [FAULT_CORDON] = {"a cordon", {{toggle_cordon, ONE, 0, 0}, {toggle_cordon, ONE, 1, 600}}},
    [FAULT_FOREIGN_POD] = {"a foreign pod",
                           {{add_foreign_pod, ONE, 0, 0}, {remove_foreign_pod, ONE, 1, 600}}},
    [FAULT_FOREIGN_LABEL] = {"a foreign label",
                             {{toggle_foreign_state, ONE, 0, 0}, {toggle_foreign_state, ONE, 1, 600}}},
    [FAULT_RENEWAL] = {"a renewed status", {{renew_status, ALL, 0, 0}, {renew_status, ONE, 0, 60}}},
    [FAULT_BROKEN_LINK] = {"a broken link",
                           {{break_link, ONE, 0, 0},
                            {label_unhealthy, ALL, 0, 30},
                            {label_healthy, ALL, 0, 600}}},
    [FAULT_DEGRADED] = {"a degraded cube", {{label_degraded, ALL, 0, 0}, {label_healthy, ALL, 1, 600}}},
    [FAULT_FOREIGN_SLICE] = {"a foreign Slice",
                             {{add_foreign_slice, ONE, 0, 0},
                              {delete_foreign_slice, ONE, 1, 600},
                              {await_teardown, ONE, 60, 60}}},
};

struct incident {
    struct host *host;
    const struct stage_of_fault *next;
};

static void advance(struct world *world, void *subject)
{
    struct incident *incident = subject;
    struct slice *slice = incident->host->slice;
    const struct stage_of_fault *stage = incident->next++;
    HOST_EACH(host, slice)
        if (stage->reach == ALL || host == incident->host)
            stage->act(world, host);
    stage = incident->next;
    if (stage->act) {
        /* Short waits are the more likely, since they make the races. */
        int64_t most_ms = random_between(&world->random, stage->least_s, stage->most_s) * SECOND_MS;
        world_after(world, random_between(&world->random, stage->least_s * SECOND_MS, most_ms), advance,
                    incident);
        return;
    }
    TRACE(world, "fault: %s is mended", slice->name);
    slice->disturbed_ms = world->now_ms;
    slice->harmed_ms = MIN(slice->harmed_ms, world->now_ms);
}

void fault_strike(struct world *world, struct slice *slice, enum fault fault)
{
    if (slice->disturbed_ms == NEVER_MS || slice->dormant)
        return;
    struct incident *incident = NEW(world, struct incident);
    incident->host = &slice->hosts[random_index(&world->random, (size_t)slice->shape->hosts)];
    incident->next = scripts[fault].stages;
    TRACE(world, "fault: %s at %s", scripts[fault].name, incident->host->name);
    world->faults++;
    slice->disturbed_ms = NEVER_MS;
    if (fault < FAULT_HOLD || fault == FAULT_BROKEN_LINK)
        slice->harmed_ms = NEVER_MS;
    advance(world, incident);
}

static void follow_stages(struct world *world, struct host *host, const struct stage_of_fault *stages,
                          size_t size)
{
    if (host->slice->disturbed_ms == NEVER_MS)
        return;
    host->slice->disturbed_ms = host->slice->harmed_ms = NEVER_MS;
    struct incident incident = {host, arena_copy(world->arena, stages, 1, size)};
    advance(world, arena_copy(world->arena, &incident, 1, sizeof incident));
}

void fault_preempt_for(struct world *world, struct slice *slice, int64_t absence_s)
{
    const struct stage_of_fault stages[] = {{warn_of_termination, ALL, 0, 0},
                                            {shut_down, ALL, 0, 0},
                                            {delete_node, ALL, SPOT_NOTICE_S, SPOT_NOTICE_S},
                                            {replace, ALL, absence_s, absence_s},
                                            {0}};
    follow_stages(world, slice->hosts, stages, sizeof stages);
}

void fault_strike_for(struct world *world, struct host *host, int64_t repair_s)
{
    const struct stage_of_fault stages[] = {
        {power_off, ONE, 0, 0},
        {mark_not_ready, ONE, NODE_GRACE_S, NODE_GRACE_S},
        {delete_node, ALL, repair_s - NODE_GRACE_S, repair_s - NODE_GRACE_S},
        {replace, ALL, 0, 0},
        {0}};
    follow_stages(world, host, stages, sizeof stages);
}

void fault_cut_off_for(struct world *world, struct slice *slice, int64_t silence_s)
{
    const struct stage_of_fault stages[] = {
        {cut_off, ALL, 0, 0},
        {mark_not_ready, ALL, NODE_GRACE_S, NODE_GRACE_S},
        {reconnect, ALL, silence_s - NODE_GRACE_S, silence_s - NODE_GRACE_S},
        {0}};
    follow_stages(world, slice->hosts, stages, sizeof stages);
}

static void doubt_cpu_host(struct world *world, void *host)
{
    mark_pods_not_ready(world, host);
}

static void evict_from_cpu_host(struct world *world, void *subject)
{
    struct host *host = subject;
    if (host->state != HOST_UP)
        evict_pods(world, host);
}

static void reconnect_cpu_host(struct world *world, void *host)
{
    wake_kubelet(world, host);
}

void fault_strike_cpu_host(struct world *world)
{
    struct host *host = fleet_cpu_host(world);
    int64_t silent_ms = NODE_GRACE_S * SECOND_MS;
    int64_t mended_ms = silent_ms + random_between(&world->random, 1, 600) * SECOND_MS;
    bool dies = random_chance(&world->random, 500);
    TRACE(world, "fault: the companions' host %s %s", host->name, dies ? "dies" : "is cut off");
    world->faults++;
    world->cpu_pool = NULL;
    VEC_EACH(struct worker, worker, &host->workers) {
        if (worker->pod->gone)
            continue;
        worker->struck = worker->run->struck = true;
        /* Kubernetes tells of a silent host only on pods that were ready. */
        worker->run->evidence_lost |= is_live_pod(worker->pod) && !worker->pod->pod->ready;
    }
    host->slice->harmed_ms = NEVER_MS;
    (dies ? power_off : cut_off)(world, host);
    world_after(world, silent_ms, doubt_cpu_host, host);
    world_after(world, silent_ms + POD_TOLERANCE_S * SECOND_MS, evict_from_cpu_host, host);
    world_after(world, mended_ms, dies ? collect_pods : reconnect_cpu_host, host);
}
