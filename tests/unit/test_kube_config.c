/* Finding and reading the configuration. Nothing here opens a connection. */
#include <stdlib.h>
#include <unistd.h>

#include "kube/settings.h"
#include "mock_cluster.h"

#define SERVER "server: 'https://api.test'"
#define EXEC_V1 "apiVersion: client.authentication.k8s.io/v1"

static struct kube_config *config;

static void free_config(void)
{
    kube_config_free(config);
    config = NULL;
}

/* Both return the server, or the error. */
static const char *load(const char *path, const char *context)
{
    char *error = NULL;
    free_config();
    config = kube_config_load(path, context, &error);
    return config ? kube_config_server(config) : mock_keep(error);
}

static const char *load_in_cluster(void)
{
    char *error = NULL;
    free_config();
    config = kube_config_load_in_cluster(mock_path("account"), &error);
    return config ? kube_config_server(config) : mock_keep(error);
}

static const char *write_simple(const char *name, const char *host)
{
    return mock_write(name, TEXT("{current-context: c, contexts: [{name: c, context: {cluster: c}}],"
                                 " clusters: [{name: c, cluster: {server: 'https://%s'}}]}",
                                 host));
}

START_TEST(the_flag_beats_the_variable_which_beats_the_home_folder)
{
    ASSERT_CONTAINS(load(NULL, NULL), "no cluster is configured: pass --kubeconfig");
    write_simple(".kube/config", "home");
    ck_assert_str_eq(load(NULL, NULL), "https://home");
    ck_assert_str_eq(kube_config_namespace(config), "default");
    ck_assert(!kube_config_in_cluster(config));
    setenv("KUBECONFIG", write_simple("listed", "listed"), 1);
    ck_assert_str_eq(load("", NULL), "https://listed");
    ck_assert_str_eq(load(write_simple("flag", "flag"), NULL), "https://flag");
}
END_TEST

START_TEST(a_missing_file_never_falls_back_to_another_cluster)
{
    write_simple(".kube/config", "home");
    ck_assert_str_eq(load("typo", NULL), "cannot read the kubeconfig typo: No such file or directory");
    setenv("KUBECONFIG", "typo:", 1);
    ASSERT_CONTAINS(load(NULL, NULL), "KUBECONFIG names no file that exists");
}
END_TEST

START_TEST(the_first_file_to_define_a_thing_supplies_all_of_it)
{
    mock_write("empty", "");
    mock_write("a/config", "current-context: ''\n"
                           "clusters: [{name: c, cluster: {server: 'https://a'}}]\n"
                           "users: [{name: u, user: {tokenFile: token}}]\n");
    mock_write("a/token", "of-a");
    mock_write("b/config", "current-context: one\n"
                           "clusters: [{name: c, cluster: {server: 'https://b', tls-server-name: b}},\n"
                           "           {name: d, cluster: {server: 'https://d'}}]\n"
                           "contexts: [{name: one, context: {cluster: c, user: u, namespace: team}},\n"
                           "           {name: two, context: {cluster: d}}]\n");
    mock_write("b/token", "of-b");
    mock_write("c", "current-context: two");
    setenv("KUBECONFIG", ":missing:empty:a/config::b/config:a/config:c", 1);

    ck_assert_str_eq(load(NULL, NULL), "https://a");
    ck_assert_ptr_null(config->tls_server_name);
    ck_assert_str_eq(config->credential.authorization, "Bearer of-a");
    ck_assert_str_eq(kube_config_namespace(config), "team");
    ck_assert_str_eq(load(NULL, "two"), "https://d");
    ASSERT_CONTAINS(load(NULL, "three"), "no context named \"three\"; the contexts are one, two");

    mock_write("c", "a: b\n- c");
    ASSERT_CONTAINS(load(NULL, NULL), "c: line 2");
}
END_TEST

START_TEST(a_gke_kubeconfig_is_understood)
{
    load(mock_kubeconfig(SERVER,
                         "exec: {apiVersion: client.authentication.k8s.io/v1beta1, args: null, env: null,"
                         " command: gke-gcloud-auth-plugin, provideClusterInfo: true}, as: ''"),
         NULL);
    ck_assert_str_eq(config->exec->argv[0], "gke-gcloud-auth-plugin");
    ck_assert_ptr_null(config->exec->argv[1]);
    load(mock_kubeconfig(SERVER, "exec: {" EXEC_V1 ", command: bin/login, interactiveMode: Never}"), NULL);
    ck_assert_str_eq(config->exec->argv[0], mock_path("bin/login"));
}
END_TEST

START_TEST(a_token_stands_in_for_its_missing_file)
{
    const char *path = mock_kubeconfig(SERVER, "token: inline, tokenFile: token");
    load(path, NULL);
    ck_assert_str_eq(config->credential.authorization, "Bearer inline");
    mock_write("token", "filed");
    load(path, NULL);
    ck_assert_str_eq(config->credential.authorization, "Bearer filed");
}
END_TEST

START_TEST(a_bad_entry_is_named_without_its_secrets)
{
    static const struct {
        const char *cluster, *user, *error;
    } cases[] = {
        {"", "", "cluster \"mock\": server must be a URL"},
        {"server: 'ftp://a'", "", "server must be a URL"},
        {"server: [a]", "", "server must be a string"},
        {"server: 'https://me:secret@a'", "", "must not hold a user name"},
        {SERVER ", proxy-url: 'ftp://me:secret@a'", "", "proxy-url must be"},
        {SERVER ", tls-server-name: a/b", "", "tls-server-name must be"},
        {SERVER ", insecure-skip-tls-verify: 'true'", "", "must be true or false"},
        {SERVER ", insecure-skip-tls-verify: true, certificate-authority: a", "", "both set"},
        {SERVER ", certificate-authority: a, certificate-authority-data: YQ==", "", "both set"},
        {SERVER ", certificate-authority-data: '!'", "", "must be PEM text in base64"},
        {SERVER ", certificate-authority-data: YQ==", "", "not in PEM form"},
        {SERVER ", certificate-authority: gone.crt", "", "gone.crt: No such file"},
        {SERVER, "client-certificate: a", "user \"me\": client-certificate needs client-key"},
        {SERVER, "client-certificate: a.crt, client-key: b.key", "does not match its key"},
        {SERVER, "client-certificate: a.crt, client-key: a.crt", "needs a key in PEM form"},
        {SERVER, "tokenFile: gone", "cannot read the token file"},
        {SERVER, "token: \"secret\\nsecret\"", "one line of text"},
        {SERVER, "token: secret, username: a", "both set"},
        {SERVER, "auth-provider: {name: gcp}", "auth-provider is not supported"},
        {SERVER, "token: secret, as: bob", "impersonation (\"as\") is not supported"},
        {SERVER, "as-groups: [dev]", "impersonation (\"as-groups\")"},
        {SERVER, "exec: {" EXEC_V1 "}", "exec.command is missing"},
        {SERVER, "exec: {command: a}", "exec.apiVersion must be"},
        {SERVER, "exec: {command: a, " EXEC_V1 "}", "exec.interactiveMode must be"},
        {SERVER, "exec: {command: a, interactiveMode: Always, " EXEC_V1 "}", "no terminal"},
        {SERVER, "exec: {command: a, args: [1]}", "exec.args must be strings"},
        {SERVER, "exec: {command: a, env: [{value: secret}]}", "needs a name"},
    };
    mock_write("a.crt", mock_authority("a").certificate);
    mock_write("b.key", mock_authority("b").key);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        const char *error = load(mock_kubeconfig(cases[i].cluster, cases[i].user), NULL);
        ASSERT_CONTAINS(error, cases[i].error);
        ck_assert(!str_contains(error, "secret"));
    }
}
END_TEST

START_TEST(a_bad_file_is_explained)
{
    static const char *const cases[][2] = {
        {"", "current-context is not set"},
        {"just text", "this is not a kubeconfig"},
        {"kind: Pod", "this is not a kubeconfig"},
        {"users: {a: b}", "users must be a list"},
        {"users: [{name: a}, {name: a}]", "two users are named \"a\""},
        {"current-context: \"a\\e[2J\"", "no context named \"a [2J\""},
        {"{current-context: c, contexts: [{name: c}]}", "context \"c\": cluster is missing"},
        {"{current-context: c, contexts: [{name: c, context: {cluster: d}}]}", "no cluster named \"d\""},
        {"{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],"
         " clusters: [{name: c, cluster: {" SERVER "}}]}",
         "no user named \"u\""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        ASSERT_CONTAINS(load(mock_write("config", cases[i][0]), NULL), cases[i][1]);
    ASSERT_CONTAINS(load(".", NULL), "Is a directory");
    ck_assert_int_eq(truncate(mock_path("config"), 17U << 20U), 0);
    ASSERT_CONTAINS(load("config", NULL), "File too large");
}
END_TEST

START_TEST(a_pod_uses_its_service_account)
{
    ASSERT_CONTAINS(load_in_cluster(), "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must");
    setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    ASSERT_CONTAINS(load_in_cluster(), "account/token: No such file");
    mock_write("account/token", "secret");
    ASSERT_CONTAINS(load_in_cluster(), "account/ca.crt: No such file");
    mock_write("account/ca.crt", mock_authority("cluster").certificate);
    mock_write("account/namespace", "system\n");
    ck_assert_str_eq(load_in_cluster(), "https://[::1]:443");
    ck_assert_str_eq(kube_config_namespace(config), "system");
    ck_assert(kube_config_in_cluster(config));

    setenv("KUBECONFIG", write_simple("listed", "listed"), 1);
    ck_assert_str_eq(load(NULL, NULL), "https://listed");
}
END_TEST

START_TEST(the_proxy_is_chosen_as_kubectl_chooses_it)
{
    static const struct {
        const char *server, *no_proxy, *proxy;
    } cases[] = {
        {"https://api.test", "", "http://secure"},
        {"http://api.test", "", "http://plain"},
        {"https://localhost", "", ""},
        {"https://127.1.2.3", "", ""},
        {"https://[::1]", "", ""},
        {"https://api.test", "*", ""},
        {"https://api.test", "other, TEST", ""},
        {"https://api.test", "*.test", ""},
        {"https://api.test", ".api.test,pi.test", "http://secure"},
        {"https://api.test", "api.test:443", ""},
        {"https://api.test", "api.test:6443", "http://secure"},
        {"https://192.0.2.129", "192.0.2.128/25", ""},
        {"https://192.0.2.127", "192.0.2.128/25", "http://secure"},
        {"https://[2001:db8::1]", "2001:db8::/32", ""},
    };
    setenv("HTTPS_PROXY", "http://secure", 1);
    setenv("http_proxy", "http://plain", 1);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        setenv("NO_PROXY", cases[i].no_proxy, 1);
        load(mock_kubeconfig(TEXT("server: '%s'", cases[i].server), ""), NULL);
        ck_assert_msg(str_eq(config->route.proxy, cases[i].proxy), "case %zu gave %s", i,
                      config->route.proxy);
    }
    load(mock_kubeconfig(SERVER ", proxy-url: 'socks5://tunnel:1080'", ""), NULL);
    ck_assert_str_eq(config->route.proxy, "socks5h://tunnel:1080");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, mock_home_set_up, mock_home_tear_down);
    tcase_add_checked_fixture(tests, NULL, free_config);
    tcase_add_test(tests, the_flag_beats_the_variable_which_beats_the_home_folder);
    tcase_add_test(tests, a_missing_file_never_falls_back_to_another_cluster);
    tcase_add_test(tests, the_first_file_to_define_a_thing_supplies_all_of_it);
    tcase_add_test(tests, a_gke_kubeconfig_is_understood);
    tcase_add_test(tests, a_token_stands_in_for_its_missing_file);
    tcase_add_test(tests, a_bad_entry_is_named_without_its_secrets);
    tcase_add_test(tests, a_bad_file_is_explained);
    tcase_add_test(tests, a_pod_uses_its_service_account);
    tcase_add_test(tests, the_proxy_is_chosen_as_kubectl_chooses_it);
}
