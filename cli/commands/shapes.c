#include "views/shapes.h"

#include <inttypes.h>

#include "commands/commands.h"

enum { MOST_LISTED = 8 };
#define GIB (INT64_C(1) << 30)

/* In the unit in which Google states it. */
static const char *memory_text(struct cli *cli, const struct shape_family *family, int64_t chips)
{
    int64_t bytes = family->memory_bytes;
    if (!bytes)
        return NULL;
    return bytes % GIB ? textf(cli, "%" PRId64 " GB", bytes / 1000000000 * chips)
                       : textf(cli, "%" PRId64 " GiB", bytes / GIB * chips);
}

static void draw_generations(struct cli *cli, struct page *page)
{
    struct grid grid = GRID(page, "ACCELERATOR", "ALSO", ">HBM/CHIP", "TOPOLOGIES");
    struct shape_family family;
    for (size_t i = 0; shape_family_at(cli->arena, i, &family); i++) {
        text_list topologies = {0};
        LIST_EACH(struct shape, shape, family.shapes)
            words_add(cli->arena, &topologies, shape->topology);
        GRID_ROW(&grid, textf(cli, BOLD "%s", family.name),
                 words_list(cli->arena, family.aliases, MOST_LISTED), memory_text(cli, &family, 1),
                 words_list(cli->arena, topologies,
                            topologies.len > MOST_LISTED + 1 ? MOST_LISTED : topologies.len));
    }
    grid_draw(&grid, "");
    page_gap(page);
    page_line(page, DIM "'kubectl tpu shapes v5p' lists every size of one.");
}

static void draw_family(struct cli *cli, struct page *page, const struct shape_family *family)
{
    struct grid grid = GRID(page, "TOPOLOGY", "NAME", ">CHIPS", ">HOSTS", ">HBM", "");
    LIST_EACH(struct shape, shape, family->shapes) {
        struct shape one_host = *shape;
        one_host.host_chips = shape->chips;
        bool has_choice = shape_hosts(shape) > 1 && !shape_check(cli->arena, &one_host);
        GRID_ROW(&grid, textf(cli, BOLD "%s", shape->topology), shapes_sized_name(cli->arena, family, shape),
                 words_number(cli->arena, shape->chips), words_number(cli->arena, shape_hosts(shape)),
                 memory_text(cli, family, shape->chips),
                 has_choice ? DIM "or one host with all chips" : NULL);
    }
    grid_draw(&grid, "");
    if (family->has_cubes && family->shapes.len > 1) {
        page_gap(page);
        page_wrap(page, "",
                  DIM "These are the most compact. Any three multiples of 4 with as many chips work too.");
    }
}

static void add_shapes(struct cli *cli, cJSON *items, const struct shape_family *family)
{
    LIST_EACH(struct shape, shape, family->shapes)
        json_push(items, shapes_to_json(cli->arena, family, shape));
}

static int run(struct cli *cli)
{
    const char *name = cli->args.operand;
    struct shape_family family = {0};
    struct shape sized = {0};
    if (name && !shapes_find_family(cli->arena, name, &family))
        return cli_misuse(cli, "%s", shapes_unknown(cli->arena, name));
    if (name && !str_eq(shape_generation(cli->arena, name), family.name)) {
        const char *problem = shapes_read(cli->arena, name, NULL, 0, &sized);
        if (problem)
            return cli_misuse(cli, "%s", problem);
        family.shapes.at = &sized;
        family.shapes.len = 1;
    }
    if (cli_format(cli)) {
        cJSON *items = json_array();
        if (name)
            add_shapes(cli, items, &family);
        for (size_t i = 0; !name && shape_family_at(cli->arena, i, &family); i++)
            add_shapes(cli, items, &family);
        return cli_print_data(cli, JSON_OBJECT({"items", items}));
    }
    struct page page = page_for(cli->arena, stdout);
    if (name)
        draw_family(cli, &page, &family);
    else
        draw_generations(cli, &page);
    page_print(&page, stdout);
    return EXIT_OK;
}

const struct command shapes_command = {
    .name = "shapes",
    .operand = "[ACCELERATOR]",
    .summary = "List the accelerators and their topologies",
    .details = "These are the shapes that Google documents; 'kubectl tpu slices' shows those that you have.",
    .examples = EXAMPLES("# Every size of Trillium", "kubectl tpu shapes v6e", "# What a sized name means",
                         "kubectl tpu shapes v5p-128"),
    .formats = "json|yaml",
    .run = run,
};
