#include "tally.h"

void tally_add_failure(struct tally *tally, const char *name)
{
    words_add(tally->cli->arena, &tally->failed, name);
}

void tally_add(struct tally *tally, const char *name, int status)
{
    struct cli *cli = tally->cli;
    if (status)
        tally_add_failure(tally, name);
    if (++tally->done < tally->count && terminal_of(stderr).interactive) {
        fflush(stdout);
        spinner_show(&tally->spinner, cli->arena,
                     textf(cli, "%zu of %zu %ss", tally->done, tally->count, tally->noun));
    }
}

void tally_hide(struct tally *tally)
{
    spinner_hide(&tally->spinner);
}

int tally_finish(struct tally *tally)
{
    tally_hide(tally);
    if (!tally->failed.len || tally->count == 1)
        return tally->failed.len ? EXIT_FAILED : EXIT_OK;
    return cli_fail(tally->cli, "%zu of %zu %ss failed: %s", tally->failed.len, tally->count, tally->noun,
                    words_list(tally->cli->arena, tally->failed, 10));
}
