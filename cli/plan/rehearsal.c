#include "plan/rehearsal.h"

#include <string.h>

#include "api/decode.h"
#include "api/read.h"
#include "cluster/leader.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "core/types/source.h"
#include "util/clock.h"
#include "util/timefmt.h"

enum { SPARE_STEPS = 1000, STEPS_PER_OBJECT = 10, AFTERMATH_MS = 3 * SECOND_MS };

/* A flag of the leader's pod, or NULL if that cannot be read. */
static const char *leader_flag(const cJSON *pod, const char *name)
{
    static const char *const lists[] = {"command", "args"};
    const cJSON *containers = json_at(pod, "spec.containers"), *container, *word;
    const char *value = NULL;
    cJSON_ArrayForEach(container, containers) {
        for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
            cJSON_ArrayForEach(word, json_get(container, lists[i])) {
                const char *text = cJSON_GetStringValue(word);
                const char *rest = str_starts(text, name) ? text + strlen(name) : "-";
                value = !*rest ? "true" : *rest == '=' ? rest + 1 : value;
            }
        }
    }
    return value;
}

static struct core_options options_for(struct cli *cli)
{
    struct vec leaders = {0};
    leaders_find(cli, &leaders);
    const struct leader *leader = vec_get(&leaders, 0);
    const cJSON *pod =
        leader ? cluster_get(cli, api_path(cli->arena, KIND_POD, leader->namespace, leader_host(cli, leader)))
                     .body
               : NULL;
    const char *fair = str_or(args_text(&cli->args, "fair-sharing"), leader_flag(pod, "--fair-sharing"));
    struct core_options options = {.host_grace_ms = 30 * SECOND_MS,
                                   .fence_timeout_ms = 2 * MINUTE_MS,
                                   .stuck_timeout_ms = MINUTE_MS,
                                   .maintenance_lead_ms = 10 * MINUTE_MS,
                                   .formation_timeout_ms = 3 * MINUTE_MS,
                                   .check_at_once = true,
                                   .fair_sharing = str_eq(fair, "true")};
    const char *lead = leader_flag(pod, "--maintenance-lead"), *grace = leader_flag(pod, "--host-grace");
    duration_parse(str_or(lead, ""), &options.maintenance_lead_ms);
    duration_parse(str_or(grace, ""), &options.host_grace_ms);
    duration_parse(str_or(leader_flag(pod, "--formation-timeout"), ""), &options.formation_timeout_ms);
    options.maintenance_lead_ms =
        args_duration_ms(&cli->args, "maintenance-lead", options.maintenance_lead_ms);
    return options;
}

struct loading {
    struct replica *replica;
    enum kind kind;
};

static void take(void *user, const cJSON *item)
{
    const struct loading *loading = user;
    replica_load(loading->replica, loading->kind, item);
}

static struct reply load(struct rehearsal *rehearsal, struct query query)
{
    return cluster_list(rehearsal->cli, query, take, &(struct loading){&rehearsal->replica, query.kind});
}

int rehearsal_open(struct cli *cli, struct rehearsal *rehearsal)
{
    *rehearsal = (struct rehearsal){.cli = cli};
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct api_kind *api = &api_kinds[kind];
        struct query query = {.kind = kind, .labels = api->selector, .metadata_only = api->metadata_only};
        /* The controller labels every node that it manages, which tells its --node-selector. */
        if (kind == KIND_NODE)
            query.labels = LABEL_ACCELERATOR "," LABEL_STATE;
        struct reply reply = load(rehearsal, query);
        if (reply_is_ok(reply) && kind == KIND_NODE && !map_len(&rehearsal->replica.objects[kind]))
            reply = load(rehearsal, (struct query){.kind = kind, .labels = api->selector});
        rehearsal->replica.absent[kind] = kind_is_optional(kind) && (reply.code == 403 || reply.code == 404);
        if (rehearsal->replica.absent[kind])
            continue;
        if (reply.code == 403)
            return cli_fail(cli, "plan reads the whole cluster, but %s", cluster_explain(cli, query, reply));
        if (!reply_is_ok(reply))
            return cluster_fail(cli, query, reply);
    }
    struct core_options options = options_for(cli);
    rehearsal->replica.core = core_new(&options);
    rehearsal->replica.now_ms = clock_now_ms();
    core_lead(rehearsal->replica.core);
    replica_start(&rehearsal->replica);
    return EXIT_OK;
}

void rehearsal_fini(struct rehearsal *rehearsal)
{
    core_free(rehearsal->replica.core);
    replica_fini(&rehearsal->replica);
    map_fini(&rehearsal->applied);
}

/* A write that borrows nothing from the core. */
struct answer {
    uint64_t id;
    struct api_request request; /* without a method for one that changes nothing that the core reads */
    const char *namespace, *name;
};

static struct answer answer_for(struct rehearsal *rehearsal, struct arena *arena, const struct write *write)
{
    static const struct api_settings settings = {
        .progress_url = "http://slicegate", .token_key = "rehearsal", .placeholder_image = "rehearsal"};
    struct answer answer = {.id = write->id};
    bool is_idle =
        write->type == WRITE_EVENT || write->type == WRITE_USAGE || write->type == WRITE_KEEP_POD ||
        write->type == WRITE_COUNT_PODS ||
        (write->type == WRITE_DRY_RUN && !map_get(&rehearsal->applied, write->launch->job->object.key));
    if (is_idle)
        return answer;
    answer.request = api_render(arena, &settings, write, rehearsal->replica.now_ms);
    answer.namespace = arena_strdup(arena, write->namespace);
    answer.name = arena_strdup(arena, write->name);
    return answer;
}

/* The real server judges the files' templates. That this user lacks a right says nothing of them. */
static struct outcome try_for_real(struct cli *cli, struct arena *arena, const struct api_request *request)
{
    struct reply reply = cluster_send(
        cli, (struct kube_request){.method = request->method, .path = request->path, .body = request->body});
    struct outcome outcome =
        api_outcome(arena, request,
                    &(struct api_reply){.code = reply.code, .message = reply.message, .body = reply.body});
    bool is_verdict =
        outcome.result == RESULT_INVALID ||
        (outcome.result == RESULT_REFUSED && !str_contains(reply.message, "is forbidden: User "));
    return is_verdict ? outcome : (struct outcome){.result = RESULT_APPLIED};
}

static struct outcome play(struct rehearsal *rehearsal, struct arena *arena, const struct answer *answer)
{
    if (!answer->request.method)
        return (struct outcome){.result = RESULT_APPLIED};
    if (answer->request.type == WRITE_DRY_RUN)
        return try_for_real(rehearsal->cli, arena, &answer->request);
    cJSON *body = NULL;
    int code = replica_serve(&rehearsal->replica, &answer->request, answer->namespace, answer->name, &body);
    struct outcome outcome =
        api_outcome(arena, &answer->request, &(struct api_reply){.code = code, .body = body});
    cJSON_Delete(body);
    return outcome;
}

/* Returns whether the last step wanted any. */
static bool play_writes(struct rehearsal *rehearsal)
{
    struct arena *arena = arena_new();
    struct vec answers = {0};
    for (struct write write; core_next_write(rehearsal->replica.core, &write);) {
        struct answer answer = answer_for(rehearsal, arena, &write);
        vec_push_in(arena, &answers, arena_copy(arena, &answer, 1, sizeof answer));
    }
    VEC_EACH(struct answer, answer, &answers) {
        struct outcome outcome = play(rehearsal, arena, answer);
        core_write_done(rehearsal->replica.core, answer->id, &outcome);
    }
    arena_free(arena);
    return answers.len > 0;
}

/* Time stands still while the core has anything to write. */
static int settle(struct rehearsal *rehearsal, int64_t for_ms)
{
    struct replica *replica = &rehearsal->replica;
    int64_t until_ms = replica->now_ms + for_ms;
    size_t most_steps = SPARE_STEPS;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        most_steps += STEPS_PER_OBJECT * map_len(&replica->objects[kind]);
    for (size_t steps = 0; steps < most_steps; steps++) {
        int64_t deadline_ms = core_step(replica->core, replica->now_ms);
        if (play_writes(rehearsal))
            continue;
        if (deadline_ms > until_ms)
            return EXIT_OK;
        replica->now_ms = MAX(deadline_ms, replica->now_ms + 1);
    }
    return cli_fail(rehearsal->cli, "the plan has not settled after %zu steps", most_steps);
}

int rehearsal_finish(struct rehearsal *rehearsal)
{
    return settle(rehearsal, AFTERMATH_MS);
}

/* As kubectl apply would leave it: the file's content, and what our commands and the controller have set. */
static cJSON *updated(const cJSON *live, const cJSON *document)
{
    static const char *const lasting[] = {"suspend", "restartRequest"};
    cJSON *object = json_copy(document), *metadata = json_copy(json_get(live, "metadata"));
    const cJSON *wanted = json_get(document, "metadata");
    cJSON *patch = JSON_OBJECT({"labels", json_copy(json_get(wanted, "labels"))},
                               {"annotations", json_copy(json_get(wanted, "annotations"))});
    json_merge(metadata, patch);
    cJSON_Delete(patch);
    json_set(object, "metadata", metadata);
    cJSON *spec = json_get(object, "spec");
    for (size_t i = 0; cJSON_IsObject(spec) && i < ARRAY_LEN(lasting); i++)
        if (!json_get(spec, lasting[i]))
            json_set(spec, lasting[i], json_copy(json_get(json_get(live, "spec"), lasting[i])));
    return object;
}

static struct reply dry_run(struct cli *cli, enum kind kind, const char *namespace, const cJSON *document)
{
    enum { MOST_TRIES = 5 };
    const char *name = str_or(json_text_at(document, "metadata.name"), NULL);
    const char *path = api_path(cli->arena, kind, namespace, name),
               *query = "?dryRun=All&fieldValidation=Strict";
    struct reply reply = {.code = 409};
    for (int tries = 0; tries < MOST_TRIES && reply.code == 409; tries++) {
        const cJSON *live = name ? cluster_get(cli, path).body : NULL;
        const char *target =
            textf(cli, "%s%s", live ? path : api_path(cli->arena, kind, namespace, NULL), query);
        reply = cluster_send(cli, cluster_request(cli, live ? "PUT" : "POST", target,
                                                  live ? updated(live, document) : json_copy(document)));
    }
    return reply;
}

bool rehearsal_takes(struct rehearsal *rehearsal, enum kind kind, const cJSON *document)
{
    if (!kind_has_sources(kind))
        return true;
    const char *name =
        str_or(json_text_at(document, "metadata.namespace"), cluster_namespace(rehearsal->cli));
    const cJSON *namespace =
        cli_keep(rehearsal->cli, replica_get(&rehearsal->replica, KIND_NAMESPACE, NULL, name));
    return str_eq(find_label(namespace, LABEL_MANAGED), "true");
}

/* The first pods of a Job whose pods are gangs of their own. */
static void add_pods(struct rehearsal *rehearsal, const struct object *job, const cJSON *json)
{
    enum { MOST_PODS = 1000 };
    struct cli *cli = rehearsal->cli;
    struct json_reader reader = {.arena = cli->arena};
    int64_t count = json_read_int(&reader, json, "spec.parallelism", 1);
    count = MIN(MIN(count, json_read_int(&reader, json, "spec.completions", count)), MOST_PODS);
    for (int64_t index = 0; index < count; index++) {
        const char *name = textf(cli, "%s-%lld", job->name, (long long)index);
        cJSON *pod = cli_keep(cli, json_copy(json_at(json, "spec.template"))),
              *metadata = json_edit_map(pod, "metadata");
        json_set(metadata, "name", json_string(name));
        json_set(metadata, "namespace", json_string(job->namespace));
        json_set(metadata, "ownerReferences", api_owned_by(job));
        json_set(json_edit_map(pod, "spec"), "schedulingGates",
                 JSON_ARRAY(JSON_OBJECT({"name", json_string(GATE)})));
        map_put(&rehearsal->applied,
                textf(cli, "%s/%s", job->namespace, names_gang(cli->arena, KIND_POD, name)), rehearsal);
        replica_put(&rehearsal->replica, KIND_POD, pod);
    }
}

/* The dry run has passed through the admission policies. What exists already is shown as it is. */
static int apply_source(struct rehearsal *rehearsal, enum kind kind, const char *namespace,
                        const cJSON *document)
{
    struct cli *cli = rehearsal->cli;
    const char *name = str_or(json_text_at(document, "metadata.name"), NULL);
    if (!name || !cli_keep(cli, replica_get(&rehearsal->replica, kind, namespace, name))) {
        struct reply reply = dry_run(cli, kind, namespace, document);
        if (!reply_is_ok(reply))
            return cli_fail(cli, "%s %s: %s", api_kinds[kind].name, str_or(name, "without a name"),
                            reply.message);
        name = str_or(json_text_at(reply.body, "metadata.name"), "");
        replica_put(&rehearsal->replica, kind, reply.body);
        struct object *object = api_decode(kind, reply.body);
        const struct source *source = object ? object_source(object) : NULL;
        if (!source)
            cli_note(cli, "%s %s requests no TPU, so it does not wait for Slicegate.", api_kinds[kind].name,
                     name);
        else if (kind == KIND_BATCH_JOB && !source->gang_name && !((const struct child *)object)->suspended)
            add_pods(rehearsal, object, reply.body);
        object_free(object);
    }
    map_put(&rehearsal->applied, textf(cli, "%s/%s", namespace, names_gang(cli->arena, kind, name)),
            rehearsal);
    return settle(rehearsal, 0);
}

int rehearsal_apply(struct rehearsal *rehearsal, enum kind kind, const cJSON *document)
{
    struct cli *cli = rehearsal->cli;
    const char *namespace = NULL;
    if (api_kinds[kind].namespaced)
        namespace = str_or(json_text_at(document, "metadata.namespace"), cluster_namespace(cli));
    if (kind_has_sources(kind))
        return apply_source(rehearsal, kind, namespace, document);
    struct reply reply = dry_run(cli, kind, namespace, document);
    if (!reply_is_ok(reply))
        return cli_fail(cli, "%s %s: %s", api_kinds[kind].name,
                        str_or(json_text_at(document, "metadata.name"), "without a name"), reply.message);

    /* The real status may have moved on since the replica was made, and the replica's has too. */
    const char *name = str_or(json_text_at(reply.body, "metadata.name"), "");
    cJSON *known = cli_keep(cli, replica_get(&rehearsal->replica, kind, namespace, name));
    cJSON *metadata = json_get(reply.body, "metadata");
    if (known && metadata) {
        json_set(reply.body, "status", json_copy(json_get(known, "status")));
        json_set(metadata, "uid", json_copy(json_at(known, "metadata.uid")));
        json_set(metadata, "finalizers", json_copy(json_at(known, "metadata.finalizers")));
    }
    if (kind == KIND_JOB)
        map_put(&rehearsal->applied, textf(cli, "%s/%s", str_or(namespace, ""), name), rehearsal);
    replica_put(&rehearsal->replica, kind, reply.body);
    return settle(rehearsal, 0);
}
