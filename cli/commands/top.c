#include "cluster/store.h"
#include "commands/commands.h"
#include "ui/screen.h"
#include "util/clock.h"
#include "views/fleet.h"
#include "views/job.h"
#include "views/quotas.h"

struct top {
    struct cli *cli;
    struct store *store;
    struct screen screen;
    text_list hidden; /* the resources that may not be listed */
};

static void draw_jobs(const struct top *top, struct page *page)
{
    struct arena *arena = top->cli->arena;
    const struct shelf *shelf = &top->store->shelves[KIND_JOB];
    struct vec jobs = {0};
    MAP_EACH(struct item, item, &shelf->items)
        if (!job_is_finished((const struct tpu_job *)item->object))
            vec_push_in(arena, &jobs, item->object);
    jobs_draw(page, &jobs, !shelf->query.namespace, clock_now_ms());
    if (!jobs.len && shelf->loaded)
        page_line(page, DIM "No unfinished jobs in %s.",
                  cluster_scope_text(top->cli, shelf->query.namespace));
}

static void draw(const struct top *top, struct page *page)
{
    struct arena *arena = top->cli->arena;
    struct vec slices = store_objects(arena, top->store, KIND_SLICE);
    struct vec cohorts = store_objects(arena, top->store, KIND_COHORT);
    struct vec queues = store_objects(arena, top->store, KIND_QUEUE);
    if (slices.len)
        fleet_draw_map(page, &slices);
    page_gap(page);
    quotas_draw(page, &cohorts, &queues);
    page_gap(page);
    draw_jobs(top, page);
    page_gap(page);
    fleet_draw_list(page, &slices, true);
    page_gap(page);
    if (top->hidden.len)
        page_wrap(page, "",
                  arena_printf(arena, DIM "Not shown: you may not list %s.",
                               words_list(arena, top->hidden, top->hidden.len)));
}

static int turn(void *user)
{
    struct top *top = user;
    struct page page = page_for(top->cli->arena, stdout);
    const char *trouble = store_trouble(top->store);
    page_line(&page, DIM "%s · q quits" RED "%s%s", words_clock(page.arena, clock_now_ms(), clock_now_ms()),
              trouble ? " · out of date: " : "", str_or(trouble, ""));
    draw(top, &page);
    screen_show(&top->screen, &page);
    return FOLLOW_ON;
}

static int show(struct cli *cli, struct store *store)
{
    const struct query queries[] = {{.kind = KIND_SLICE},
                                    {.kind = KIND_QUEUE},
                                    {.kind = KIND_COHORT},
                                    {.kind = KIND_JOB, .namespace = cluster_scope(cli)}};
    struct top top = {.cli = cli, .store = store};
    for (size_t i = 0; i < ARRAY_LEN(queries); i++) {
        struct reply reply = store_load(cli, store, queries[i], cli_format(cli));
        if (reply.code == 403 && top.hidden.len + 1 < ARRAY_LEN(queries))
            words_add(cli->arena, &top.hidden, api_kinds[queries[i].kind].resource);
        else if (!reply_is_ok(reply))
            return cluster_fail(cli, queries[i], reply);
    }
    if (cli_format(cli))
        return cli_print_data(cli, store_to_list(cli->arena, store));

    struct page page = page_for(cli->arena, stdout);
    if (page.terminal.interactive && !args_on(&cli->args, "once")) {
        store_follow(cli, store, true, turn, &top);
        screen_close(&top.screen);
    } else {
        draw(&top, &page);
        page_print(&page, stdout);
    }
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    return store_run(cli, show);
}

const struct command top_command = {
    .name = "top",
    .summary = "Watch the fleet, the queues and the jobs, live",
    .details = "Press q to leave. Without a terminal it prints once.",
    .examples = EXAMPLES("# With the jobs of every namespace", "kubectl tpu top -A"),
    .flags = FLAGS({"once", 0, NULL, "Print once, even on a terminal"}),
    .formats = "json|yaml",
    .run = run,
};
