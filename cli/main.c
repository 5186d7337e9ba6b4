#include <errno.h>
#include <locale.h>
#include <poll.h>

#include "api/version.h"
#include "cluster/cluster.h"
#include "commands/commands.h"

static bool reader_has_left(void)
{
    struct pollfd output = {.fd = fileno(stdout)};
    return poll(&output, 1, 0) > 0; /* with no event asked for, that is an error or a hang-up */
}

static int run(struct cli *cli, text_list words)
{
    if (str_eq(program_invocation_short_name, "kubectl_complete-tpu"))
        return complete_words(cli, words);
    if (words.len && str_eq(words.at[0], "__complete"))
        return complete_words(cli, (text_list){words.at + 1, words.len - 1});

    const char *error = args_parse(cli->arena, commands, words, &cli->args);
    if (error)
        return cli_misuse(cli, "%s", error);
    if (args_on(&cli->args, "version")) {
        puts("kubectl-tpu " SLICEGATE_VERSION);
        return EXIT_OK;
    }
    if (cli->args.command && !args_on(&cli->args, "help"))
        return cli->args.command->run(cli);
    struct page page = page_for(cli->arena, stdout);
    help_draw(&page, cli->args.command);
    page_print(&page, stdout);
    return EXIT_OK;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters; the API's text is always UTF-8 */
    struct cli cli = {.arena = arena_new()};
    int status = run(&cli, (text_list){(const char *const *)argv + 1, (size_t)MAX(argc - 1, 0)});
    /* A reader that has seen enough, as head has, deserves no message. */
    if (fflush(stdout) || ferror(stdout))
        status = reader_has_left() ? EXIT_FAILED : cli_fail(&cli, "cannot write to standard output");

    cluster_free(cli.cluster);
    VEC_EACH(cJSON, tree, &cli.trees)
        cJSON_Delete(tree);
    vec_fini(&cli.trees);
    arena_free(cli.arena);
    return status;
}
