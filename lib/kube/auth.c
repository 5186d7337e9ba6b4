#include "kube/auth.h"

#include <stdlib.h>

#include "util/clock.h"
#include "util/log.h"
#include "util/timefmt.h"

enum {
    REREAD_PERIOD_MS = 50 * SECOND_MS,
    PLUGIN_TIMEOUT_MS = MINUTE_MS,
    RERUN_AHEAD_MS = MINUTE_MS,
    RERUN_PAUSE_MS = 5 * SECOND_MS,
};

void kube_auth_fini(struct kube_auth *auth)
{
    kube_plugin_cancel(auth->plugin);
}

static void warn_of_old_credential(const char *error)
{
    LOG(LOG_WARNING, "keeping the old credential", {"error", json_string(error)});
}

static void on_plugin_done(void *user, const cJSON *reply, const char *failure)
{
    struct kube_auth *auth = user;
    const struct kube_exec *exec = auth->config->exec;
    struct kube_credential *credential = &auth->config->credential;
    char *problem = failure ? xstrdup(failure) : kube_credential_decode(credential, exec->api_version, reply);
    char *error = problem ? xasprintf("credential plugin %s: %s", exec->argv[0], problem) : NULL;
    int64_t now_ms = clock_now_ms();

    auth->plugin = NULL;
    auth->generation += !error;
    /* The pause is for a plugin that fails, or that serves the same token from a cache of its own. */
    auth->rerun_ms = MAX(credential->expires_ms - RERUN_AHEAD_MS, now_ms + RERUN_PAUSE_MS);
    if (error && now_ms < credential->expires_ms)
        warn_of_old_credential(error);
    auth->refreshed(auth->user, error);
    free(error);
    free(problem);
}

static void reread(struct kube_auth *auth, int64_t now_ms)
{
    char *error = kube_credential_read(&auth->config->credential, auth->config);
    if (error)
        warn_of_old_credential(error);
    free(error);
    auth->generation += !auth->config->exec;
    auth->reread_ms = now_ms + REREAD_PERIOD_MS;
}

bool kube_auth_ready(struct kube_auth *auth, int64_t now_ms)
{
    if (!auth->reread_ms) /* loading the config has just read the files */
        auth->reread_ms = now_ms + REREAD_PERIOD_MS;
    if (now_ms >= auth->reread_ms)
        reread(auth, now_ms);
    if (!auth->config->exec)
        return true;

    bool valid = now_ms < auth->config->credential.expires_ms;
    if (!auth->plugin && (!valid || now_ms >= auth->rerun_ms))
        auth->plugin = kube_plugin_run(auth->loop, auth->config, PLUGIN_TIMEOUT_MS, on_plugin_done, auth);
    return valid;
}

void kube_auth_reject(struct kube_auth *auth, uint64_t generation)
{
    if (generation != auth->generation)
        return;
    if (auth->config->exec)
        auth->config->credential.expires_ms = 0;
    else
        reread(auth, clock_now_ms());
}
