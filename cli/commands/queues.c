#include "cluster/store.h"
#include "commands/commands.h"
#include "views/quotas.h"

static int show(struct cli *cli, struct store *store)
{
    if (store_require(cli, store, (struct query){.kind = KIND_QUEUE}, true))
        return EXIT_FAILED;
    struct query query = {.kind = KIND_COHORT};
    struct reply reply = store_load(cli, store, query, true);
    if (!reply_is_ok(reply))
        cli_note(cli, "Cohorts' own quotas and parents are not shown: %s.",
                 cluster_explain(cli, query, reply));
    if (cli_format(cli))
        return cli_print_data(cli, store_to_list(cli->arena, store));

    struct vec cohorts = store_objects(cli->arena, store, KIND_COHORT);
    struct vec queues = store_objects(cli->arena, store, KIND_QUEUE);
    struct page page = page_for(cli->arena, stdout);
    quotas_draw(&page, &cohorts, &queues);
    page_print(&page, stdout);
    if (!queues.len)
        cli_note(cli, "No queues, so no job can start. 'kubectl tpu doctor' shows how to add one.");
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    return store_run(cli, show);
}

const struct command queues_command = {
    .name = "queues",
    .summary = "Show the tree of quotas, with usage",
    .details = "Quotas are in chips. A cohort's row adds up all that is below it.",
    .examples = EXAMPLES("# Who uses and who borrows", "kubectl tpu queues"),
    .formats = "json|yaml",
    .run = run,
};
