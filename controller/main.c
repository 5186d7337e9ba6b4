#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/version.h"
#include "controller.h"
#include "util/str.h"

enum { EXIT_USAGE = 2 };
#define SERVICE_NAME "slicegate"

static int refuse(int status, const char *problem)
{
    fprintf(stderr, "slicegate: %s\n", problem);
    return status;
}

static const char *progress_url(const struct controller *controller, const struct kube_config *config)
{
    struct arena *arena = controller->arena;
    const struct listener *listener = &controller->listener;
    char *given = arena_strdup(arena, controller->options.progress_url);
    while (str_ends(given, "/"))
        given[strlen(given) - 1] = '\0';
    if (given)
        return given;
    if (kube_config_in_cluster(config))
        return arena_printf(arena, "http://" SERVICE_NAME ".%s.svc:%s", kube_config_namespace(config),
                            listener->port);
    return arena_printf(arena, "http://%s:%s", listener->any_host ? identity_hostname(arena) : listener->host,
                        listener->port);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    controller_stop(watcher->data);
}

/* Takes over `config`. */
static int serve(struct controller *controller, struct kube_config *config)
{
    struct ev_loop *loop = controller->loop = must(ev_default_loop(0));
    ev_signal signals[2];
    for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
        ev_signal_init(&signals[i], on_signal, i ? SIGINT : SIGTERM);
        signals[i].data = controller;
        ev_signal_start(loop, &signals[i]);
    }
    LOG(LOG_INFO, "starting", {"version", json_string(SLICEGATE_VERSION)},
        {"server", json_string(kube_config_server(config))},
        {"namespace", json_string(controller->options.namespace)},
        {"listen", json_string(arena_printf(controller->arena, "%s:%s", controller->listener.host,
                                            controller->listener.port))},
        {"progressURL", json_string(controller->settings.progress_url)});

    kube_config_disable_compression(config); /* near the server, it costs both ends more than it saves */
    controller->client = kube_client_new(loop, config, "slicegate/" SLICEGATE_VERSION);
    bool started = controller_start(controller);
    if (started)
        ev_run(loop, 0);
    controller_fini(controller);
    for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
        int number = signals[i].signum;
        ev_signal_stop(loop, &signals[i]);
        signal(number, SIG_IGN); /* a second one must not spoil a clean exit */
    }
    ev_loop_destroy(loop);
    return started ? EXIT_SUCCESS : refuse(EXIT_FAILURE, "cannot start the HTTP server");
}

static int run(struct controller *controller, int argc, char **argv)
{
    struct arena *arena = controller->arena;
    struct options *options = &controller->options;
    const char *problem = options_parse(arena, argc, argv, options);
    if (problem)
        return refuse(EXIT_USAGE, problem);
    if (options->help)
        options_print_help();
    else if (options->version)
        puts("slicegate " SLICEGATE_VERSION);
    if (options->help || options->version)
        return EXIT_SUCCESS;

    char *error = NULL;
    struct kube_config *config = kube_config_load(options->kubeconfig, options->context, &error);
    if (!config) {
        refuse(EXIT_FAILURE, error);
        free(error);
        return EXIT_FAILURE;
    }
    problem = listener_open(arena, options->listen, &controller->listener);
    if (problem) {
        kube_config_free(config);
        return refuse(EXIT_FAILURE, arena_printf(arena, "--listen: cannot listen on \"%s\": %s",
                                                 str_tidy(arena, options->listen, 100), problem));
    }
    options->namespace = str_or(options->namespace, arena_strdup(arena, kube_config_namespace(config)));
    controller->settings.progress_url = progress_url(controller, config);
    controller->settings.placeholder_image = controller->options.placeholder_image;
    return serve(controller, config);
}

int main(int argc, char **argv)
{
    struct controller controller = {.arena = arena_new()};
    int status = run(&controller, argc, argv);
    arena_free(controller.arena);
    return status;
}
