#include "views/job.h"

#include <inttypes.h>
#include <string.h>

#include "api/kinds.h"
#include "core/types/keys.h"
#include "core/types/match.h"
#include "core/types/record.h"
#include "util/clock.h"
#include "views/bill.h"
#include "views/data.h"

#define RESTART "'kubectl tpu restart %s'"

/* "%s" stands for the job as the command line names it. */
static const struct {
    const char *reason;
    bool urgent;
    const char *advice;
} remedies[] = {
    {"InvalidShape", true, "Mend it with 'kubectl edit tsj %s'; 'kubectl tpu shapes' lists what exists."},
    {"InvalidTemplate", true, "Mend it with 'kubectl edit tsj %s'."},
    {"PriorityClassNotFound", true, "Name one that 'kubectl get priorityclasses' lists, or have it created."},
    {"NameConflict", true, "Delete the object that has the name, or submit the job under another."},
    {"CreateRefused", true, "Change the job or the namespace's policy or quota; it is then tried again."},
    {"QueueNotFound", true, "Change the queue with 'kubectl edit tsj %s', or have that one created."},
    {"QueueStopped", true, "Ask the queue's administrator to start it, or use another queue."},
    {"NamespaceNotAllowed", true, "Use another queue, or have the namespace labelled to match this one."},
    {"ExceedsQuota", true, "Ask for fewer chips, or have the quota raised; see 'kubectl tpu queues'."},
    {"NoMatchingSlices", true, "Ask for a shape that 'kubectl tpu slices' shows, or have a pool added."},
    {"Suspended", false, "'kubectl tpu resume %s' queues it again."},
    {"RestartsExhausted", false, "'kubectl tpu logs %s' shows why; " RESTART " queues it again."},
    {"FatalExitCode", false, "'kubectl tpu logs %s' shows why; " RESTART " queues it again."},
    {"ExceedsMaxRunTime", true, "Lower it with 'kubectl edit tsj %s', or use another queue."},
    {"QueueFull", true, "Once fewer jobs wait, " RESTART " queues it again."},
    {"QueueTimeout", false, RESTART " queues it again."},
    {"RunTimeExceeded", false, RESTART " queues it again with a fresh budget."},
};

const struct condition *job_situation(const struct tpu_job *job)
{
    static const struct {
        const char *type, *status;
    } telling[] = {{"Failed", "True"},    {"Succeeded", "True"}, {"Accepted", "False"},
                   {"Admitted", "False"}, {"Running", "False"},  {"Resizing", "True"}};
    for (size_t i = 0; i < ARRAY_LEN(telling); i++) {
        const struct condition *condition = condition_find(job->status->conditions, telling[i].type);
        if (condition && str_eq(condition->status, telling[i].status) && condition->reason)
            return condition;
    }
    const struct condition *running = condition_find(job->status->conditions, "Running");
    return running &&
                   (str_eq(running->reason, "WaitingForHelper") || str_eq(running->reason, "MovePostponed"))
               ? running
               : NULL;
}

static const char *fill_in(struct arena *arena, const char *advice, const struct object *job)
{
    const char *mark = strstr(advice, "%s");
    return mark ? arena_printf(arena, "%.*s%s -n %s%s", (int)(mark - advice), advice, job->name,
                               job->namespace, fill_in(arena, mark + 2, job))
                : advice;
}

const char *job_advice(struct arena *arena, const struct tpu_job *job, bool *urgent)
{
    const struct condition *situation = job_situation(job);
    *urgent = false;
    if (!job->status->phase)
        return "No controller has seen it yet. If that lasts, run 'kubectl tpu doctor'.";
    for (size_t i = 0; situation && i < ARRAY_LEN(remedies); i++) {
        if (str_eq(situation->reason, remedies[i].reason)) {
            *urgent = remedies[i].urgent;
            return fill_in(arena, remedies[i].advice, &job->object);
        }
    }
    return NULL;
}

const char *job_phase_text(struct arena *arena, const struct tpu_job *job)
{
    static const char *const styles[PHASE_COUNT] = {[PHASE_NONE] = DIM,          [PHASE_QUEUED] = YELLOW,
                                                    [PHASE_STARTING] = CYAN,     [PHASE_RUNNING] = GREEN,
                                                    [PHASE_RESTARTING] = YELLOW, [PHASE_SUSPENDED] = DIM,
                                                    [PHASE_SUCCEEDED] = GREEN,   [PHASE_FAILED] = RED};
    enum phase phase = job->status->phase;
    if (job->object.deleted_ms)
        return DIM "Deleting" PLAIN;
    return arena_printf(arena, "%s%s" PLAIN, styles[phase], str_or(phase_names[phase], "Submitted"));
}

text_list job_slices(struct arena *arena, const struct tpu_job *job)
{
    text_list names = {0};
    LIST_EACH(struct holding, holding, job->status->slices)
        words_add(arena, &names, holding->name);
    return names;
}

/* The situation's reason, unless it says no more than the phase. */
static const char *reason_of(const struct tpu_job *job)
{
    const struct condition *situation = job_situation(job);
    bool is_plain = !situation || job->status->phase == PHASE_SUCCEEDED ||
                    str_eq(situation->reason, phase_names[job->status->phase]);
    return is_plain ? NULL : situation->reason;
}

const char *job_headline(struct arena *arena, const struct tpu_job *job)
{
    const struct condition *situation = job_situation(job);
    const char *phase = job_phase_text(arena, job), *reason = reason_of(job);
    if (situation)
        return arena_printf(arena, "%s%s: %s", phase, reason ? arena_printf(arena, " (%s)", reason) : "",
                            str_or(situation->message, ""));
    if (!job->status->slices.len)
        return arena_printf(arena, "%s: waiting for the controller", phase);
    return arena_printf(arena, "%s: attempt %" PRId64 " on %s", phase, job->status->attempt,
                        words_slices(arena, job_slices(arena, job), 4));
}

const char *job_shape_text(struct arena *arena, const struct tpu_job *job)
{
    const char *topology = str_or(job->status->topology, job->topology);
    int64_t count = record_is_live(job->status) ? record_granted(job->status) : job->slices;
    if (count != job->slices)
        return arena_printf(arena, "%" PRId64 " of %" PRId64 " × %s %s", count, job->slices,
                            str_or(job->status->accelerator, ""), str_or(topology, ""));
    return arena_printf(arena, "%s%s%s%s",
                        job->slices > 1 ? arena_printf(arena, "%" PRId64 " × ", job->slices) : "",
                        str_or(job->status->accelerator, str_or(job->accelerator, "")), topology ? " " : "",
                        str_or(topology, ""));
}

static int rank(const struct tpu_job *job)
{
    if (job->status->slices.len)
        return 0;
    return job_is_finished(job) ? 3 : job->status->queue_position ? 1 : 2;
}

static int job_order(const void *left, const void *right)
{
    const struct tpu_job *a = *(struct tpu_job *const *)left, *b = *(struct tpu_job *const *)right;
    if (rank(a) != rank(b))
        return rank(a) - rank(b);
    if (a->status->queue_position != b->status->queue_position)
        return COMPARE(a->status->queue_position, b->status->queue_position);
    return strverscmp(a->object.key, b->object.key);
}

static const char *detail_of(struct arena *arena, const struct tpu_job *job)
{
    const struct record *status = job->status;
    if (status->phase != PHASE_RUNNING)
        return WORDS_JOIN(arena, reason_of(job),
                          status->queue_position ? arena_printf(arena, "#%" PRId64, status->queue_position)
                                                 : NULL);
    return WORDS_JOIN(
        arena, reason_of(job), words_slices(arena, job_slices(arena, job), 2),
        status->progress.step == UNSET ? NULL : arena_printf(arena, "step %" PRId64, status->progress.step));
}

void jobs_draw(struct page *page, struct vec *jobs, bool with_namespace, int64_t now_ms)
{
    struct arena *arena = page->arena;
    struct grid grid =
        GRID(page, "JOB", "PHASE", "SHAPE", "?QUEUE", "?>AGE", "?>ATTEMPT", "?VALUES", "DETAIL");
    vec_sort(jobs, job_order);
    VEC_EACH(struct tpu_job, job, jobs)
        GRID_ROW(&grid, with_namespace ? job->object.key : job->object.name, job_phase_text(arena, job),
                 job_shape_text(arena, job), job->status->queue,
                 words_duration(arena, now_ms - job->object.created_ms),
                 job->status->attempt ? words_number(arena, job->status->attempt) : NULL,
                 label_value(job->annotations, ANNOTATION_SWEEP_VALUES), detail_of(arena, job));
    grid_draw(&grid, "");
}

/* When it holds slices or is expected to, and at the latest until when. */
static void add_times(cJSON *row, const struct tpu_job *job)
{
    const struct record *status = job->status;
    int64_t from_ms = status->slices.len ? status->since_ms : status->estimated_start_ms;
    int64_t limit_ms = record_run_limit_ms(status, job->max_run_ms);
    json_set(row, "from", data_number(from_ms));
    json_set(row, "until", data_number(from_ms && limit_ms ? from_ms + limit_ms - status->admitted_ms : 0));
}

cJSON *job_to_json(struct arena *arena, const struct tpu_job *job)
{
    const struct record *status = job->status;
    const struct condition *situation = job_situation(job);
    text_list labels = {0};
    LIST_EACH(struct label, label, job->labels)
        words_add(arena, &labels, arena_printf(arena, "%s=%s", label->key, label->value));
    cJSON *row = JSON_OBJECT(
        {"key", json_string(job->object.key)}, {"phase", data_text(arena, job_phase_text(arena, job))},
        {"kind", json_string(api_kinds[job->workload ? job->workload->kind : KIND_JOB].name)},
        {"shape", data_text(arena, job_shape_text(arena, job))}, {"chips", data_number(status->chips)},
        {"queue", data_text(arena, status->queue)}, {"labels", data_texts(labels)},
        {"user", data_text(arena, label_value(job->annotations, ANNOTATION_USER))},
        {"created", json_int(job->object.created_ms)}, {"rank", json_int(rank(job))},
        {"position", data_number(status->queue_position)}, {"reason", data_text(arena, reason_of(job))},
        {"message", data_text(arena, situation ? situation->message : NULL)},
        {"detail", data_text(arena, detail_of(arena, job))}, {"slices", data_texts(job_slices(arena, job))},
        {"reserved", data_texts(status->reservation.slices)});
    add_times(row, job);
    return row;
}

void job_print_result(struct cli *cli, const cJSON *job, const char *done)
{
    if (cli_format(cli))
        cli_print_data(cli, json_copy(job));
    else
        cli_print_line(cli, textf(cli, "tpuslicejob.slicegate.dev/%s %s",
                                  str_or(json_text_at(job, "metadata.name"), ""), done));
}

const char *jobs_summary(struct arena *arena, const struct vec *jobs)
{
    int64_t counts[PHASE_COUNT] = {0};
    struct bill bill = {0};
    VEC_EACH(struct tpu_job, job, jobs) {
        counts[job->status->phase ? job->status->phase : PHASE_QUEUED]++;
        bill_add(&bill, job->status, clock_now_ms());
    }
    const char *parts[PHASE_COUNT + 1] = {words_count(arena, bill.jobs, "job")};
    for (enum phase phase = PHASE_QUEUED; phase < PHASE_COUNT; phase++)
        parts[phase] =
            counts[phase] ? arena_printf(arena, "%" PRId64 " %s", counts[phase], phase_names[phase]) : NULL;
    parts[PHASE_COUNT] = arena_printf(arena, "%.2f chip-hours", bill.chip_hours);
    return words_join(arena, parts, ARRAY_LEN(parts));
}

bool job_name_is_valid(const char *name)
{
    size_t length = strlen(name);
    return length && length <= LONGEST_JOB_NAME &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == length && !strchr("-.", name[0]) &&
           !strchr("-.", name[length - 1]);
}
