#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "commands/commands.h"
#include "views/shapes.h"

#define WITH_ACTIVATIONS 1.5
#define MOST_PARAMETERS 1e15
#define MOST_BYTES_PER_PARAMETER 1024

/* A positive number with an optional K, M, B or T. 0 if it is none. */
static double read_amount(const char *text)
{
    static const char suffixes[] = "KMBT";
    char *end = NULL;
    double amount = strtod(text, &end);
    const char *suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
    if (end[suffix != NULL] || !(amount > 0) || strpbrk(text, "xX"))
        return 0;
    return suffix ? amount * pow(1000, (double)(suffix - suffixes + 1)) : amount;
}

struct fit {
    const struct shape *shape;
    int64_t slices; /* more than one only of the largest shape */
    double bytes;
};

static struct fit fit_into(const struct shape_family *family, double needed)
{
    struct fit fit = {.shape = family->shapes.at};
    while (fit.shape != &family->shapes.at[family->shapes.len - 1] &&
           (double)(fit.shape->chips * family->memory_bytes) < needed)
        fit.shape++;
    double slice_bytes = (double)(fit.shape->chips * family->memory_bytes);
    fit.slices = (int64_t)ceil(needed / slice_bytes);
    fit.bytes = slice_bytes * (double)fit.slices;
    return fit;
}

static int print_fits(struct cli *cli, double parameters, double needed)
{
    cJSON *items = json_array();
    struct shape_family family;
    for (size_t i = 0; shape_family_at(cli->arena, i, &family); i++) {
        if (!family.memory_bytes)
            continue;
        struct fit fit = fit_into(&family, needed);
        cJSON *item = shapes_to_json(cli->arena, &family, fit.shape);
        json_set(item, "slices", json_int(fit.slices));
        json_push(items, item);
    }
    return cli_print_data(cli, JSON_OBJECT({"parameters", json_number(round(parameters))},
                                           {"neededBytes", json_number(round(needed))}, {"items", items}));
}

static void draw_fits(struct cli *cli, struct page *page, double needed)
{
    struct grid grid = GRID(page, "ACCELERATOR", "TOPOLOGY", ">SLICES", ">CHIPS", ">HOSTS", ">HBM", ">FULL");
    struct shape_family family;
    for (size_t i = 0; shape_family_at(cli->arena, i, &family); i++) {
        if (!family.memory_bytes)
            continue;
        struct fit fit = fit_into(&family, needed);
        GRID_ROW(&grid, family.name, textf(cli, BOLD "%s", fit.shape->topology),
                 words_number(cli->arena, fit.slices),
                 words_number(cli->arena, fit.shape->chips * fit.slices),
                 words_number(cli->arena, shape_hosts(fit.shape) * fit.slices),
                 words_bytes(cli->arena, fit.bytes), textf(cli, "%.0f%%", 100 * needed / fit.bytes));
    }
    grid_draw(&grid, "");
}

static int run(struct cli *cli)
{
    const char *count = args_text(&cli->args, "params");
    const char *width = str_or(args_text(&cli->args, "bytes-per-param"), "16");
    if (!count)
        return cli_misuse(cli, "size needs --params, such as --params 7B");
    double parameters = read_amount(count), bytes = read_amount(width);
    if (parameters < 1 || parameters > MOST_PARAMETERS)
        return cli_misuse(cli, "--params takes a number up to 1000T, such as 350M, 7B or 1.5T, not \"%s\"",
                          count);
    if (!(bytes > 0) || bytes > MOST_BYTES_PER_PARAMETER)
        return cli_misuse(cli, "--bytes-per-param takes a number above 0 and up to %d, not \"%s\"",
                          MOST_BYTES_PER_PARAMETER, width);
    double needed = parameters * bytes * WITH_ACTIVATIONS;
    if (cli_format(cli))
        return print_fits(cli, parameters, needed);

    struct page page = page_for(cli->arena, stdout);
    page_wrap(&page, "",
              textf(cli, "%s parameters × %g bytes, and half again for activations: " BOLD "%s", count, bytes,
                    words_bytes(cli->arena, needed)));
    page_gap(&page);
    draw_fits(cli, &page, needed);
    page_print(&page, stdout);
    return EXIT_OK;
}

const struct command size_command = {
    .name = "size",
    .summary = "Find the smallest slice whose memory holds a model",
    .details =
        "It allows half as much again for activations, and assumes that all is sharded evenly. Take it as "
        "a place to start: batch size and sequence length can change it a lot.",
    .examples = EXAMPLES("# Training with Adam in mixed precision", "kubectl tpu size --params 7B",
                         "# Serving in bfloat16", "kubectl tpu size --params 70B --bytes-per-param 2"),
    .flags = FLAGS({"params", 0, "COUNT", "The model's parameters, such as 350M, 7B or 1.5T"},
                   {"bytes-per-param", 0, "BYTES", "Weights, gradients and optimizer state (default: 16)"}),
    .formats = "json|yaml",
    .run = run,
};
