#include "views/facts.h"

#include <inttypes.h>

#include "api/kinds.h"
#include "core/types/record.h"
#include "views/bill.h"
#include "views/job.h"

static const char *hardware_text(struct cli *cli, const struct tpu_job *job)
{
    const struct record *status = job->status;
    return WORDS_JOIN(cli->arena, job_shape_text(cli->arena, job),
                      status->chips ? words_count(cli->arena, status->chips, "chip") : NULL,
                      status->flavor ? textf(cli, "flavor %s", status->flavor) : NULL, status->zone);
}

static const char *queue_text(struct cli *cli, const struct record *status, int64_t now_ms)
{
    int64_t start_ms = status->estimated_start_ms;
    return WORDS_JOIN(
        cli->arena, status->queue,
        status->priority ? textf(cli, "priority %" PRId64, status->priority) : NULL,
        status->queue_position ? textf(cli, "number %" PRId64 " in line", status->queue_position) : NULL,
        start_ms > now_ms ? textf(cli, "should start by %s, in %s", words_clock(cli->arena, start_ms, now_ms),
                                  words_duration(cli->arena, start_ms - now_ms))
                          : NULL);
}

static const char *checkpoint_text(struct cli *cli, const struct tpu_job *job, int64_t now_ms)
{
    const struct progress *progress = &job->status->progress;
    if (progress->is_rolled_back)
        return WORDS_JOIN(cli->arena, str_or(progress->checkpoint, "none"), "rolled back on request");
    if (!progress->checkpoint)
        return job->checkpoint_dir ? textf(cli, "none reported yet in %s", job->checkpoint_dir) : NULL;
    return WORDS_JOIN(
        cli->arena, progress->checkpoint,
        record_resume_checkpoint(job, job->status) ? NULL : "from an earlier checkpoint.dir, so not resumed",
        progress->checkpoint_step == UNSET ? NULL : textf(cli, "step %" PRId64, progress->checkpoint_step),
        textf(cli, "%s ago", words_duration(cli->arena, now_ms - progress->checkpoint_ms)));
}

static const char *time_spent_text(struct cli *cli, const struct bill *bill)
{
    static const char *const names[SPENT_COUNT] = {NULL, "queued", "starting", "running", "recovering"};
    const char *parts[SPENT_COUNT] = {0};
    for (enum spent spent = SPENT_QUEUED; spent < SPENT_COUNT; spent++)
        if (bill->spent_ms[spent] >= 1000)
            parts[spent] =
                textf(cli, "%s %s", words_duration(cli->arena, bill->spent_ms[spent]), names[spent]);
    return words_join(cli->arena, parts, SPENT_COUNT);
}

static const char *usage_text(struct cli *cli, const struct record *status, const struct bill *bill)
{
    int64_t admitted_ms = bill_admitted_ms(bill);
    if (!admitted_ms)
        return NULL;
    double kept_ms = (double)MAX(bill->spent_ms[SPENT_RUNNING] - status->accounting.rolled_back_ms, 0);
    return WORDS_JOIN(
        cli->arena, textf(cli, "%.2f chip-hours", bill->chip_hours),
        bill->priced ? textf(cli, "cost %s%.2f", bill->unpriced_chip_hours > 0 ? "at least " : "", bill->cost)
                     : NULL,
        textf(cli, "%.1f%% available", bill_availability(bill)),
        status->progress.step == UNSET ? NULL
                                       : textf(cli, "%.1f%% goodput", 100 * kept_ms / (double)admitted_ms));
}

static const char *restarts_text(struct cli *cli, const struct tpu_job *job)
{
    const struct record *status = job->status;
    int64_t stops = 0;
    LIST_EACH(struct attempt, attempt, status->history) /* an earlier release did not count them */
        stops += cause_is_stop(attempt->cause);
    stops = MAX(stops, status->stops);
    int64_t disruptions = status->disruptions - stops;
    if (!status->restarts && !status->disruptions)
        return NULL;
    return WORDS_JOIN(
        cli->arena,
        job->max_restarts == INT32_MAX
            ? textf(cli, "%" PRId64 ", without limit", status->restarts)
            : textf(cli, "%" PRId64 " of %" PRId64 " used", MIN(status->budget_spent, job->max_restarts),
                    job->max_restarts),
        disruptions > 0 ? textf(cli, "%s, free of charge", words_count(cli->arena, disruptions, "disruption"))
                        : NULL,
        stops ? textf(cli, "%s on request", words_count(cli->arena, stops, "stop")) : NULL);
}

static void add(struct cli *cli, label_list *facts, const char *label, const char *text)
{
    if (str_or(text, NULL))
        *(struct label *)LIST_GROW(cli->arena, *facts) = (struct label){label, text};
}

label_list facts_of(struct cli *cli, const struct tpu_job *job, int64_t now_ms)
{
    label_list facts = {0};
    const struct record *status = job->status;
    struct bill bill = {0};
    bill_add(&bill, status, now_ms);
    if (job->workload)
        add(cli, &facts, "Workload",
            textf(cli, "%s %s%s%s", api_kinds[job->workload->kind].name, job->workload->name,
                  job->workload->group ? ", group " : "", str_or(job->workload->group, "")));
    add(cli, &facts, "Shape", hardware_text(cli, job));
    add(cli, &facts, "Queue", queue_text(cli, status, now_ms));
    add(cli, &facts, "Slices", words_slices(cli->arena, job_slices(cli->arena, job), 8));
    add(cli, &facts, "Reserved", words_slices(cli->arena, status->reservation.slices, 8));
    if (status->reservation.method)
        add(cli, &facts, "Requested",
            WORDS_JOIN(
                cli->arena, words_count(cli->arena, status->reservation.requests, "slice"),
                textf(cli, "flavor %s", str_or(status->reservation.flavor, "")),
                method_names[status->reservation.method],
                textf(cli, "%s ago", words_duration(cli->arena, now_ms - status->provisioning.since_ms))));
    if (status->progress.step != UNSET)
        add(cli, &facts, "Progress",
            WORDS_JOIN(cli->arena, textf(cli, "step %" PRId64, status->progress.step),
                       textf(cli, "%s ago", words_duration(cli->arena, now_ms - status->progress.step_ms))));
    add(cli, &facts, "Checkpoint", checkpoint_text(cli, job, now_ms));
    LIST_EACH(struct condition, condition, status->conditions)
        if (str_eq(condition->type, MAINTENANCE_SCHEDULED))
            add(cli, &facts, "Maintenance", condition->message);
        else if (str_eq(condition->type, CHECKPOINT_SUSPECT) || str_eq(condition->type, READING_LOGS))
            add(cli, &facts, "Warning", condition->message);
    add(cli, &facts, "Restarts", restarts_text(cli, job));
    add(cli, &facts, "Time", time_spent_text(cli, &bill));
    int64_t limit_ms = record_run_limit_ms(status, job->max_run_ms);
    if (limit_ms)
        add(cli, &facts, "Time limit",
            textf(cli, "%s%s", words_duration(cli->arena, limit_ms),
                  limit_ms == job->max_run_ms ? "" : ", set by its queue"));
    add(cli, &facts, "Usage", usage_text(cli, status, &bill));
    return facts;
}
