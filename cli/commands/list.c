#include "cluster/selection.h"
#include "commands/commands.h"
#include "util/clock.h"
#include "views/job.h"

static void draw_sweep_summary(struct cli *cli, struct page *page, const struct vec *jobs, const char *sweep)
{
    bool has_failures = false;
    VEC_EACH(struct tpu_job, job, jobs)
        has_failures |= job->status->phase == PHASE_FAILED;
    page_gap(page);
    page_wrap(page, "", textf(cli, BOLD "Sweep %s" PLAIN ": %s", sweep, jobs_summary(cli->arena, jobs)));
    if (has_failures)
        page_wrap(
            page, "",
            textf(cli, DIM "'kubectl tpu restart --sweep %s --failed' runs the failed ones again.", sweep));
}

int list_jobs(struct cli *cli, struct store *store)
{
    const char *scope = cluster_scope(cli), *sweep = args_text(&cli->args, "sweep");
    struct vec items = {0}, jobs = {0};
    int status = selection_load(cli, store, cli_format(cli), &items);
    if (status)
        return status;
    if (cli_format(cli)) {
        cJSON *list = json_array();
        VEC_EACH(struct item, item, &items)
            json_push(list, json_copy(item->json));
        return cli_print_data(cli, cli_list_of(list));
    }
    VEC_EACH(struct item, item, &items)
        vec_push_in(cli->arena, &jobs, item->object);
    struct page page = page_for(cli->arena, stdout);
    jobs_draw(&page, &jobs, !scope, clock_now_ms());
    if (sweep && jobs.len)
        draw_sweep_summary(cli, &page, &jobs, sweep);
    page_print(&page, stdout);
    if (!jobs.len)
        cli_note(cli, selection_has_flags(cli) ? "No job in %s matches." : "No jobs in %s.",
                 cluster_scope_text(cli, scope));
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    return store_run(cli, list_jobs);
}

const struct command list_command = {
    .name = "list",
    .summary = "List jobs, or sum up a sweep",
    .details = "Those that hold slices come first, then those that wait, in order.",
    .examples = EXAMPLES("# One team's jobs in every namespace", "kubectl tpu list -A -l team=nlp",
                         "# Each variant with its values, and the totals", "kubectl tpu list --sweep tune"),
    .flags = FLAGS(SELECTION_FLAGS),
    .formats = "json|yaml",
    .run = run,
};
