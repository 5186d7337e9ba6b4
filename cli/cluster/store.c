#include "cluster/store.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/decode.h"
#include "kube/reflector.h"
#include "kube/timer.h"
#include "util/clock.h"

enum { IDLE_TURN_MS = 250, BUSY_TURN_MS = 20, REST_PER_WORK = 5 };

static void drop(struct shelf *shelf, struct item *item)
{
    if (!item)
        return;
    map_remove(&shelf->items, item->object->key);
    object_free(item->object);
    cJSON_Delete(item->json);
    free(item);
    shelf->changes++;
}

static void on_object(void *user, const cJSON *json, bool deleted)
{
    struct shelf *shelf = user;
    struct object *object = api_decode(shelf->query.kind, json);
    if (object)
        drop(shelf, map_get(&shelf->items, object->key));
    if (!object || deleted) {
        object_free(object);
        shelf->last_removal = shelf->changes;
        return;
    }
    struct item *item = xcalloc(1, sizeof *item);
    *item =
        (struct item){object, shelf->keeps_json ? json_copy(json) : NULL, shelf->listing, ++shelf->changes};
    cluster_trim(item->json);
    map_put(&shelf->items, object->key, item);
}

static void on_item(void *user, const cJSON *json)
{
    on_object(user, json, false);
}

static void on_listing(void *user)
{
    ((struct shelf *)user)->listing++;
}

static void on_resumed(void *user)
{
    struct shelf *shelf = user;
    str_set(&shelf->trouble, NULL);
    shelf->trouble_code = 0;
}

static void on_listed(void *user, const char *version)
{
    (void)version;
    struct shelf *shelf = user;
    MAP_EACH(struct item, item, &shelf->items)
        if (item->listing != shelf->listing)
            drop(shelf, item);
    shelf->last_removal = ++shelf->changes;
    shelf->loaded = true;
    on_resumed(shelf);
}

static void on_interrupted(void *user, const struct kube_response *why)
{
    struct shelf *shelf = user;
    str_set(&shelf->trouble, why->message);
    shelf->trouble_code = why->code;
}

void store_fini(struct store *store)
{
    for (struct shelf *shelf = store->shelves; shelf < store->shelves + KIND_COUNT; shelf++) {
        kube_reflector_free(shelf->reflector);
        shelf->reflector = NULL;
        on_listing(shelf);
        on_listed(shelf, NULL);
        map_fini(&shelf->items);
    }
}

int store_run(struct cli *cli, int (*act)(struct cli *cli, struct store *store))
{
    struct store store = {0};
    int status = act(cli, &store);
    store_fini(&store);
    return status;
}

struct reply store_load(struct cli *cli, struct store *store, struct query query, bool keep_json)
{
    struct shelf *shelf = &store->shelves[query.kind];
    shelf->query = query;
    shelf->keeps_json = keep_json;
    on_listing(shelf);
    struct reply reply = cluster_list(cli, query, on_item, shelf);
    on_listed(shelf, NULL);
    shelf->loaded = reply_is_ok(reply);
    return reply;
}

int store_require(struct cli *cli, struct store *store, struct query query, bool keep_json)
{
    struct reply reply = store_load(cli, store, query, keep_json);
    return reply_is_ok(reply) ? EXIT_OK : cluster_fail(cli, query, reply);
}

void store_seed(struct store *store, struct query query, const cJSON *json)
{
    struct shelf *shelf = &store->shelves[query.kind];
    *shelf = (struct shelf){query, .loaded = true, .keeps_json = true};
    on_item(shelf, json);
}

void store_freeze(struct cli *cli, struct store *store, enum kind kind)
{
    struct shelf *shelf = &store->shelves[kind];
    kube_reflector_free(shelf->reflector);
    shelf->reflector = NULL;
    store_load(cli, store, shelf->query, shelf->keeps_json);
}

static int item_order(const void *a, const void *b)
{
    return strverscmp((*(struct item *const *)a)->object->key, (*(struct item *const *)b)->object->key);
}

struct vec store_items(struct arena *arena, const struct store *store, enum kind kind)
{
    struct vec items = {0};
    MAP_EACH(struct item, item, &store->shelves[kind].items)
        vec_push_in(arena, &items, item);
    vec_sort(&items, item_order);
    return items;
}

struct vec store_objects(struct arena *arena, const struct store *store, enum kind kind)
{
    struct vec objects = store_items(arena, store, kind);
    VEC_EACH(struct item, item, &objects)
        objects.at[item_index] = item->object;
    return objects;
}

cJSON *store_to_list(struct arena *arena, const struct store *store)
{
    cJSON *list = json_array();
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct vec items = store_items(arena, store, kind);
        VEC_EACH(struct item, item, &items)
            json_push(list, json_copy(item->json));
    }
    return cli_list_of(list);
}

const char *store_trouble(const struct store *store)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (store->shelves[kind].trouble)
            return store->shelves[kind].trouble;
    return NULL;
}

static void watch(struct cli *cli, struct shelf *shelf)
{
    const struct query *query = &shelf->query;
    struct kube_reflector_options options = {
        .path = api_path(cli->arena, query->kind, query->namespace, NULL),
        .label_selector = query->labels,
        .field_selector = query->fields,
        .user = shelf,
        .listing = on_listing,
        .object = on_object,
        .listed = on_listed,
        .interrupted = on_interrupted,
        .resumed = on_resumed,
    };
    shelf->reflector = kube_reflector_new(cluster_client(cli), &options);
}

void store_watch(struct cli *cli, struct store *store, struct query query)
{
    struct shelf *shelf = &store->shelves[query.kind];
    kube_reflector_free(shelf->reflector);
    shelf->query = query;
    on_resumed(shelf);
    watch(cli, shelf);
}

static unsigned count_changes(const struct store *store)
{
    unsigned changes = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        changes += store->shelves[kind].changes;
    return changes;
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    *(bool *)watcher->data = true;
}

static void on_key(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    char key = 0;
    if (read(watcher->fd, &key, 1) <= 0)
        ev_io_stop(loop, watcher);
    if (key == 'q')
        *(bool *)watcher->data = true;
}

static void on_time(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)timer, (void)events;
}

/* After a turn that was slow, as on a large fleet, it rests for longer. */
static void await_turn(const struct store *store, int64_t work_ms, const bool *interrupted)
{
    unsigned changes = count_changes(store);
    int64_t rest_ms = MAX(work_ms * REST_PER_WORK, BUSY_TURN_MS);
    ev_timer rest, idle;
    kube_timer_init(&rest, on_time, NULL);
    kube_timer_init(&idle, on_time, NULL);
    kube_timer_set(EV_DEFAULT, &rest, rest_ms);
    kube_timer_set(EV_DEFAULT, &idle, MAX(rest_ms, IDLE_TURN_MS));
    while (!*interrupted && ev_is_active(&idle) && (ev_is_active(&rest) || changes == count_changes(store)))
        ev_run(EV_DEFAULT, EVRUN_ONCE);
    ev_timer_stop(EV_DEFAULT, &rest);
    ev_timer_stop(EV_DEFAULT, &idle);
}

static int take_turns(struct cli *cli, const struct store *store, int (*turn)(void *user), void *user,
                      const bool *interrupted)
{
    struct arena *lasting = cli->arena;
    while (!*interrupted && !ferror(stdout)) {
        int64_t started_ms = clock_now_ms();
        cli->arena = arena_new();
        int status = turn(user);
        arena_free(cli->arena);
        cli->arena = lasting;
        if (status != FOLLOW_ON)
            return status;
        await_turn(store, clock_now_ms() - started_ms, interrupted);
    }
    return FOLLOW_INTERRUPTED;
}

int store_follow(struct cli *cli, struct store *store, bool keyboard, int (*turn)(void *user), void *user)
{
    static const int numbers[] = {SIGINT, SIGTERM};
    bool interrupted = false;
    ev_signal signals[ARRAY_LEN(numbers)];
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        ev_signal_init(&signals[i], on_signal, numbers[i]);
        signals[i].data = &interrupted;
        ev_signal_start(EV_DEFAULT, &signals[i]);
    }
    ev_io keys;
    ev_io_init(&keys, on_key, STDIN_FILENO, EV_READ);
    keys.data = &interrupted;
    if (keyboard && isatty(STDIN_FILENO))
        ev_io_start(EV_DEFAULT, &keys);
    for (struct shelf *shelf = store->shelves; shelf < store->shelves + KIND_COUNT; shelf++)
        if (shelf->loaded && !shelf->reflector)
            watch(cli, shelf);

    int status = take_turns(cli, store, turn, user, &interrupted);

    for (struct shelf *shelf = store->shelves; shelf < store->shelves + KIND_COUNT; shelf++) {
        kube_reflector_free(shelf->reflector);
        shelf->reflector = NULL;
    }
    ev_io_stop(EV_DEFAULT, &keys);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        ev_signal_stop(EV_DEFAULT, &signals[i]);
    return status;
}
