/* The inside of a kube_config, for lib/kube only. Its arena owns every string; those not set are NULL. */
#pragma once

#include "kube/config.h"
#include "kube/credential.h"
#include "util/mem.h"

/* Given in place, or read from a file that may be replaced later. */
struct kube_source {
    const char *text, *path;
};

struct kube_exec {
    const char *api_version, *install_hint;
    const char **argv; /* ends with NULL */
    const char **env;  /* "NAME=value", with KUBERNETES_EXEC_INFO left out; ends with NULL */
    bool wants_cluster;
    const char *cluster_extension; /* JSON */
};

/* How libcurl reaches the server. */
struct kube_route {
    const char *base_url;
    const char *connect_to, *host_header; /* only with tls-server-name */
    const char *proxy;                    /* "" for none */
    bool tls;
};

struct kube_config {
    struct arena *arena;
    const char *context, *server, *namespace, *tls_server_name, *proxy_url;
    bool in_cluster, insecure, disable_compression;
    struct kube_route route;

    struct kube_source authority, certificate, key, token;
    const char *basic_auth; /* base64 of user:password */
    const struct kube_exec *exec;

    struct kube_credential credential; /* the latest from the above; it owns its strings */
};

struct kube_config *kube_config_new(void) NEVER_NULL;
