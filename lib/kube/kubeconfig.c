#include "kube/kubeconfig.h"

#include <stdlib.h>
#include <string.h>

#include "kube/route.h"
#include "util/base64.h"
#include "util/buf.h"
#include "util/map.h"
#include "util/str.h"
#include "util/yaml.h"

enum kind { CLUSTER, USER, CONTEXT, KIND_COUNT };
static const char *const kind_names[] = {"cluster", "user", "context"};

struct entry {
    enum kind kind;
    const char *name;
    const char *path; /* of the file that defined it */
    const cJSON *body;
};

struct kubeconfig {
    struct arena *arena; /* owns the entries and strings */
    cJSON *files;        /* owns the entries' bodies */
    struct map entries[KIND_COUNT];
    const char *current_context;
    const char *paths; /* for messages */
};

struct kubeconfig *kubeconfig_new(void)
{
    struct kubeconfig *merged = xcalloc(1, sizeof *merged);
    merged->arena = arena_new();
    merged->files = json_array();
    return merged;
}

void kubeconfig_free(struct kubeconfig *merged)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        map_fini(&merged->entries[kind]);
    cJSON_Delete(merged->files);
    arena_free(merged->arena);
    free(merged);
}

/* kubectl treats an empty string as an absent one. */
static const char *read_text(struct json_reader *reader, const cJSON *item, const char *key)
{
    return str_or(json_read_string(reader, item, key), NULL);
}

static void add_entries(struct kubeconfig *merged, struct json_reader *reader, const cJSON *file,
                        const char *path, enum kind kind)
{
    const char *kind_name = kind_names[kind];
    const cJSON *list = json_read_array(reader, file, arena_printf(reader->arena, "%ss", kind_name)), *item;
    struct map seen = {0};
    cJSON_ArrayForEach(item, list) {
        struct entry *entry = arena_alloc(merged->arena, 1, sizeof *entry);
        const char *name = str_or(json_read_string(reader, json_read_object(reader, item, ""), "name"), "");
        *entry = (struct entry){kind, name, path, json_read_object(reader, item, kind_name)};
        if (map_get(&seen, name))
            json_complain(reader, "two %ss are named \"%s\"", kind_name, name);
        map_put(&seen, name, entry);
        if (!map_get(&merged->entries[kind], name))
            map_put(&merged->entries[kind], name, entry);
    }
    map_fini(&seen);
}

char *kubeconfig_add(struct kubeconfig *merged, const char *path, const char *text, size_t length)
{
    struct json_reader reader = {.arena = merged->arena};
    char *error = NULL;
    cJSON *documents = yaml_to_json(text, length, &error);
    json_push(merged->files, documents);
    if (!documents)
        json_complain(&reader, "%s", error);
    free(error);

    path = arena_strdup(merged->arena, path);
    merged->paths = merged->paths ? arena_printf(merged->arena, "%s, %s", merged->paths, path) : path;

    const cJSON *file = documents ? documents->child : NULL; /* kubectl reads no further */
    if (file && (!cJSON_IsObject(file) || !str_eq(str_or(json_text_at(file, "kind"), "Config"), "Config")))
        json_complain(&reader, "this is not a kubeconfig, which has clusters, users and contexts");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        add_entries(merged, &reader, file, path, kind);
    merged->current_context = str_or(merged->current_context, read_text(&reader, file, "current-context"));
    return reader.error ? xasprintf("%s: %s", path, reader.error) : NULL;
}

static const char *resolve_path(struct arena *arena, const struct entry *entry, const char *path)
{
    const char *slash = strrchr(entry->path, '/');
    if (!path || *path == '/' || !slash)
        return path;
    return arena_printf(arena, "%.*s/%s", (int)(slash - entry->path), entry->path, path);
}

static struct kube_source read_source(struct json_reader *reader, const struct entry *entry, const char *key)
{
    const char *data = read_text(reader, entry->body, arena_printf(reader->arena, "%s-data", key));
    struct kube_source source = {
        .text = data ? base64_decode(reader->arena, data) : NULL,
        .path = resolve_path(reader->arena, entry, read_text(reader, entry->body, key)),
    };
    if (data && source.path)
        json_complain(reader, "%s and %s-data are both set; keep one", key, key);
    if (data && !source.text)
        json_complain(reader, "%s-data must be PEM text in base64", key);
    return source;
}

static bool is_set(struct kube_source source)
{
    return source.text || source.path;
}

static void read_cluster(struct json_reader *reader, const struct entry *cluster, struct kube_config *config)
{
    config->server = read_text(reader, cluster->body, "server");
    config->tls_server_name = read_text(reader, cluster->body, "tls-server-name");
    config->proxy_url = read_text(reader, cluster->body, "proxy-url");
    config->insecure = json_read_bool(reader, cluster->body, "insecure-skip-tls-verify");
    config->disable_compression = json_read_bool(reader, cluster->body, "disable-compression");
    config->authority = read_source(reader, cluster, "certificate-authority");
    if (config->insecure && is_set(config->authority))
        json_complain(reader, "insecure-skip-tls-verify and a certificate authority are both set; keep one");
    const char *problem = kube_route_plan(config);
    if (problem)
        json_complain(reader, "%s", problem);
}

static const char **read_arguments(struct json_reader *reader, const struct entry *user)
{
    const cJSON *arguments = json_read_array(reader, user->body, "exec.args"), *argument;
    const char **argv = arena_alloc(reader->arena, (size_t)cJSON_GetArraySize(arguments) + 2, sizeof *argv);
    const char *command = read_text(reader, user->body, "exec.command");
    size_t count = 0;
    if (!command)
        json_complain(reader, "exec.command is missing");
    argv[count++] = str_contains(command, "/") ? resolve_path(reader->arena, user, command) : command;
    cJSON_ArrayForEach(argument, arguments) {
        if (!cJSON_IsString(argument))
            json_complain(reader, "exec.args must be strings; put numbers in quotes");
        argv[count++] = json_read_string(reader, argument, "");
    }
    return argv;
}

static const char **read_environment(struct json_reader *reader, const struct entry *user)
{
    const cJSON *variables = json_read_array(reader, user->body, "exec.env"), *variable;
    const char **env = arena_alloc(reader->arena, (size_t)cJSON_GetArraySize(variables) + 1, sizeof *env);
    size_t count = 0;
    cJSON_ArrayForEach(variable, variables) {
        const char *name = read_text(reader, variable, "name"), *value = read_text(reader, variable, "value");
        if (!name)
            json_complain(reader, "each item of exec.env needs a name");
        env[count++] = arena_printf(reader->arena, "%s=%s", str_or(name, ""), str_or(value, ""));
    }
    return env;
}

static const char *read_exec_extension(struct json_reader *reader, const struct entry *cluster)
{
    const cJSON *extensions = json_read_array(reader, cluster->body, "extensions"), *item;
    cJSON_ArrayForEach(item, extensions) {
        const cJSON *extension = json_get(item, "extension");
        if (extension && str_eq(json_text_at(item, "name"), "client.authentication.k8s.io/exec")) {
            char *text = json_print(extension);
            const char *copy = arena_strdup(reader->arena, text);
            free(text);
            return copy;
        }
    }
    return NULL;
}

static const struct kube_exec *read_exec(struct json_reader *reader, const struct entry *user,
                                         const struct entry *cluster)
{
    static const char v1[] = "client.authentication.k8s.io/v1";
    static const char v1beta1[] = "client.authentication.k8s.io/v1beta1";
    struct kube_exec *exec = arena_alloc(reader->arena, 1, sizeof *exec);
    exec->argv = read_arguments(reader, user);
    exec->env = read_environment(reader, user);
    exec->api_version = read_text(reader, user->body, "exec.apiVersion");
    exec->install_hint = read_text(reader, user->body, "exec.installHint");
    exec->wants_cluster = json_read_bool(reader, user->body, "exec.provideClusterInfo");
    exec->cluster_extension = read_exec_extension(reader, cluster);
    if (!str_eq(exec->api_version, v1) && !str_eq(exec->api_version, v1beta1))
        json_complain(reader, "exec.apiVersion must be %s or %s", v1, v1beta1);

    const char *mode = read_text(reader, user->body, "exec.interactiveMode");
    mode = str_or(mode, str_eq(exec->api_version, v1beta1) ? "IfAvailable" : "");
    if (!str_eq(mode, "Never") && !str_eq(mode, "IfAvailable"))
        json_complain(reader, "exec.interactiveMode must be Never or IfAvailable: plugins get no terminal");
    return exec;
}

/* Ignoring one of these would act as someone other than the user asked for. */
static void refuse_unsupported(struct json_reader *reader, const struct entry *user)
{
    static const char *const impersonation[] = {"as", "as-uid", "as-groups", "as-user-extra"};
    if (json_get(user->body, "auth-provider"))
        json_complain(reader, "auth-provider is not supported; use an exec plugin, such as "
                              "gke-gcloud-auth-plugin or kubelogin");
    for (size_t i = 0; i < ARRAY_LEN(impersonation); i++) {
        const cJSON *value = json_get(user->body, impersonation[i]);
        if (value && (value->child || str_or(cJSON_GetStringValue(value), NULL)))
            json_complain(reader, "impersonation (\"%s\") is not supported", impersonation[i]);
    }
}

static void read_user(struct json_reader *reader, const struct entry *user, const struct entry *cluster,
                      struct kube_config *config)
{
    refuse_unsupported(reader, user);
    config->certificate = read_source(reader, user, "client-certificate");
    config->key = read_source(reader, user, "client-key");
    if (is_set(config->certificate) && !is_set(config->key))
        json_complain(reader, "client-certificate needs client-key or client-key-data");

    config->token.text = read_text(reader, user->body, "token");
    config->token.path = resolve_path(reader->arena, user, read_text(reader, user->body, "tokenFile"));
    const char *name = read_text(reader, user->body, "username");
    const char *password = str_or(read_text(reader, user->body, "password"), "");
    if (name && is_set(config->token))
        json_complain(reader, "a token and a username are both set; keep one");
    if (name)
        config->basic_auth =
            base64_encode(reader->arena, arena_printf(reader->arena, "%s:%s", name, password));

    bool has_static = name || is_set(config->token) || is_set(config->certificate);
    if (json_read_object(reader, user->body, "exec") && !has_static)
        config->exec = read_exec(reader, user, cluster);
}

static char *blame(const struct entry *entry, const char *problem)
{
    return xasprintf("%s: %s \"%s\": %s", entry->path, kind_names[entry->kind], entry->name, problem);
}

static char *report_missing(const struct kubeconfig *merged, enum kind kind, const char *name)
{
    enum { MOST_LISTED = 10 };
    struct buf message = {0};
    size_t listed = 0;
    buf_printf(&message, "%s: ", str_or(merged->paths, "kubeconfig"));
    if (name)
        buf_printf(&message, "there is no %s named \"%s\"", kind_names[kind], name);
    else
        buf_puts(&message, "current-context is not set");
    MAP_EACH(const struct entry, entry, &merged->entries[kind]) {
        if (listed == 0)
            buf_printf(&message, "; the %ss are %s", kind_names[kind], entry->name);
        else if (listed <= MOST_LISTED)
            buf_printf(&message, ", %s", listed < MOST_LISTED ? entry->name : "...");
        listed++;
    }
    return buf_take(&message);
}

static char *read_context(const struct kubeconfig *merged, const struct entry *context,
                          struct kube_config *config)
{
    struct json_reader reader = {.arena = config->arena};
    const char *cluster_name = read_text(&reader, context->body, "cluster");
    const char *user_name = read_text(&reader, context->body, "user");
    config->namespace = read_text(&reader, context->body, "namespace");
    if (reader.error || !cluster_name)
        return blame(context, str_or(reader.error, "cluster is missing"));

    const struct entry *cluster = map_get(&merged->entries[CLUSTER], cluster_name);
    if (!cluster)
        return report_missing(merged, CLUSTER, cluster_name);
    read_cluster(&reader, cluster, config);
    if (reader.error)
        return blame(cluster, reader.error);

    /* Credentials never travel in the clear. */
    if (!user_name || !config->route.tls)
        return NULL;
    const struct entry *user = map_get(&merged->entries[USER], user_name);
    if (!user)
        return report_missing(merged, USER, user_name);
    read_user(&reader, user, cluster, config);
    return reader.error ? blame(user, reader.error) : NULL;
}

char *kubeconfig_select(const struct kubeconfig *merged, const char *context, struct kube_config *config)
{
    const char *name = str_or(context, merged->current_context);
    const struct entry *entry = map_get(&merged->entries[CONTEXT], name);
    config->context = arena_strdup(config->arena, name);
    return entry ? read_context(merged, entry, config) : report_missing(merged, CONTEXT, name);
}
