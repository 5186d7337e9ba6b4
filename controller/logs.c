#include "logs.h"

#include <stdlib.h>

#include "api/kinds.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { REPEAT_MS = 5 * MINUTE_MS };

void log_within(struct log_budget *budget, enum log_level level, const char *message, cJSON *fields)
{
    int64_t now_ms = clock_now_ms(), until_ms = MAX(budget->spent_until_ms, now_ms) + budget->interval_ms;
    if (until_ms - now_ms > budget->burst * budget->interval_ms) {
        budget->dropped++;
        cJSON_Delete(fields);
        return;
    }
    if (budget->dropped)
        json_set(fields, "droppedBefore", json_int(budget->dropped));
    budget->spent_until_ms = until_ms;
    budget->dropped = 0;
    log_line(level, message, fields);
}

/* Causes that hit every request alike share one text. */
static char *diagnose(const char *verbs, const char *resource, const char *api_version, int code)
{
    if (!code)
        return xstrdup("cannot reach the API server");
    if (code == 401)
        return xstrdup("the API server does not accept these credentials");
    if (code == 429 || code >= 500)
        return xstrdup("the API server is busy or failing");
    if (code == 403)
        return xasprintf("forbidden to %s %s; grant that permission to the controller", verbs, resource);
    if (code == 404 && str_eq(api_version, JOBSET_API))
        return xstrdup("the JobSet CRD (jobsets.jobset.x-k8s.io, v1alpha2) is missing; install JobSet");
    if (code == 404 && str_eq(api_version, OUR_API))
        return xstrdup("a Slicegate CRD is missing; install them with: kubectl apply -f crds/");
    return xasprintf("cannot %s %s", verbs, resource);
}

char *complain(struct complaints *complaints, const char *verbs, const char *resource,
               const char *api_version, const struct kube_response *why)
{
    char *message = diagnose(verbs, resource, api_version, why->code);
    int64_t *repeat_ms = map_get(&complaints->repeat_ms, message);
    if (!repeat_ms) {
        repeat_ms = xcalloc(1, sizeof *repeat_ms);
        map_put(&complaints->repeat_ms, message, repeat_ms);
    }
    if (clock_now_ms() >= *repeat_ms) {
        *repeat_ms = clock_now_ms() + REPEAT_MS;
        bool passing = !why->code || why->code == 429 || why->code >= 500;
        LOG(passing ? LOG_WARNING : LOG_ERROR, message, {"resource", json_string(resource)},
            {"code", why->code ? json_int(why->code) : NULL}, {"error", json_string(why->message)});
    }
    return message;
}

void complaints_fini(struct complaints *complaints)
{
    MAP_EACH(int64_t, repeat_ms, &complaints->repeat_ms)
        free(repeat_ms);
    map_fini(&complaints->repeat_ms);
}
