#pragma once

#include "kube/settings.h"

/* Fills in `config->route` from the server, tls-server-name, proxy-url and the proxy variables, which are
 * read as Go reads them. Returns NULL, or a constant text that says what is wrong. */
const char *kube_route_plan(struct kube_config *config);
