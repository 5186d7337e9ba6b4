#include "usage/history.h"

#include <inttypes.h>

#include "api/decode.h"
#include "api/usage_table.h"
#include "cluster/store.h"
#include "util/timefmt.h"

struct live_row {
    const char *namespace;
    struct usage_row *row;
};

struct reading {
    struct history_reader *reader;
    struct vec live; /* of struct live_row */
    struct usage_ends ends;
    bool has_tables;
};

static void take_row(struct history_reader *reader, const char *namespace, struct usage_row *row)
{
    if (period_clip(&row->period, reader->from_ms, reader->until_ms))
        reader->take(reader->user, namespace, row);
}

static void add_live(struct reading *reading, const char *namespace, const struct vec *rows)
{
    struct arena *arena = reading->reader->cli->arena;
    VEC_EACH(struct usage_row, row, rows) {
        struct live_row live = {arena_strdup(arena, namespace), usage_row_clone(arena, row)};
        vec_push_in(arena, &reading->live, arena_copy(arena, &live, 1, sizeof live));
    }
}

static void take_job(void *user, const cJSON *json)
{
    struct reading *reading = user;
    struct object *job = api_decode(KIND_JOB, json);
    if (!job)
        return;
    struct vec rows = usage_rows_of_job(job->arena, (const struct tpu_job *)job, reading->reader->now_ms);
    add_live(reading, job->namespace, &rows);
    object_free(job);
}

static void take_table(void *user, const cJSON *json)
{
    struct reading *reading = user;
    struct cli *cli = reading->reader->cli;
    struct arena *arena = arena_new();
    struct usage_table table;
    const char *problem = usage_table_read(arena, json, &table);
    reading->has_tables = true;
    if (problem)
        words_add(cli->arena, &reading->reader->notes,
                  textf(cli, "Part of the history is left out: %s cannot be read, since %s.",
                        str_or(json_text_at(json, "metadata.name"), ""), problem));
    VEC_EACH(struct usage_row, row, &table.rows) {
        if (reading->live.len)
            usage_ends_note(&reading->ends, cli->arena, row);
        take_row(reading->reader, table.namespace, row);
    }
    arena_free(arena);
}

/* What is live was read first, so a period that has moved from a status to the history since is seen twice,
 * and never missed. Returns NULL, or why the history could not be read. */
static const char *finish(struct reading *reading, const char *whose, const char *namespace)
{
    struct history_reader *reader = reading->reader;
    struct cli *cli = reader->cli;
    struct query query = {
        .api = &api_cluster_usage,
        .labels = textf(cli, LABEL_USAGE_OF "%s," LABEL_FIRST_DAY "<%" PRId64 "," LABEL_LAST_DAY ">%" PRId64,
                        whose, MIN(reader->until_ms, reader->now_ms + DAY_MS) / DAY_MS + 1,
                        MAX(reader->from_ms / DAY_MS - 1, 0))};
    struct reply reply = cluster_list(cli, query, take_table, reading);
    if (reply.code == 403 && !reading->has_tables && !str_eq(whose, "=")) {
        query.api = &api_usage;
        query.namespace = namespace;
        reply = cluster_list(cli, query, take_table, reading);
    }
    VEC_EACH(struct live_row, live, &reading->live)
        if (usage_ends_trim(&reading->ends, cli->arena, live->row))
            take_row(reader, live->namespace, live->row);
    map_fini(&reading->ends.by_job);
    if (reply_is_ok(reply))
        return NULL;
    const char *problem = cluster_explain(cli, query, reply);
    if (str_eq(whose, "=") || reading->has_tables || (reply.code != 403 && reply.code != 404))
        return problem;
    words_add(cli->arena, &reader->notes, textf(cli, "The history is left out: %s.", problem));
    return NULL;
}

static const char *read_scope(struct history_reader *reader, const char *namespace, bool *is_forbidden)
{
    struct cli *cli = reader->cli;
    struct reading reading = {.reader = reader};
    struct query jobs = {.kind = KIND_JOB, .namespace = namespace};
    struct reply reply = cluster_list(cli, jobs, take_job, &reading);
    *is_forbidden = reply.code == 403;
    if (!reply_is_ok(reply))
        return cluster_explain(cli, jobs, reply);
    return finish(&reading, namespace ? textf(cli, "=%s", namespace) : "!=", namespace);
}

const char *history_read_jobs(struct history_reader *reader, const char *namespace)
{
    struct cli *cli = reader->cli;
    bool is_forbidden = false;
    const char *problem = read_scope(reader, namespace, &is_forbidden);
    if (namespace || !is_forbidden)
        return problem;
    text_list candidates = cluster_names(cli, (struct query){.kind = KIND_NAMESPACE}), read = {0};
    if (!candidates.len)
        words_add(cli->arena, &candidates, cluster_namespace(cli));
    LIST_EACH(const char *, name, candidates) {
        const char *failure = read_scope(reader, *name, &is_forbidden);
        if (failure && !is_forbidden)
            return failure;
        if (!failure)
            words_add(cli->arena, &read, *name);
    }
    if (!read.len)
        return problem;
    words_add(
        cli->arena, &reader->notes,
        textf(cli, "You may not read all namespaces. This covers %s.", words_list(cli->arena, read, 10)));
    return NULL;
}

const char *history_read_fleet(struct history_reader *reader)
{
    struct cli *cli = reader->cli;
    struct reading reading = {.reader = reader};
    struct store store = {0};
    store_load(cli, &store, (struct query){.kind = KIND_SLICE}, false);
    struct vec slices = store_objects(cli->arena, &store, KIND_SLICE),
               rates = usage_rates_of_fleet(cli->arena, &slices),
               rows = usage_rows_for_gap(cli->arena, &rates, reader->now_ms);
    add_live(&reading, "", &rows);
    store_fini(&store);
    return finish(&reading, "=", NULL);
}
