/* Logging that cannot flood. */
#pragma once

#include "kube/client.h"
#include "util/log.h"
#include "util/map.h"

/* A token bucket of lines. Set the first two fields. */
struct log_budget {
    int64_t burst, interval_ms;
    int64_t spent_until_ms, dropped;
};

/* Takes over `fields`. The first line after a gap says how many were dropped. */
void log_within(struct log_budget *budget, enum log_level level, const char *message, cJSON *fields);

/* Troubles that last, such as a missing permission. A zeroed one is empty. */
struct complaints {
    struct map repeat_ms; /* by message */
};

/* Logs why a request about `resource` failed and what would mend it, once in five minutes for each cause.
 * `api_version` is NULL unless a 404 means that the resource's CRD is missing. Returns the message, which
 * the caller frees. */
char *complain(struct complaints *complaints, const char *verbs, const char *resource,
               const char *api_version, const struct kube_response *why) NEVER_NULL;

void complaints_fini(struct complaints *complaints);
