#include "api/selector.h"
#include "cluster/store.h"
#include "commands/commands.h"
#include "core/types/keys.h"
#include "views/fleet.h"
#include "views/hosts.h"

enum { MOST_LISTED = 50 };

static int show(struct cli *cli, struct store *store)
{
    if (store_require(cli, store, (struct query){.kind = KIND_SLICE}, cli_format(cli)))
        return EXIT_FAILED;
    if (cli_format(cli))
        return cli_print_data(cli, store_to_list(cli->arena, store));
    struct vec slices = store_objects(cli->arena, store, KIND_SLICE);
    if (!slices.len) {
        cli_note(cli, "No slices. If the cluster has TPU nodes, run 'kubectl tpu doctor'.");
        return EXIT_OK;
    }
    struct page page = page_for(cli->arena, stdout);
    bool brief = page.terminal.columns && slices.len > MOST_LISTED && !args_on(&cli->args, "all");
    fleet_draw_map(&page, &slices);
    page_gap(&page);
    fleet_draw_list(&page, &slices, brief);
    page_gap(&page);
    if (brief)
        page_line(&page, DIM "--all lists every slice.");
    page_print(&page, stdout);
    return EXIT_OK;
}

/* A slice is named after its pool, or with one host after that. */
static int show_hosts(struct cli *cli, struct store *store)
{
    const char *name = cli->args.operand;
    if (!label_value_is_valid(name))
        return cli_misuse(cli, "\"%s\" is not the name of a slice, such as v5e-a", name);
    const struct query queries[] = {{.kind = KIND_NODE, .labels = textf(cli, LABEL_POOL "=%s", name)},
                                    {.kind = KIND_NODE, .fields = textf(cli, "metadata.name=%s", name)}};
    struct vec hosts = {0};
    for (size_t i = 0; i < ARRAY_LEN(queries) && !hosts.len; i++) {
        if (store_require(cli, store, queries[i], false))
            return EXIT_FAILED;
        hosts = store_objects(cli->arena, store, KIND_NODE);
    }
    if (!hosts.len)
        return cli_fail(cli, "no host belongs to a slice \"%s\"", name);
    if (cli_format(cli))
        return cli_print_data(cli, JSON_OBJECT({"items", hosts_to_json(&hosts)}));
    struct page page = page_for(cli->arena, stdout);
    hosts_draw(&page, &hosts);
    page_print(&page, stdout);
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    return store_run(cli, cli->args.operand ? show_hosts : show);
}

const struct command slices_command = {
    .name = "slices",
    .operand = "[SLICE]",
    .summary = "Draw the fleet as a map",
    .details = "A list follows, of who holds each slice or what is wrong with it. With SLICE it lists that "
               "one's hosts.",
    .examples = EXAMPLES("# The map", "kubectl tpu slices", "# The names of the free slices",
                         "kubectl tpu slices -o json |",
                         "  jq -r '.items[] | select(.status.state == \"free\").metadata.name'"),
    .flags = FLAGS({"all", 0, NULL, "List every slice, even if a terminal would get more than 50"}),
    .formats = "json|yaml",
    .run = run,
};
