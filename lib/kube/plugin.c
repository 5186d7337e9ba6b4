#include "kube/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kube/timer.h"
#include "util/base64.h"
#include "util/buf.h"
#include "util/str.h"
#include "util/timefmt.h"
#include "util/vec.h"

enum { MAX_OUTPUT_BYTES = 1U << 20U, MAX_QUOTED_BYTES = 1024, EXIT_POLL_MS = 10 };

struct output {
    ev_io readable; /* its descriptor is -1 once closed */
    struct buf text;
};

struct kube_plugin {
    struct ev_loop *loop;
    struct arena *arena;
    const struct kube_exec *exec;
    kube_plugin_fn *done;
    void *user;

    pid_t pid; /* 0 unless it runs */
    struct output out, err;
    ev_child exited;
    ev_timer exit_poll; /* libev reports exits on its default loop only */
    ev_timer deadline;
    const char *failure; /* to report at the deadline */
};

static cJSON *describe_cluster(struct arena *arena, const struct kube_config *config)
{
    const char *authority = config->credential.authority, *extension = config->exec->cluster_extension;
    return JSON_OBJECT(
        {"server", json_string(config->server)}, {"tls-server-name", json_string(config->tls_server_name)},
        {"insecure-skip-tls-verify", config->insecure ? json_bool(true) : NULL},
        {"certificate-authority-data", authority ? json_string(base64_encode(arena, authority)) : NULL},
        {"proxy-url", json_string(config->proxy_url)},
        {"disable-compression", config->disable_compression ? json_bool(true) : NULL},
        {"config", extension ? json_parse(extension, strlen(extension)) : NULL});
}

static void set_variable(struct vec *variables, const char *assignment)
{
    size_t name_length = strcspn(assignment, "=") + 1;
    VEC_EACH(const char, old, variables) {
        if (strncmp(old, assignment, name_length) == 0) {
            variables->at[old_index] = (char *)assignment;
            return;
        }
    }
    vec_push(variables, (char *)assignment);
}

static char **build_environment(struct arena *arena, const struct kube_config *config)
{
    cJSON *spec =
        JSON_OBJECT({"interactive", json_bool(false)},
                    {"cluster", config->exec->wants_cluster ? describe_cluster(arena, config) : NULL});
    char *info = json_finish(JSON_OBJECT({"apiVersion", json_string(config->exec->api_version)},
                                         {"kind", json_string("ExecCredential")}, {"spec", spec}));
    struct vec variables = {0};
    for (char **inherited = environ; *inherited; inherited++)
        set_variable(&variables, *inherited);
    for (const char **added = config->exec->env; *added; added++)
        set_variable(&variables, *added);
    set_variable(&variables, arena_printf(arena, "KUBERNETES_EXEC_INFO=%s", info));
    free(info);

    char **environment = arena_alloc(arena, variables.len + 1, sizeof *environment);
    VEC_EACH(char, variable, &variables)
        environment[variable_index] = variable;
    vec_fini(&variables);
    return environment;
}

static void close_output(struct ev_loop *loop, struct output *output)
{
    ev_io_stop(loop, &output->readable);
    if (output->readable.fd >= 0)
        close(output->readable.fd);
    ev_io_set(&output->readable, -1, EV_READ);
}

static void drain(struct ev_loop *loop, struct output *output)
{
    char chunk[4096];
    while (output->readable.fd >= 0 && output->text.len <= MAX_OUTPUT_BYTES) {
        ssize_t count = read(output->readable.fd, chunk, sizeof chunk);
        if (count > 0)
            buf_add(&output->text, chunk, (size_t)count);
        else if (count < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        else
            close_output(loop, output);
    }
}

void kube_plugin_cancel(struct kube_plugin *plugin)
{
    if (!plugin)
        return;
    if (plugin->pid && !ev_is_pending(&plugin->exited)) {
        kill(-plugin->pid, SIGKILL);
        kill(plugin->pid, SIGKILL); /* in case it left its group */
        waitpid(plugin->pid, NULL, 0);
    }
    ev_child_stop(plugin->loop, &plugin->exited);
    ev_timer_stop(plugin->loop, &plugin->exit_poll);
    ev_timer_stop(plugin->loop, &plugin->deadline);
    close_output(plugin->loop, &plugin->out);
    close_output(plugin->loop, &plugin->err);
    buf_fini(&plugin->out.text);
    buf_fini(&plugin->err.text);
    arena_free(plugin->arena);
    free(plugin);
}

/* Only standard error is ever quoted, since standard output may hold a token. */
static void finish(struct kube_plugin *plugin, const char *failure)
{
    kube_plugin_fn *done = plugin->done;
    void *user = plugin->user;
    const char *said = str_tidy(plugin->arena, buf_text(&plugin->err.text), MAX_QUOTED_BYTES);
    char *error = failure ? xasprintf("%s%s%s", failure, *said ? ": " : "", said) : NULL;
    cJSON *reply = failure ? NULL : json_parse(buf_text(&plugin->out.text), plugin->out.text.len);
    kube_plugin_cancel(plugin);
    done(user, reply, error);
    cJSON_Delete(reply);
    free(error);
}

/* The end of its output is not awaited: a daemon that it started may hold the pipes open. */
static void handle_exit(struct kube_plugin *plugin, int status)
{
    const char *failure = NULL;
    plugin->pid = 0;
    drain(plugin->loop, &plugin->out);
    drain(plugin->loop, &plugin->err);
    if (WIFSIGNALED(status))
        failure = arena_printf(plugin->arena, "it was killed by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status))
        failure = arena_printf(plugin->arena, "it exited with status %d", WEXITSTATUS(status));
    finish(plugin, failure);
}

static void on_child(struct ev_loop *loop, ev_child *child, int events)
{
    (void)loop, (void)events;
    handle_exit(child->data, child->rstatus);
}

static void on_exit_poll(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct kube_plugin *plugin = timer->data;
    int status = 0; /* it stays so if the default loop reaped the child; then the output decides */
    if (waitpid(plugin->pid, &status, WNOHANG) == 0)
        kube_timer_set(loop, timer, EXIT_POLL_MS);
    else
        handle_exit(plugin, status);
}

static void on_readable(struct ev_loop *loop, ev_io *readable, int events)
{
    (void)events;
    struct kube_plugin *plugin = readable->data;
    struct output *output = readable == &plugin->out.readable ? &plugin->out : &plugin->err;
    drain(loop, output);
    if (output->text.len > MAX_OUTPUT_BYTES)
        finish(plugin, "it printed more than 1 MiB");
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct kube_plugin *plugin = timer->data;
    finish(plugin, plugin->failure);
}

/* Returns the end to write to, or -1. */
static int open_output(struct kube_plugin *plugin, struct output *output)
{
    int ends[2] = {-1, -1};
    bool opened = pipe2(ends, O_CLOEXEC) == 0;
    ev_io_init(&output->readable, on_readable, ends[0], EV_READ);
    output->readable.data = plugin;
    if (opened) {
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        ev_io_start(plugin->loop, &output->readable);
    }
    return ends[1];
}

/* Returns 0 or an errno. The child gets its own process group, default signals and none of our sockets. */
static int spawn(struct kube_plugin *plugin, char **environment, int out, int err)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, err, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    pid_t pid = 0;
    char *const *argv = (char *const *)plugin->exec->argv;
    int error = posix_spawnp(&pid, argv[0], &files, &attributes, argv, environment);
    plugin->pid = error ? 0 : pid;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static int start(struct kube_plugin *plugin, const struct kube_config *config)
{
    int out = open_output(plugin, &plugin->out), err = open_output(plugin, &plugin->err);
    int error =
        out < 0 || err < 0 ? EMFILE : spawn(plugin, build_environment(plugin->arena, config), out, err);
    if (out >= 0)
        close(out);
    if (err >= 0)
        close(err);
    if (error)
        return error;
    ev_child_init(&plugin->exited, on_child, plugin->pid, 0);
    plugin->exited.data = plugin;
    if (ev_is_default_loop(plugin->loop))
        ev_child_start(plugin->loop, &plugin->exited);
    else
        kube_timer_set(plugin->loop, &plugin->exit_poll, EXIT_POLL_MS);
    return 0;
}

struct kube_plugin *kube_plugin_run(struct ev_loop *loop, const struct kube_config *config,
                                    int64_t timeout_ms, kube_plugin_fn *done, void *user)
{
    struct kube_plugin *plugin = xcalloc(1, sizeof *plugin);
    struct arena *arena = arena_new();
    *plugin =
        (struct kube_plugin){.loop = loop, .arena = arena, .exec = config->exec, .done = done, .user = user};
    kube_timer_init(&plugin->exit_poll, on_exit_poll, plugin);
    kube_timer_init(&plugin->deadline, on_deadline, plugin);

    int error = start(plugin, config);
    const char *hint = str_tidy(arena, config->exec->install_hint, MAX_QUOTED_BYTES);
    if (error == ENOENT)
        plugin->failure = arena_printf(arena, "it is not installed%s%s", *hint ? ". " : "", hint);
    else if (error)
        plugin->failure = arena_printf(arena, "it cannot be run: %s", strerror(error));
    else
        plugin->failure = arena_printf(arena, "it did not finish in %s", duration_text(timeout_ms).text);
    kube_timer_set(loop, &plugin->deadline, error ? 0 : timeout_ms);
    return plugin;
}
