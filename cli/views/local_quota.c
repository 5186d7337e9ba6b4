#include "views/local_quota.h"

#include <inttypes.h>

#include "ui/grid.h"
#include "ui/words.h"
#include "util/str.h"
#include "util/timefmt.h"

static int64_t number_at(struct arena *arena, const cJSON *json, const char *key)
{
    return json_read_int(&(struct json_reader){.arena = arena}, json, key, -1);
}

static const char *count_at(struct arena *arena, const cJSON *json, const char *key, const char *fallback)
{
    int64_t number = number_at(arena, json, key);
    return number < 0 ? fallback : words_number(arena, number);
}

static const char *limits_of(struct arena *arena, const cJSON *queue)
{
    int64_t usual = number_at(arena, queue, "defaultRunSeconds"),
            most = number_at(arena, queue, "maxRunSeconds"),
            running = number_at(arena, queue, "maxRunningJobs"),
            waiting = number_at(arena, queue, "maxWaitingJobs");
    const char *notice = json_text_at(queue, "notice");
    return WORDS_JOIN(
        arena, cJSON_IsTrue(json_get(queue, "default")) ? "your default" : NULL,
        usual > 0 ? arena_printf(arena, "runs %s by default", words_duration(arena, usual * SECOND_MS))
                  : NULL,
        most > 0 ? arena_printf(arena, "runs at most %s", words_duration(arena, most * SECOND_MS)) : NULL,
        running > 0 ? arena_printf(arena, "%" PRId64 " of your jobs may run", running) : NULL,
        waiting > 0 ? arena_printf(arena, "%" PRId64 " may wait", waiting) : NULL,
        notice ? arena_printf(arena, YELLOW "%s", notice) : NULL);
}

void local_quota_draw(struct page *page, const cJSON *quota)
{
    struct arena *arena = page->arena;
    struct grid queues =
        GRID(page, "QUEUE", "FLAVOR", ">USED", ">QUOTA", ">AVAILABLE", "?>ADMITTED", ">WAITING", "NOTES");
    const cJSON *queue, *slices;
    cJSON_ArrayForEach(queue, json_get(quota, "queues")) {
        const cJSON *flavors = json_get(queue, "flavors");
        const char *absent = cJSON_IsTrue(json_get(queue, "unlimited")) ? DIM "any" : "0";
        for (int i = 0; i < MAX(cJSON_GetArraySize(flavors), 1); i++) {
            const cJSON *flavor = cJSON_GetArrayItem(flavors, i), *first = i ? NULL : queue;
            GRID_ROW(&queues, json_text_at(first, "name"), str_or(json_text_at(flavor, "flavor"), DIM "-"),
                     count_at(arena, flavor, "usedChips", "0"),
                     count_at(arena, flavor, "nominalQuota", absent),
                     count_at(arena, flavor, "availableChips", absent),
                     count_at(arena, first, "admittedJobs", NULL),
                     count_at(arena, first, "pendingJobs", NULL), limits_of(arena, first));
        }
    }
    grid_draw(&queues, "");
    page_gap(page);
    struct grid free = GRID(page, "FLAVOR", "TOPOLOGY", ">FREE", ">SLICES");
    cJSON_ArrayForEach(slices, json_get(quota, "slices"))
        GRID_ROW(&free, json_text_at(slices, "flavor"), json_text_at(slices, "topology"),
                 count_at(arena, slices, "free", NULL), count_at(arena, slices, "total", NULL));
    grid_draw(&free, "");
}
