#include "usage_store.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/kinds.h"
#include "api/usage_table.h"
#include "controller.h"
#include "kube/timer.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

enum {
    DELAY_MS = 1000, /* a period ends when slices change hands, which must have the API server first */
    RETRY_MS = 500,
    REFUSED_RETRY_MS = 10 * SECOND_MS,
    REVIEW_INTERVAL_MS = HOUR_MS,
    TABLES_PER_PAGE = 20,
};

/* The rows of one job, or of the fleet, that are not known to be stored. */
struct backlog {
    struct arena *arena; /* holds this struct */
    const char *job_key, *uid;
    struct vec rows;
    bool is_only_copy;  /* no status has them */
    int64_t offered_ms; /* those up to here are part of the present round */
};

/* The backlogs of one namespace. */
struct account {
    char *namespace;
    struct map backlogs; /* by UID */
    int64_t due_ms;
    bool reads_all; /* a name was taken, so its open table is not its last */
};

struct usage_store {
    struct controller *controller;
    struct map accounts;
    ev_timer timer;
    int64_t paused_until_ms, review_ms;
    char *review_page; /* where the review goes on */

    /* A round lists some tables, and then makes its writes one by one. */
    struct round {
        struct arena *arena;     /* NULL between two */
        struct account *account; /* NULL in a review */
        const char *list_path;
        struct vec tables, writes;
        int64_t last_number;
        size_t sent;
        struct kube_call *call;
    } round;
};

struct table_write {
    struct kube_request request;
    bool is_copy;
};

static void wake(struct usage_store *store)
{
    int64_t due_ms = store->review_ms;
    MAP_EACH(struct account, account, &store->accounts)
        due_ms = MIN(due_ms, account->due_ms);
    if (!store->round.arena)
        kube_timer_set(store->controller->loop, &store->timer,
                       MAX(due_ms, store->paused_until_ms) - clock_now_ms());
}

static int64_t end_of(const struct backlog *backlog)
{
    return backlog->rows.len ? ((struct usage_row *)backlog->rows.at[backlog->rows.len - 1])->period.until_ms
                             : 0;
}

static void add_rows(struct usage_store *store, const char *namespace, struct backlog whose,
                     const struct vec *rows, int64_t due_ms)
{
    struct account *account = map_get(&store->accounts, namespace);
    if (!account) {
        account = xcalloc(1, sizeof *account);
        *account = (struct account){xstrdup(namespace), .due_ms = due_ms};
        map_put(&store->accounts, namespace, account);
    }
    struct backlog *backlog = map_get(&account->backlogs, whose.uid);
    if (!backlog) {
        struct arena *arena = arena_new();
        backlog = arena_alloc(arena, 1, sizeof *backlog);
        *backlog = (struct backlog){arena, arena_strdup(arena, whose.job_key),
                                    .uid = arena_strdup(arena, whose.uid)};
        map_put(&account->backlogs, whose.uid, backlog);
    }
    int64_t known_ms = end_of(backlog);
    VEC_EACH(struct usage_row, row, rows)
        if (row->period.until_ms > known_ms)
            vec_push_in(backlog->arena, &backlog->rows, usage_row_clone(backlog->arena, row));
    backlog->is_only_copy = whose.is_only_copy;
    account->due_ms = MIN(account->due_ms, due_ms);
    wake(store);
}

void usage_store_note_job(struct usage_store *store, const struct tpu_job *job, bool is_gone)
{
    if (!job->status->periods.unstored.len && !is_gone)
        return;
    /* A job can go with periods left only if its finalizer was taken off by force. */
    struct arena *arena = arena_new();
    struct vec all = usage_rows_of_job(arena, job, is_gone ? clock_now_ms() : 0), rows = {0};
    VEC_EACH(struct usage_row, row, &all)
        if (row->period.chip_ms > 0)
            vec_push_in(arena, &rows, row);
    if (rows.len)
        add_rows(
            store, job->object.namespace,
            (struct backlog){.job_key = job->object.key, .uid = job->object.uid, .is_only_copy = is_gone},
            &rows, clock_now_ms() + (job->object.deleted_ms ? 0 : DELAY_MS));
    arena_free(arena);
}

void usage_store_note_fleet(struct usage_store *store, const struct vec *rows, int64_t due_ms)
{
    if (rows->len)
        add_rows(store, "", (struct backlog){.uid = FLEET_ID, .is_only_copy = true}, rows, due_ms);
}

static void drop_backlog(struct account *account, struct backlog *backlog)
{
    map_remove(&account->backlogs, backlog->uid);
    arena_free(backlog->arena);
}

static void drop_account_if_empty(struct usage_store *store, struct account *account)
{
    if (map_len(&account->backlogs))
        return;
    map_remove(&store->accounts, account->namespace);
    free(account->namespace);
    free(account);
}

static void confirm(struct usage_store *store, struct account *account)
{
    MAP_EACH(struct backlog, backlog, &account->backlogs) {
        if (backlog->offered_ms && backlog->job_key)
            core_note_usage_stored(store->controller->core, backlog->job_key, backlog->uid,
                                   backlog->offered_ms);
        if (end_of(backlog) <= backlog->offered_ms)
            drop_backlog(account, backlog);
    }
    account->reads_all = false;
    account->due_ms = clock_now_ms();
}

/* `failure` is NULL if all went well. */
static void end_round(struct usage_store *store, const struct kube_response *failure)
{
    struct controller *controller = store->controller;
    struct account *account = store->round.account;
    int code = failure ? failure->code : 0;
    bool is_refused = code >= 400 && code < 500 && code != 401 && code != 409 && code != 410 && code != 429;
    if (failure && code != 409 && code != 410)
        free(complain(&controller->complaints, "list, create, update, patch or delete",
                      api_cluster_usage.resource, OUR_API, failure));
    if (failure)
        store->paused_until_ms = clock_now_ms() + (is_refused ? REFUSED_RETRY_MS : RETRY_MS);
    if (account && (is_refused || !failure)) {
        core_note_usage_refused(controller->core, is_refused);
        controller->stale = true;
    }
    if (!account) {
        str_set(&store->review_page, failure ? NULL : store->review_page);
        store->review_ms =
            clock_now_ms() + (store->review_page || (failure && !is_refused) ? 0 : REVIEW_INTERVAL_MS);
        store->paused_until_ms = is_refused ? 0 : store->paused_until_ms;
    } else if (failure) {
        account->reads_all |= code == 409;
        account->due_ms = clock_now_ms(); /* behind the other namespaces */
        MAP_EACH(struct backlog, backlog, &account->backlogs)
            if (is_refused && backlog->is_only_copy)
                drop_backlog(account, backlog);
    } else {
        confirm(store, account);
    }
    if (account)
        drop_account_if_empty(store, account);
    arena_free(store->round.arena);
    store->round = (struct round){0};
    wake(store);
}

static void add_write(struct round *round, const struct usage_table *table, bool is_copy)
{
    struct arena *arena = round->arena;
    const char *name = usage_table_name(arena, table);
    const char *path = is_copy ? api_path_of(arena, &api_usage, table->namespace, name)
                               : api_path_of(arena, &api_cluster_usage, NULL, table->version ? name : NULL);
    char *body = json_finish(
        table->rows.len
            ? usage_table_render(table, is_copy)
            : JSON_OBJECT({"preconditions",
                           JSON_OBJECT({"resourceVersion", json_string(is_copy ? NULL : table->version)})}));
    struct table_write write = {{.method = !table->rows.len ? "DELETE"
                                           : table->version ? "PUT"
                                                            : "POST",
                                 .path = path,
                                 .body = arena_strdup(arena, body),
                                 .ignores_body = true},
                                is_copy};
    if (is_copy && table->rows.len)
        write.request = controller_apply_request(arena, path, write.request.body);
    vec_push_in(arena, &round->writes, arena_copy(arena, &write, 1, sizeof write));
    free(body);
}

/* The copy goes first, so that whatever the original has is in the copy too. */
static void add_writes(struct round *round, const struct usage_table *table)
{
    if (*table->namespace)
        add_write(round, table, true);
    add_write(round, table, false);
}

static size_t bytes_of(const struct usage_table *table)
{
    size_t bytes = 0;
    VEC_EACH(struct usage_row, row, &table->rows)
        bytes += usage_row_bytes(row);
    return bytes;
}

/* Any two leaders that read the same choose the same, so one of them gets a conflict. */
static struct usage_table *table_to_add_to(struct round *round)
{
    VEC_EACH(struct usage_table, table, &round->tables)
        if (table->is_open && table->number == round->last_number && bytes_of(table) < USAGE_TABLE_BYTES)
            return table;
    struct usage_table next = {round->account->namespace, round->last_number + 1, .is_open = true};
    return arena_copy(round->arena, &next, 1, sizeof next);
}

static void plan_additions(struct round *round)
{
    struct arena *arena = round->arena;
    struct usage_ends ends = {0};
    VEC_EACH(struct usage_table, table, &round->tables)
        VEC_EACH(struct usage_row, row, &table->rows)
            usage_ends_note(&ends, arena, row);
    struct usage_table *target = table_to_add_to(round);
    size_t before = bytes_of(target), bytes = before;
    MAP_EACH(struct backlog, backlog, &round->account->backlogs) {
        backlog->offered_ms = bytes < USAGE_TABLE_BYTES ? end_of(backlog) : 0;
        for (size_t i = 0; backlog->offered_ms && i < backlog->rows.len; i++) {
            struct usage_row *row = usage_row_clone(arena, backlog->rows.at[i]);
            if (usage_ends_trim(&ends, arena, row)) {
                usage_table_add(arena, target, row);
                bytes += usage_row_bytes(row);
            }
        }
    }
    map_fini(&ends.by_job);
    if (bytes == before)
        return;
    add_writes(round, target);
    VEC_EACH(struct usage_table, table, &round->tables) {
        if (table->is_open && table != target) {
            table->is_open = false;
            add_writes(round, table);
        }
    }
}

/* Without its row, a period that is still in a status would be stored again. */
static bool is_still_in_status(void *user, const struct usage_table *table, const struct usage_row *row)
{
    const struct usage_store *store = user;
    const char *key = arena_printf(store->round.arena, "%s/%s", table->namespace, str_or(row->job, ""));
    const struct tpu_job *job = core_object(store->controller->core, KIND_JOB, key);
    return job && job->status->periods.unstored.len;
}

static void on_written(void *user, const struct kube_response *response);

static void send_next(struct usage_store *store)
{
    struct round *round = &store->round;
    const struct table_write *write = vec_get(&round->writes, round->sent++);
    if (!write)
        end_round(store, NULL);
    else if (!controller_may_write(store->controller))
        end_round(store, &(struct kube_response){.code = 409});
    else
        round->call = kube_send(store->controller->client, &write->request, on_written, store);
}

static void on_written(void *user, const struct kube_response *response)
{
    struct usage_store *store = user;
    const struct table_write *write = store->round.writes.at[store->round.sent - 1];
    store->round.call = NULL;
    /* A namespace that is going, or its quotas and policies, must not hold up the original. */
    bool is_unwanted =
        write->is_copy && response->code >= 400 && response->code < 429 && response->code != 401;
    if (is_unwanted && response->code != 404 && !str_contains(response->message, "being terminated"))
        free(complain(&store->controller->complaints, "create, patch or delete", api_usage.resource, OUR_API,
                      response));
    if (kube_succeeded(response) || is_unwanted)
        send_next(store);
    else
        end_round(store, response);
}

static void take_table(struct usage_store *store, const cJSON *json)
{
    struct round *round = &store->round;
    struct usage_table *table = arena_alloc(round->arena, 1, sizeof *table);
    const char *problem = usage_table_read(round->arena, json, table);
    round->last_number = MAX(round->last_number, table->number);
    if (problem)
        log_within(&store->controller->failure_log, LOG_WARNING,
                   "part of the usage history cannot be read, and is left alone",
                   JSON_OBJECT({"object", json_string(json_text_at(json, "metadata.name"))},
                               {"error", json_string(problem)}));
    else
        vec_push_in(round->arena, &round->tables, table);
}

static void list_page(struct usage_store *store, const char *page);

static void on_listed(void *user, const struct kube_response *response)
{
    struct usage_store *store = user;
    struct round *round = &store->round;
    round->call = NULL;
    if (!kube_succeeded(response) || !json_get(response->body, "metadata")) {
        end_round(store, response);
        return;
    }
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(response->body, "items"))
        take_table(store, item);
    const char *page = str_or(json_text_at(response->body, "metadata.continue"), NULL);
    if (round->account && page) {
        list_page(store, page);
        return;
    }
    if (round->account) {
        plan_additions(round);
    } else {
        str_set(&store->review_page, page);
        VEC_EACH(struct usage_table, table, &round->tables) {
            usage_table_roll_up(round->arena, table, clock_now_ms(), is_still_in_status, store);
            add_writes(round, table);
        }
    }
    send_next(store);
}

static void list_page(struct usage_store *store, const char *page)
{
    struct buf path = {0};
    buf_printf(&path, "%s&continue=", store->round.list_path);
    kube_escape(&path, str_or(page, ""));
    store->round.call = kube_send(store->controller->client, &(struct kube_request){.path = buf_text(&path)},
                                  on_listed, store);
    buf_fini(&path);
}

/* The tables that may have the account's rows already, and its open one. */
static const char *selector_for(struct arena *arena, const struct account *account)
{
    int64_t first_ms = NEVER_MS;
    MAP_EACH(struct backlog, backlog, &account->backlogs)
        VEC_EACH(struct usage_row, row, &backlog->rows)
            first_ms = MIN(first_ms, account->reads_all ? 0 : row->period.from_ms);
    return arena_printf(arena, LABEL_USAGE_OF "=%s," LABEL_LAST_DAY ">%" PRId64, account->namespace,
                        MAX(first_ms / DAY_MS - 1, 0));
}

static void on_due(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct usage_store *store = timer->data;
    int64_t now_ms = clock_now_ms();
    if (!controller_is_in_charge(store->controller)) {
        kube_timer_set(loop, timer, RETRY_MS);
        return;
    }
    struct account *first = NULL;
    MAP_EACH(struct account, account, &store->accounts)
        first = account->due_ms <= now_ms && (!first || account->due_ms < first->due_ms) ? account : first;
    if (!first && store->review_ms > now_ms) {
        wake(store);
        return;
    }
    struct arena *arena = arena_new();
    struct buf path = {0};
    buf_printf(&path, "%s?limit=%d&labelSelector=", api_path_of(arena, &api_cluster_usage, NULL, NULL),
               first ? TABLES_PER_PAGE : 1);
    kube_escape(&path, first ? selector_for(arena, first)
                             : arena_printf(arena, LABEL_REVIEW_DAY "<%" PRId64, now_ms / DAY_MS + 1));
    store->round = (struct round){arena, first, .list_path = buf_move_to(&path, arena)};
    list_page(store, first ? NULL : store->review_page);
}

struct usage_store *usage_store_new(struct controller *controller)
{
    struct usage_store *store = xcalloc(1, sizeof *store);
    store->controller = controller;
    kube_timer_init(&store->timer, on_due, store);
    wake(store);
    return store;
}

void usage_store_free(struct usage_store *store)
{
    if (!store)
        return;
    MAP_EACH(struct account, account, &store->accounts) {
        MAP_EACH(struct backlog, backlog, &account->backlogs)
            drop_backlog(account, backlog);
        drop_account_if_empty(store, account);
    }
    ev_timer_stop(store->controller->loop, &store->timer);
    kube_cancel(store->round.call);
    arena_free(store->round.arena);
    free(store->review_page);
    free(store);
}
