#include "api/headroom.h"

#include "core/types/keys.h"
#include "util/quantity.h"
#include "util/str.h"

static void add_pods(struct headroom *needed, const struct template *template, int64_t count)
{
    needed->pods += 1000.0 * (double)count;
    needed->cpu += (double)template->cpu_milli * (double)count;
    needed->memory += (double)template->memory_milli * (double)count;
}

struct headroom headroom_needed(const struct launch *launch)
{
    int64_t workers = launch->hosts * launch->slices;
    struct headroom needed = {.chips = 1000.0 * (double)(launch->chips * workers)};
    add_pods(&needed, &launch->job->template, workers);
    LIST_EACH(struct companion, companion, launch->job->companions)
        add_pods(&needed, &companion->template, companion->pods);
    return needed;
}

static const char *shortage_in(struct arena *arena, const cJSON *quota, const char *resource, double needed)
{
    const char *hard = cJSON_GetStringValue(json_get(json_at(quota, "status.hard"), resource));
    const char *used = str_or(cJSON_GetStringValue(json_get(json_at(quota, "status.used"), resource)), "0");
    int64_t hard_milli, used_milli;
    if (!hard || !needed || quantity_parse_milli(hard, &hard_milli) < 0 ||
        quantity_parse_milli(used, &used_milli) < 0 || needed <= (double)(hard_milli - used_milli))
        return NULL;
    return arena_printf(arena,
                        "its pods together would have exceeded quota: ResourceQuota %s limits %s to %s, of "
                        "which %s is used, and they need %.15g",
                        str_or(json_text_at(quota, "metadata.name"), ""), resource, hard, used,
                        needed / 1000);
}

const char *headroom_shortage(struct arena *arena, const struct headroom *needed, const cJSON *quotas)
{
    const struct {
        const char *resource;
        double needed;
    } needs[] = {
        {"requests." RESOURCE_TPU, needed->chips},
        {"pods", needed->pods},
        {"count/pods", needed->pods},
        {"requests.cpu", needed->cpu},
        {"cpu", needed->cpu},
        {"requests.memory", needed->memory},
        {"memory", needed->memory},
    };
    const cJSON *items = json_get(quotas, "items"), *quota;
    cJSON_ArrayForEach(quota, items) {
        bool is_scoped = json_at(quota, "spec.scopes") || json_at(quota, "spec.scopeSelector");
        for (size_t i = 0; !is_scoped && i < ARRAY_LEN(needs); i++) {
            const char *shortage = shortage_in(arena, quota, needs[i].resource, needs[i].needed);
            if (shortage)
                return shortage;
        }
    }
    return NULL;
}
