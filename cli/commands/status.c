#include "cluster/owner.h"
#include "cluster/selection.h"
#include "commands/commands.h"
#include "util/clock.h"
#include "views/facts.h"
#include "views/gangs.h"
#include "views/job.h"
#include "views/members.h"
#include "views/timeline.h"

static void draw_head(struct cli *cli, struct page *page, const struct tpu_job *job, int64_t now_ms)
{
    const struct record *status = job->status;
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
    label_list facts = facts_of(cli, job, now_ms);
    LIST_EACH(struct label, fact, facts)
        page_wrap(page, textf(cli, "  " DIM "%-12s", fact->key), fact->value);
    if (job->status->history.len) {
        page_gap(page);
        page_line(page, BOLD "Attempts");
        timeline_draw(page, job->status, now_ms);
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
    return job->status->phase == PHASE_SUCCEEDED ? EXIT_OK : EXIT_FAILED;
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
