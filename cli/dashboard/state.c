#include "dashboard/dashboard.h"
#include "util/clock.h"
#include "views/data.h"
#include "views/fleet.h"
#include "views/idle.h"
#include "views/job.h"
#include "views/quotas.h"

enum { LONGEST_WAIT_MS = 5000 }; /* the page takes a longer silence for a lost connection */

static const enum kind kinds[] = {KIND_SLICE, KIND_QUEUE, KIND_COHORT, KIND_JOB};

void state_start(struct dashboard *dashboard)
{
    dashboard->started_ms = clock_now_ms();
    for (size_t i = 0; kinds[i] != KIND_JOB; i++)
        store_watch(dashboard->cli, dashboard->store, (struct query){.kind = kinds[i]});
}

bool state_is_loading(const struct dashboard *dashboard)
{
    const struct shelf *slices = &dashboard->store->shelves[KIND_SLICE];
    return !slices->loaded && !slices->trouble && !dashboard->is_stopping &&
           clock_now_ms() < dashboard->started_ms + LONGEST_WAIT_MS;
}

/* They wait until the page has its map. Who may not list them all gets those of the context's namespace. */
static void watch_jobs(struct dashboard *dashboard)
{
    struct cli *cli = dashboard->cli;
    const struct shelf *jobs = &dashboard->store->shelves[KIND_JOB];
    if (!jobs->reflector)
        store_watch(cli, dashboard->store,
                    (struct query){.kind = KIND_JOB, .namespace = args_text(&cli->args, "namespace")});
    else if (jobs->trouble_code == 403 && !jobs->query.namespace)
        store_watch(cli, dashboard->store,
                    (struct query){.kind = KIND_JOB, .namespace = cluster_namespace(cli)});
}

static bool is_refused(const struct shelf *shelf)
{
    return shelf->trouble_code == 403 || shelf->trouble_code == 404;
}

static cJSON *item_to_json(struct arena *arena, const struct item *item)
{
    return item->object->kind == KIND_JOB
               ? job_to_json(arena, (const struct tpu_job *)item->object)
               : fleet_slice_to_json(arena, (const struct tpu_slice *)item->object);
}

/* After a removal it also names all that are left. */
static cJSON *changes_of(struct arena *arena, const struct store *store, enum kind kind, const char *since)
{
    const struct shelf *shelf = &store->shelves[kind];
    int64_t known = 0;
    if (!shelf->loaded || str_to_int(since, &known) || known == shelf->changes)
        return NULL;
    cJSON *items = json_array(), *keys = known && known < shelf->last_removal ? json_array() : NULL;
    /* The page sorts too, but that is quick if they are in order already. */
    struct vec sorted = known ? (struct vec){0} : store_items(arena, store, kind);
    VEC_EACH(struct item, item, &sorted)
        json_push(items, item_to_json(arena, item));
    MAP_EACH(struct item, item, &shelf->items) {
        if (keys)
            json_push(keys, json_string(item->object->key));
        if (known && item->change > known)
            json_push(items, item_to_json(arena, item));
    }
    return JSON_OBJECT({"version", json_int(shelf->changes)}, {"items", items}, {"keys", keys});
}

static cJSON *quotas_of(struct arena *arena, const struct store *store, const char *since)
{
    int64_t known = 0,
            version = (int64_t)store->shelves[KIND_QUEUE].changes + store->shelves[KIND_COHORT].changes;
    if (!store->shelves[KIND_QUEUE].loaded || str_to_int(since, &known) || known == version)
        return NULL;
    struct vec cohorts = store_objects(arena, store, KIND_COHORT),
               queues = store_objects(arena, store, KIND_QUEUE);
    return JSON_OBJECT({"version", json_int(version)}, {"items", quotas_to_json(arena, &cohorts, &queues)});
}

static void add_troubles(struct cli *cli, const struct store *store, cJSON *state)
{
    cJSON *hidden = json_edit_map(state, "hidden");
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        const struct shelf *shelf = &store->shelves[kinds[i]];
        if (!shelf->trouble)
            continue;
        const char *why =
            cluster_explain(cli, shelf->query, (struct reply){shelf->trouble_code, shelf->trouble, NULL});
        json_set(is_refused(shelf) ? hidden : state,
                 is_refused(shelf) ? api_kinds[kinds[i]].resource : "trouble", data_text(cli->arena, why));
    }
}

cJSON *state_render(struct dashboard *dashboard, const struct exchange *exchange)
{
    struct cli *cli = dashboard->cli;
    const struct store *store = dashboard->store;
    const struct shelf *jobs = &store->shelves[KIND_JOB];
    const char *since = exchange_parameter(exchange, "jobs");
    if (since)
        watch_jobs(dashboard);
    cJSON *state = JSON_OBJECT(
        {"context", data_text(cli->arena, cluster_context(cli))},
        {"namespace", json_string(cluster_namespace(cli))}, {"scope", json_string(jobs->query.namespace)},
        {"slices", changes_of(cli->arena, store, KIND_SLICE, exchange_parameter(exchange, "slices"))},
        {"jobs", changes_of(cli->arena, store, KIND_JOB, since)},
        {"quotas", quotas_of(cli->arena, store, exchange_parameter(exchange, "quotas"))});
    if (json_get(state, "slices") || json_get(state, "jobs"))
        json_set(state, "idle", idle_to_json(cli->arena, store));
    const struct item *shown = map_get(&jobs->items, str_or(exchange_parameter(exchange, "job"), ""));
    if (shown)
        json_set(state, "job", job_page_render(cli, (const struct tpu_job *)shown->object));
    add_troubles(cli, store, state);
    return state;
}
