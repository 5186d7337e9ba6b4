#include "trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/types/keys.h"
#include "util/buf.h"
#include "util/str.h"

const char *kind_text(enum kind kind)
{
    static const char *const names[KIND_COUNT] = {
        "job",    "queue",        "cohort",      "flavor",    "slice",       "node",    "pod",
        "jobset", "batch-job",    "service",     "namespace", "class",       "request", "pod-template",
        "lws",    "stateful-set", "ray-cluster", "ray-job",   "replica-set", "budget",  "gke-slice"};
    return names[kind];
}

void trace_line(const struct world *world, const char *format, ...)
{
    printf("%9.3f ", (double)(world->now_ms - EPOCH_MS) / 1000);
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}

static void add_if(struct buf *out, bool condition, const char *text)
{
    if (condition)
        buf_printf(out, " %s", text);
}

static void add_named(struct buf *out, const char *name, const char *value)
{
    if (value)
        buf_printf(out, " %s=%s", name, value);
}

static void describe_record(struct buf *out, const struct record *record)
{
    static const char *const stages[STAGE_COUNT] = {"idle", "claimed", "started", "ending", "holding"};
    buf_printf(out, " %s/%s attempt=%" PRId64 " restarts=%" PRId64, str_or(phase_names[record->phase], "New"),
               stages[record->stage], record->attempt, record->restarts);
    add_named(out, "flavor", record->flavor);
    LIST_EACH(struct holding, holding, record->slices)
        add_named(out, holding->lost ? "lost" : "holds", holding->name);
    add_named(out, "reserves-in", record->reservation.flavor);
    LIST_EACH(const char *, name, record->reservation.slices)
        add_named(out, "reserves", *name);
    LIST_EACH(struct victim, victim, record->reservation.victims)
        add_named(out, "victim", victim->uid);
    add_named(out, "asks-by", method_names[record->reservation.method]);
    add_named(out, "ending", cause_names[record->ending.cause]);
    add_named(out, "because", record->ending.message);
    if (record->history.len)
        add_named(out, "last", cause_names[record->history.at[record->history.len - 1].cause]);
    add_named(out, "checkpoint", record->progress.checkpoint);
    add_if(out, record->borrowed_until_ms, "backfilling");
    LIST_EACH(struct condition, condition, record->conditions)
        if (!str_eq(condition->status, "True") && str_starts(condition->type, "A"))
            buf_printf(out, " [%s: %s]", condition->reason, str_or(condition->message, ""));
}

static void describe_job(struct buf *out, const struct tpu_job *job)
{
    buf_printf(out, " (%s: %" PRId64 " of %s %s in %s, %s)", job->object.uid, job->slices, job->accelerator,
               job->topology, str_or(job->queue, "default"), str_or(job->priority_class, "no class"));
    add_if(out, job->has_finalizer, "finalizer");
    add_if(out, job->suspend, "suspend");
    describe_record(out, job->status);
}

static void describe_labels(struct buf *out, const struct managed_labels *managed)
{
    add_named(out, "state", managed->state);
    add_named(out, "claim", managed->claim);
    add_if(out, managed->quarantined_until_ms, "quarantine");
}

static void describe_node(struct buf *out, const struct node *node)
{
    buf_printf(out, " %s", node->boot_id);
    add_if(out, !node->ready, "NotReady");
    add_if(out, node->shutting_down, "shutting-down");
    add_named(out, "in", node->gke_slice);
    add_if(out, node->cordoned, "cordoned");
    add_if(out, node->chips < node->chip_capacity, "short-of-chips");
    LIST_EACH(struct taint, taint, node->taints)
        if (!taint->value)
            add_named(out, "taint", taint->key);
    describe_labels(out, &node->managed);
}

static void describe_pod(struct buf *out, const struct pod *pod)
{
    static const char *const phases[] = {"Pending", "Running", "Succeeded", "Failed"};
    buf_printf(out, " attempt=%" PRId64 " %s", pod->ownership.attempt, phases[pod->phase]);
    add_named(out, "node", pod->node);
    add_named(out, "disruption", pod->disruption);
    LIST_EACH(struct failure, failure, pod->failures)
        buf_printf(out, " exit=%" PRId64, failure->exit_code);
    if (pod->object.deleted_ms)
        add_named(out, "grace", duration_text(pod->grace_ms).text);
}

static void describe_queue(struct buf *out, const struct tpu_queue *queue)
{
    static const char *const strategies[] = {"Backfill", "StrictFIFO", "BestEffortFIFO"};
    static const char *const policies[] = {"Never", "Lower", "LowerOrNewer", "Any"};
    add_named(out, "cohort", queue->parent);
    add_if(out, queue->unlimited, "unlimited");
    add_if(out, queue->stop_policy != STOP_NONE, "stopped");
    LIST_EACH(struct quota, quota, queue->quotas)
        buf_printf(out, " %s=%" PRId64 "(borrow %" PRId64 ", lend %" PRId64 ")", quota->flavor,
                   quota->nominal, quota->borrowing_limit, quota->lending_limit);
    if (queue->object.kind == KIND_QUEUE)
        buf_printf(out, " %s within=%s reclaim=%s borrow=%s", strategies[queue->strategy],
                   policies[queue->within_queue], policies[queue->reclaim], policies[queue->borrow_policy]);
    LIST_EACH(struct flavor_usage, usage, queue->status.usage)
        buf_printf(out, " uses-%s=%" PRId64, usage->flavor, usage->chips);
}

static void describe_gke_slice(struct buf *out, const struct gke_slice *slice)
{
    add_named(out, "state", slice->state);
    add_named(out, "claim", slice->claim);
    LIST_EACH(const char *, id, slice->partitions)
        add_named(out, "of", *id);
}

void trace_change(const struct world *world, const struct stored *stored)
{
    const struct object *object = stored->object;
    struct buf out = {0};
    add_if(&out, stored->gone || object->deleted_ms, stored->gone ? "GONE" : "deleting");
    if (object->kind == KIND_JOB)
        describe_job(&out, stored->job);
    else if (object->kind == KIND_NODE)
        describe_node(&out, stored->node);
    else if (object->kind == KIND_GKE_SLICE)
        describe_gke_slice(&out, stored->gke_slice);
    else if (object->kind == KIND_POD)
        describe_pod(&out, stored->pod);
    else if (object->kind == KIND_QUEUE || object->kind == KIND_COHORT)
        describe_queue(&out, stored->queue);
    else if (object->kind == KIND_JOBSET)
        buf_printf(&out, " attempt=%" PRId64 "%s", stored->child->ownership.attempt,
                   stored->child->failed ? " failed" : "");
    else if (object->kind == KIND_SLICE && stored->slice->status.state)
        buf_printf(&out, " %s %s %s %s", stored->slice->status.flavor, stored->slice->status.topology,
                   stored->slice->status.zone, state_names[stored->slice->status.state]);
    trace_line(world, "server: v%s %s %s%s", object->version, kind_text(object->kind), object->key,
               buf_text(&out));
    buf_fini(&out);
}

void trace_fact(const struct world *world, const struct fact *fact)
{
    static const char *const types[] = {"seen",        "gone",    "listing", "listed",
                                        "interrupted", "resumed", "absent"};
    if (fact->object)
        trace_line(world, "  told: v%s %s %s", fact->object->version, kind_text(fact->kind),
                   fact->object->key);
    else
        trace_line(world, "  told: %s %s", kind_text(fact->kind), types[fact->type]);
}

void trace_write(const struct world *world, const struct request *request)
{
    static const char *const types[] = {
        "status", "progress",  "finalizer", "labels", "create",        "request-capacity",
        "gang",   "start",     "suspend",   "end",    "reset-indexes", "untrack",
        "detach", "hand-back", "create",    "claim",  "create",        "delete",
        "delete", "keep",      "dry-run",   "read",   "count",         "event",
        "usage"};
    const struct write *write = &request->write;
    struct buf out = {0};
    if (write->type == WRITE_STATUS && write->kind == KIND_JOB)
        describe_record(&out, write->status);
    else if (write->type == WRITE_NODE_LABELS)
        describe_labels(&out, &write->managed);
    else if (write->type == WRITE_EVENT)
        buf_printf(&out, " %s: %s", write->event.reason, write->event.message);
    add_if(&out, write->type == WRITE_DELETE && write->force, "by force");
    trace_line(world, "  sent: #%" PRIu64 " %s %s %s%s", write->id, types[write->type],
               kind_text(write->kind), str_or(write->name, ""), buf_text(&out));
    buf_fini(&out);
}

void trace_late(const struct world *world, const struct request *request)
{
    trace_line(world, "server: #%" PRIu64 " lands, though nobody waits for it", request->write.id);
}

void trace_outcome(const struct world *world, const struct request *request, enum result result)
{
    static const char *const results[] = {"applied", "conflict", "gone",   "invalid",
                                          "refused", "retry",    "unknown"};
    trace_line(world, "  told: #%" PRIu64 " %s", request->write.id, results[result]);
}

void trace_report(const struct world *world, const struct report *report, enum report_verdict verdict,
                  bool to_standby)
{
    static const char *const verdicts[] = {"taken", "storing", "replaced", "too soon"};
    trace_line(world, "report: %s step %" PRId64 " %s to the %s: %s", report->job_key, report->step,
               str_or(report->checkpoint, "-"), to_standby ? "standby" : "leader", verdicts[verdict]);
}
