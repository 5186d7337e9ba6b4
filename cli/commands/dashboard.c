#include "dashboard/dashboard.h"

#include <inttypes.h>
#include <unistd.h>

#include "commands/commands.h"
#include "util/random.h"

enum { USUAL_PORT = 8471, TOKEN_BYTES = 24, MOST_MANIFEST_BYTES = 1024 * 1024 };

static int turn(void *dashboard)
{
    routes_answer_waiting(dashboard);
    return FOLLOW_ON;
}

static int serve(struct cli *cli, struct store *store)
{
    int64_t port = args_number(&cli->args, "port", USUAL_PORT);
    if (port > UINT16_MAX)
        return cli_misuse(cli, "--port takes a number up to %d, such as %d", UINT16_MAX, USUAL_PORT);
    if (!cluster_client(cli))
        return cli_fail(cli, "%s", cluster_get(cli, "/version").message);
    struct dashboard dashboard = {cli, store, .token = random_hex(cli->arena, TOKEN_BYTES)};
    const char *problem =
        listener_open(cli->arena, textf(cli, "127.0.0.1:%" PRId64, port), &dashboard.listener);
    if (problem)
        return cli_fail(cli, "cannot listen on port %" PRId64 ": %s; --port 0 picks a free one", port,
                        problem);
    struct server *server =
        must(server_new(EV_DEFAULT, dashboard.listener.fd, MOST_MANIFEST_BYTES, routes_answer, &dashboard));
    state_start(&dashboard);

    const char *address =
        textf(cli, "http://127.0.0.1:%s/#token=%s", dashboard.listener.port, dashboard.token);
    cli_print_line(cli, address);
    cli_note(cli, DIM "Whoever has that address can act as you while this runs. Ctrl-C stops it.");
    const char *file = args_on(&cli->args, "no-browser") ? NULL : browser_open(cli, address);
    store_follow(cli, store, false, turn, &dashboard);

    if (file)
        unlink(file);
    dashboard.is_stopping = true;
    routes_answer_waiting(&dashboard);
    children_stop(&dashboard);
    server_free(server);
    vec_fini(&dashboard.children);
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    return store_run(cli, serve);
}

const struct command dashboard_command = {
    .name = "dashboard",
    .summary = "See the fleet, the queues, the jobs and their usage in a browser",
    .details = "It is served on loopback, and shows what your own rights allow: the jobs of all namespaces, "
               "or with -n of one.",
    .examples = EXAMPLES("# Open it", "kubectl tpu dashboard",
                         "# On another machine, behind ssh -L 8471:127.0.0.1:8471",
                         "kubectl tpu dashboard --no-browser"),
    .flags = FLAGS({"port", 0, "N", "The port (default: 8471); 0 picks a free one"},
                   {"no-browser", 0, NULL, "Only print the address"}),
    .run = run,
};
