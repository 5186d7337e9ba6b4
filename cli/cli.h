/* What every command is given, and how it speaks. */
#pragma once

#include "args.h"
#include "ui/grid.h"
#include "ui/words.h"
#include "util/json.h"
#include "util/str.h"

enum { EXIT_OK, EXIT_FAILED, EXIT_MISUSE };

struct cli {
    struct arena *arena; /* lasts for the command, but within store_follow() for one turn */
    struct args args;
    struct vec trees;
    struct cluster *cluster; /* connected at the first request */
    cJSON *gathered;         /* unless NULL, cli_print_data() adds to this array instead */
};

#define textf(cli, ...) arena_printf((cli)->arena, __VA_ARGS__)

/* Deletes the tree, which may be NULL, when the command ends. */
cJSON *cli_keep(struct cli *cli, cJSON *tree);

/* All three write to standard error. The first two return the exit status that goes with their message. */
int cli_fail(struct cli *cli, const char *format, ...) PRINTF_LIKE(2, 3);
int cli_misuse(struct cli *cli, const char *format, ...) PRINTF_LIKE(2, 3);
void cli_note(struct cli *cli, const char *format, ...) PRINTF_LIKE(2, 3);

/* One line on standard output. */
void cli_print_line(struct cli *cli, const char *text);

/* Asks, if there is a terminal and no --yes. */
bool cli_confirm(struct cli *cli, const char *question);

/* The value of --output, or NULL for people. */
const char *cli_format(const struct cli *cli);

/* Prints JSON if --output says so, else YAML. Takes over `data`, and returns EXIT_OK. */
int cli_print_data(const struct cli *cli, cJSON *data);

/* Objects as kubectl lists them. Takes over `items`. */
cJSON *cli_list_of(cJSON *items) NEVER_NULL;

/* The documents of every --filename, kept until the command ends. Returns an exit status. */
int cli_read_files(struct cli *cli, const cJSON **documents);

/* As YAML documents, or with -o json as a List. Takes over `objects`, and returns an exit status. */
int cli_print_objects(struct cli *cli, cJSON *objects);
