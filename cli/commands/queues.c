#include "cluster/store.h"
#include "commands/commands.h"
#include "views/local_quota.h"
#include "views/quotas.h"

static int show_local(struct cli *cli, struct reply refusal)
{
    const char *namespace = cluster_namespace(cli);
    struct reply reply = cluster_get(cli, api_path_of(cli->arena, &api_quota, namespace, LOCAL_QUOTA_NAME));
    if (reply.code == 404)
        return cli_fail(cli,
                        "no queue serves namespace %s, or the controller has yet to say so; ask the "
                        "cluster's administrator",
                        namespace);
    if (!reply_is_ok(reply))
        return cluster_fail(cli, (struct query){.kind = KIND_QUEUE}, refusal);
    if (cli_format(cli))
        return cli_print_data(cli, cli_list_of(JSON_ARRAY(json_copy(reply.body))));
    struct page page = page_for(cli->arena, stdout);
    local_quota_draw(&page, reply.body);
    page_print(&page, stdout);
    cli_note(cli, DIM "These are the queues that namespace %s may use.", namespace);
    return EXIT_OK;
}

static int show(struct cli *cli, struct store *store)
{
    struct reply listed = store_load(cli, store, (struct query){.kind = KIND_QUEUE}, true);
    if (!reply_is_ok(listed))
        return listed.code == 403 ? show_local(cli, listed)
                                  : cluster_fail(cli, (struct query){.kind = KIND_QUEUE}, listed);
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
    .details = "Quotas are in chips. A cohort's row adds up all that is below it. If you may read only a "
               "namespace, it shows that one's queues and what is free.",
    .examples = EXAMPLES("# Who uses and who borrows", "kubectl tpu queues"),
    .formats = "json|yaml",
    .run = run,
};
