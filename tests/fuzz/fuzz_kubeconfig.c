/* A kubeconfig, and the same bytes as a plugin's reply. No file is read and no plugin is run. */
#include "fuzz.h"
#include "kube/kubeconfig.h"
#include "util/str.h"

static void check_header(const struct kube_credential *credential)
{
    assert(str_is_printable(str_or(credential->authorization, "")));
}

static void check_config(struct kube_config *config)
{
    assert(str_starts(config->route.base_url, config->route.tls ? "https://" : "http://"));
    assert(config->route.proxy && !strpbrk(str_or(config->route.host_header, ""), "\r\n"));
    assert(!config->exec || config->exec->argv[0]);

    config->authority.path = config->certificate.path = config->key.path = config->token.path = NULL;
    free(kube_credential_read(&config->credential, config));
    check_header(&config->credential);
    assert(config->route.tls || (!config->credential.authorization && !config->exec));
}

static void read_as_kubeconfig(const char *text, size_t size)
{
    struct kubeconfig *merged = kubeconfig_new();
    struct kube_config *config = kube_config_new();
    char *error = kubeconfig_add(merged, "folder/config", text, size);
    if (!error)
        error = kubeconfig_select(merged, NULL, config);
    kubeconfig_free(merged);
    if (!error)
        check_config(config);
    free(error);
    kube_config_free(config);
}

static void read_as_plugin_reply(const char *text, size_t size)
{
    struct kube_credential credential = {0};
    cJSON *reply = json_parse(text, size);
    char *error = kube_credential_decode(&credential, "v1", reply);
    assert(!error == (credential.authorization || credential.certificate));
    check_header(&credential);
    free(error);
    cJSON_Delete(reply);
    kube_credential_fini(&credential);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    read_as_kubeconfig(text, size);
    read_as_plugin_reply(text, size);
    free(text);
    return 0;
}
