/* What a request needs to prove who we are and to check who the server is. */
#pragma once

#include "kube/config.h"
#include "util/json.h"

/* It owns its strings, any of which may be NULL. */
struct kube_credential {
    char *authorization;                 /* the header's value */
    char *authority, *certificate, *key; /* PEM */
    int64_t expires_ms;
};

/* These return NULL, or a message that the caller frees and that holds no secret. */

/* Takes what the config gives, reading its files again. A part that is unreadable or malformed, as it may
 * be in the middle of a rotation, keeps its old value. */
char *kube_credential_read(struct kube_credential *credential, const struct kube_config *config);

/* Takes what an exec plugin printed, or changes nothing. */
char *kube_credential_decode(struct kube_credential *credential, const char *api_version, const cJSON *reply);

void kube_credential_fini(struct kube_credential *credential);
