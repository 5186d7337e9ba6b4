#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dashboard/dashboard.h"

#define SUFFIX ".html"

/* Every user of the machine can read a program's arguments. So the browser is given a private file, which
 * leads to the address with the token. */
const char *browser_open(struct cli *cli, const char *address)
{
    char *path = textf(cli, "%s/kubectl-tpu-XXXXXX" SUFFIX, str_or(getenv("TMPDIR"), "/tmp"));
    int file = mkostemps(path, (int)strlen(SUFFIX), O_CLOEXEC);
    bool is_written =
        dprintf(file, "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url=%s\">\n", address) > 0;
    close(file);

    /* In a session of its own, so that Ctrl-C here leaves the browser alone. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    if (!is_written ||
        posix_spawnp(NULL, "xdg-open", NULL, &attributes, (char *[]){"xdg-open", path, NULL}, environ))
        cli_note(cli, "No browser could be started with xdg-open. Open the address yourself.");
    posix_spawnattr_destroy(&attributes);
    return file < 0 ? NULL : path;
}
