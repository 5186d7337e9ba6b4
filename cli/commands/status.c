#include <inttypes.h>

#include "cluster/owner.h"
#include "cluster/selection.h"
#include "commands/commands.h"
#include "core/types/record.h"
#include "util/clock.h"
#include "views/bill.h"
#include "views/gangs.h"
#include "views/job.h"
#include "views/members.h"
#include "views/timeline.h"

static const char *hardware_text(struct cli *cli, const struct tpu_job *job)
{
    const struct record *status = &job->status;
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
    const struct progress *progress = &job->status.progress;
    if (progress->is_rolled_back)
        return WORDS_JOIN(cli->arena, str_or(progress->checkpoint, "none"), "rolled back on request");
    if (!progress->checkpoint)
        return job->checkpoint_dir ? textf(cli, "none reported yet in %s", job->checkpoint_dir) : NULL;
    return WORDS_JOIN(
        cli->arena, progress->checkpoint,
        record_resume_checkpoint(job, &job->status) ? NULL : "from an earlier checkpoint.dir, so not resumed",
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
    const struct record *status = &job->status;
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

static void draw_fact(struct page *page, const char *label, const char *text)
{
    if (str_or(text, NULL))
        page_wrap(page, arena_printf(page->arena, "  " DIM "%-12s", label), text);
}

static void draw_facts(struct cli *cli, struct page *page, const struct tpu_job *job, int64_t now_ms)
{
    const struct record *status = &job->status;
    struct bill bill = {0};
    bill_add(&bill, status, now_ms);
    if (job->workload)
        draw_fact(page, "Workload",
                  textf(cli, "%s %s%s%s", api_kinds[job->workload->kind].name, job->workload->name,
                        job->workload->group ? ", group " : "", str_or(job->workload->group, "")));
    draw_fact(page, "Shape", hardware_text(cli, job));
    draw_fact(page, "Queue", queue_text(cli, status, now_ms));
    draw_fact(page, "Slices", words_slices(cli->arena, job_slices(cli->arena, job), 8));
    draw_fact(page, "Reserved", words_slices(cli->arena, status->reservation.slices, 8));
    if (status->reservation.method)
        draw_fact(page, "Requested",
                  WORDS_JOIN(cli->arena, words_count(cli->arena, status->reservation.requests, "slice"),
                             textf(cli, "flavor %s", str_or(status->reservation.flavor, "")),
                             method_names[status->reservation.method],
                             textf(cli, "%s ago",
                                   words_duration(cli->arena, now_ms - status->provisioning.since_ms))));
    if (status->progress.step != UNSET)
        draw_fact(
            page, "Progress",
            WORDS_JOIN(cli->arena, textf(cli, "step %" PRId64, status->progress.step),
                       textf(cli, "%s ago", words_duration(cli->arena, now_ms - status->progress.step_ms))));
    draw_fact(page, "Checkpoint", checkpoint_text(cli, job, now_ms));
    LIST_EACH(struct condition, condition, status->conditions)
        if (str_eq(condition->type, MAINTENANCE_SCHEDULED))
            draw_fact(page, "Maintenance", condition->message);
        else if (str_eq(condition->type, CHECKPOINT_SUSPECT) || str_eq(condition->type, READING_LOGS))
            draw_fact(page, "Warning", condition->message);
    draw_fact(page, "Restarts", restarts_text(cli, job));
    draw_fact(page, "Time", time_spent_text(cli, &bill));
    int64_t limit_ms = record_run_limit_ms(status, job->max_run_ms);
    if (limit_ms)
        draw_fact(page, "Time limit",
                  textf(cli, "%s%s", words_duration(cli->arena, limit_ms),
                        limit_ms == job->max_run_ms ? "" : ", set by its queue"));
    draw_fact(page, "Usage", usage_text(cli, status, &bill));
}

static void draw_head(struct cli *cli, struct page *page, const struct tpu_job *job, int64_t now_ms)
{
    const struct record *status = &job->status;
    const struct condition *situation = job_situation(job);
    int64_t since_ms = situation ? situation->changed_ms : status->ready_ms;
    const char *elapsed = words_duration(cli->arena, now_ms - (since_ms ? since_ms : job->object.created_ms));
    page_line(page, BOLD "%s  %s %s", job->object.key, job_phase_text(cli->arena, job),
              job_is_finished(job) ? textf(cli, "%s ago", elapsed) : textf(cli, "for %s", elapsed));
    bool urgent = false;
    const char *advice = job_advice(cli->arena, job, &urgent);
    if (situation && status->phase != PHASE_SUCCEEDED)
        page_wrap(page, "  ",
                  textf(cli, "%s%s" PLAIN ": %s", urgent || status->phase == PHASE_FAILED ? RED : YELLOW,
                        situation->reason, str_or(situation->message, "")));
    if (advice)
        page_wrap(page, "  ", advice);
}

static void draw(const struct subject *subject, struct page *page)
{
    struct cli *cli = subject->cli;
    const struct tpu_job *job = subject_job(subject);
    int64_t now_ms = clock_now_ms();
    draw_head(cli, page, job, now_ms);
    if (store_trouble(&subject->store))
        page_wrap(page, "  " RED "Out of date: ", store_trouble(&subject->store));
    page_gap(page);
    draw_facts(cli, page, job, now_ms);
    if (job->status.history.len) {
        page_gap(page);
        page_line(page, BOLD "Attempts");
        timeline_draw(page, &job->status, now_ms);
    }
    struct vec members = members_latest(subject);
    if (members.len) {
        page_gap(page);
        page_line(page, BOLD "Workers");
        members_draw(page, &members);
    }
}

static int print(const struct subject *subject)
{
    struct cli *cli = subject->cli;
    if (cli_format(cli)) {
        struct vec members = members_latest(subject);
        cJSON *job = json_copy(subject_item(subject)->json);
        json_set(job, "workers", members_to_json(&members));
        return cli_print_data(cli, job);
    }
    struct page page = page_for(cli->arena, stdout);
    draw(subject, &page);
    page_print(&page, stdout);
    if (subject->waits_later) /* it is one of several */
        putchar('\n');
    return EXIT_OK;
}

struct watching {
    struct subject *subject;
    struct screen screen;
    uint64_t printed; /* the digest of the version that was printed last */
};

static int watch_turn(void *user)
{
    struct watching *watching = user;
    struct cli *cli = watching->subject->cli;
    const struct tpu_job *job = subject_job(watching->subject);
    if (!job) {
        screen_close(&watching->screen);
        return cli_fail(cli, "the job was deleted");
    }
    struct page page = page_for(cli->arena, stdout);
    uint64_t version = str_hash(0, job->object.version);
    if (page.terminal.interactive && !cli_format(cli)) {
        draw(watching->subject, &page);
        screen_show(&watching->screen, &page);
    } else if (version != watching->printed) {
        if (watching->printed && !str_eq(cli_format(cli), "json"))
            puts("---");
        print(watching->subject);
        watching->printed = version;
    }
    if (!job_is_finished(job))
        return FOLLOW_ON;
    return job->status.phase == PHASE_SUCCEEDED ? EXIT_OK : EXIT_FAILED;
}

static int show_job(struct subject *subject)
{
    struct cli *cli = subject->cli;
    struct query pods = subject_pods(subject);
    struct reply reply = store_load(cli, &subject->store, pods, true);
    if (!reply_is_ok(reply))
        cli_note(cli, "Workers are not shown: %s.", cluster_explain(cli, pods, reply));
    if (!args_on(&cli->args, "watch"))
        return print(subject);

    struct watching watching = {.subject = subject};
    bool on_screen = terminal_of(stdout).interactive && !cli_format(cli);
    int status = store_follow(cli, &subject->store, on_screen, watch_turn, &watching);
    screen_close(&watching.screen);
    if (on_screen && subject_job(subject))
        print(subject);
    return status == FOLLOW_INTERRUPTED ? EXIT_OK : status;
}

static int list_gangs(struct cli *cli, struct store *store)
{
    struct owner owner = owner_parse(cli, cli->args.operand);
    struct vec items = {0}, jobs = {0};
    if (args_on(&cli->args, "watch"))
        return cli_misuse(cli, "--watch needs one job; 'kubectl tpu top' watches them all");
    if (owner_find_gangs(cli, owner, store, &items))
        return EXIT_FAILED;
    if (cli_format(cli)) {
        cJSON *list = json_array();
        VEC_EACH(struct item, item, &items)
            json_push(list, json_copy(item->json));
        return cli_print_data(cli, JSON_OBJECT({"apiVersion", json_string("v1")},
                                               {"kind", json_string("List")}, {"items", list}));
    }
    VEC_EACH(struct item, item, &items)
        vec_push_in(cli->arena, &jobs, item->object);
    struct page page = page_for(cli->arena, stdout);
    page_line(&page, BOLD "%s %s/%s" PLAIN "  %s", owner.kind, cluster_namespace(cli), owner.name,
              gangs_summary(cli->arena, &jobs, owner.has_groups ? "group" : "pod"));
    page_gap(&page);
    jobs_draw(&page, &jobs, false, clock_now_ms());
    page_print(&page, stdout);
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    if (args_on(&cli->args, "watch") && cli->args.operands.len > 1)
        return cli_misuse(cli, "--watch needs one job; 'kubectl tpu top' watches them all");
    if (cli->args.operands.len == 1 && owner_parse(cli, cli->args.operand).kind)
        return store_run(cli, list_gangs);
    if (cli->args.operand)
        return selection_run(cli, (struct action){.act = show_job});
    if (args_on(&cli->args, "watch"))
        return cli_misuse(cli, "--watch needs JOB; 'kubectl tpu top' watches them all");
    return store_run(cli, list_jobs);
}

const struct command status_command = {
    .name = "status",
    .operand = "[JOB...]",
    .summary = "Show why a job waits, or how it runs",
    .details =
        "That includes its attempts, each worker's host and what it has cost. Without JOB it lists the jobs.",
    .examples =
        EXAMPLES("# One job", "kubectl tpu status llama", "# Until it ends; the exit status is 1 if it fails",
                 "kubectl tpu status llama --watch", "# All the groups of a LeaderWorkerSet",
                 "kubectl tpu status lws/vllm", "# The host of each worker",
                 "kubectl tpu status llama -o json | jq '.workers[] | [.worker, .host]'"),
    .flags = FLAGS({"watch", 'w', NULL, "Keep it up to date until the job ends"}, SELECTION_FLAGS),
    .formats = "json|yaml",
    .run = run,
};
