#include "kube/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kube/kubeconfig.h"
#include "kube/route.h"
#include "util/file.h"
#include "util/str.h"
#include "util/yaml.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

struct kube_config *kube_config_new(void)
{
    struct kube_config *config = xcalloc(1, sizeof *config);
    config->arena = arena_new();
    return config;
}

void kube_config_free(struct kube_config *config)
{
    if (!config)
        return;
    kube_credential_fini(&config->credential);
    arena_free(config->arena);
    free(config);
}

/* Takes over `problem`. Reading the credential now reports a bad file at start-up, not at each request. */
static struct kube_config *finish(struct kube_config *config, char *problem, char **error)
{
    if (!problem)
        problem = kube_credential_read(&config->credential, config);
    if (!problem)
        return config;
    *error = xstrdup(str_tidy(config->arena, problem, 2048));
    free(problem);
    kube_config_free(config);
    return NULL;
}

static char *add_file(struct kubeconfig *merged, const char *path)
{
    struct buf text = {0};
    int status = file_read(path, YAML_MAX_BYTES, &text);
    char *problem = status < 0 ? xasprintf("cannot read the kubeconfig %s: %s", path, strerror(-status))
                               : kubeconfig_add(merged, path, buf_text(&text), text.len);
    buf_fini(&text);
    return problem;
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) < 0 && errno == ENOENT;
}

static char *add_listed_files(struct kubeconfig *merged, const char *list)
{
    char *copy = xstrdup(list), *rest = NULL, *problem = NULL;
    bool found = false;
    for (const char *path = strtok_r(copy, ":", &rest); path && !problem; path = strtok_r(NULL, ":", &rest)) {
        if (!is_absent(path)) {
            found = true;
            problem = add_file(merged, path);
        }
    }
    free(copy);
    return found ? problem : xasprintf("KUBECONFIG names no file that exists: %s", list);
}

/* Without a `path`, it reads the files of `list`. */
static struct kube_config *load_files(const char *path, const char *list, const char *context, char **error)
{
    struct kube_config *config = kube_config_new();
    struct kubeconfig *merged = kubeconfig_new();
    char *problem = path ? add_file(merged, path) : add_listed_files(merged, list);
    if (!problem)
        problem = kubeconfig_select(merged, context, config);
    kubeconfig_free(merged);
    return finish(config, problem, error);
}

static const char *read_namespace(struct arena *arena, const char *folder)
{
    struct buf text = {0};
    int status = file_read(arena_printf(arena, "%s/namespace", folder), 1024, &text);
    char *namespace = buf_move_to(&text, arena);
    namespace[strcspn(namespace, " \t\r\n")] = '\0';
    return status < 0 ? NULL : namespace;
}

struct kube_config *kube_config_load_in_cluster(const char *folder, char **error)
{
    const char *host = str_or(getenv("KUBERNETES_SERVICE_HOST"), "");
    const char *port = str_or(getenv("KUBERNETES_SERVICE_PORT"), "");
    struct kube_config *config = kube_config_new();
    struct arena *arena = config->arena;
    config->in_cluster = true;
    config->server = arena_printf(arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    config->namespace = read_namespace(arena, folder);
    config->token.path = arena_printf(arena, "%s/token", folder);
    config->authority.path = arena_printf(arena, "%s/ca.crt", folder);

    char *problem = NULL;
    if (!*host || !*port || kube_route_plan(config))
        problem = xstrdup("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must give the API server");
    return finish(config, problem, error);
}

struct kube_config *kube_config_load(const char *path, const char *context, char **error)
{
    const char *list = str_or(getenv("KUBECONFIG"), NULL);
    path = str_or(path, NULL);
    if (path || list)
        return load_files(path, list, context, error);

    struct kube_config *config = NULL;
    char *usual = xasprintf("%s/.kube/config", str_or(getenv("HOME"), ""));
    bool in_pod = str_or(getenv("KUBERNETES_SERVICE_HOST"), NULL) && !str_or(context, NULL);
    if (in_pod && (!is_absent(SERVICE_ACCOUNT "/token") || is_absent(usual)))
        config = kube_config_load_in_cluster(SERVICE_ACCOUNT, error);
    else if (!is_absent(usual))
        config = load_files(usual, NULL, context, error);
    else
        *error = xasprintf("no cluster is configured: pass --kubeconfig, set KUBECONFIG or create %s", usual);
    free(usual);
    return config;
}

const char *kube_config_server(const struct kube_config *config)
{
    return config->server;
}

const char *kube_config_context(const struct kube_config *config)
{
    return config->context;
}

const char *kube_config_namespace(const struct kube_config *config)
{
    return str_or(config->namespace, "default");
}

bool kube_config_in_cluster(const struct kube_config *config)
{
    return config->in_cluster;
}

void kube_config_disable_compression(struct kube_config *config)
{
    config->disable_compression = true;
}
