#include <stdlib.h>
#include <unistd.h>

#include "api/decode.h"
#include "api/read.h"
#include "api/request.h"
#include "cluster/leader.h"
#include "commands/commands.h"
#include "core/types/keys.h"
#include "core/types/managed_labels.h"
#include "core/types/record.h"
#include "core/types/source.h"
#include "util/clock.h"
#include "util/map.h"
#include "views/last_usage.h"

enum { MOST_VAIN_PASSES = 5, LONGEST_WAIT_FOR_PODS_S = 120 };

/* One pass over one kind. */
struct sweep {
    struct cli *cli;
    enum kind kind;
    bool deletes, hands_back;
    struct map *ours; /* the UIDs of what is deleted with a job, and the names of the Slices that stay */
    struct vec requests;
    text_list names; /* of their targets */
};

static void add(struct sweep *sweep, const cJSON *json, const char *method, cJSON *body)
{
    struct cli *cli = sweep->cli;
    const char *namespace = json_text_at(json, "metadata.namespace"),
               *name = json_text_at(json, "metadata.name");
    struct kube_request request =
        cluster_request(cli, method, api_path(cli->arena, sweep->kind, namespace, name), body);
    vec_push_in(cli->arena, &sweep->requests, arena_copy(cli->arena, &request, 1, sizeof request));
    words_add(cli->arena, &sweep->names, arena_strdup(cli->arena, name));
}

/* The part of a merge patch that removes our keys from a map, or NULL if it has none. */
static cJSON *without_our_keys(const cJSON *map)
{
    cJSON *patch = NULL;
    const cJSON *member;
    cJSON_ArrayForEach(member, map) {
        if (!str_starts(member->string, OUR_PREFIX))
            continue;
        patch = patch ? patch : json_object();
        json_set(patch, member->string, json_null());
    }
    return patch;
}

/* The list without the items whose text at `path` is ours, or NULL if none is. */
static cJSON *without_our_items(const cJSON *list, const char *path)
{
    cJSON *rest = json_array();
    const cJSON *item;
    cJSON_ArrayForEach(item, list)
        if (!str_starts(json_text_at(item, path), OUR_PREFIX))
            json_push(rest, json_copy(item));
    if (cJSON_GetArraySize(rest) < cJSON_GetArraySize(list))
        return rest;
    cJSON_Delete(rest);
    return NULL;
}

static void strip(struct sweep *sweep, const cJSON *json)
{
    const cJSON *metadata = json_get(json, "metadata");
    cJSON *patch = JSON_OBJECT(
        {"labels", without_our_keys(json_get(metadata, "labels"))},
        {"annotations", without_our_keys(json_get(metadata, "annotations"))},
        {"finalizers", without_our_items(json_get(metadata, "finalizers"), "")},
        {"ownerReferences", without_our_items(json_get(metadata, "ownerReferences"), "apiVersion")});
    if (!patch->child) {
        cJSON_Delete(patch);
        return;
    }
    json_set(patch, "resourceVersion", json_copy(json_get(metadata, "resourceVersion")));
    add(sweep, json, "PATCH", JSON_OBJECT({"metadata", patch}));
}

/* JobSet's label and taint, and the autoscaler's annotation, go only if it was we who set them. */
static bool remove_labels(struct sweep *sweep, const cJSON *json)
{
    struct object *object = api_decode(KIND_NODE, json);
    const struct node *node = (const struct node *)object;
    bool marked = node && (node->managed.claim || node->managed.guard);
    if (marked) {
        struct write write = {.type = WRITE_NODE_LABELS,
                              .kind = KIND_NODE,
                              .name = object->name,
                              .version = object->version,
                              .node = node,
                              .managed = managed_labels_without_ours(node)};
        const char *patch = api_render(sweep->cli->arena, &(struct api_settings){0}, &write, 0).body;
        add(sweep, json, "PATCH", cJSON_CreateRaw(patch));
    }
    object_free(object);
    return marked;
}

/* What has only copied our labels loses them, and no more. */
static bool belongs_to_a_job(struct sweep *sweep, const cJSON *json)
{
    struct ownership ownership = read_ownership(&(struct json_reader){.arena = sweep->cli->arena}, json);
    bool belongs =
        str_eq(ownership.owner_kind, api_kinds[KIND_JOB].name) || map_get(sweep->ours, ownership.owner_uid);
    if (belongs)
        map_put(sweep->ours, str_or(json_text_at(json, "metadata.uid"), ""), sweep->cli);
    return belongs;
}

/* Resumes what we have suspended, and lifts our gate. */
static void hand_back(struct sweep *sweep, const cJSON *json)
{
    struct object *object = api_decode(sweep->kind, json);
    if (object && object_source(object)) {
        struct write write = {.type = WRITE_HAND_BACK,
                              .kind = sweep->kind,
                              .namespace = object->namespace,
                              .name = object->name,
                              .version = object->version,
                              .source = &(struct source_write){.object = object}};
        struct arena *arena = sweep->cli->arena;
        struct api_request request = api_render(arena, &(struct api_settings){0}, &write, 0);
        add(sweep, json, "PATCH", cJSON_CreateRaw(request.body));
        ((struct kube_request *)sweep->requests.at[sweep->requests.len - 1])->path = request.path;
    }
    object_free(object);
}

static bool is_doomed(struct sweep *sweep, const cJSON *json)
{
    bool is_unwanted = sweep->kind == KIND_GKE_SLICE
                           ? !map_get(sweep->ours, json_text_at(json, "metadata.name"))
                           : belongs_to_a_job(sweep, json);
    return is_unwanted && !json_at(json, "metadata.deletionTimestamp");
}

static void take(void *user, const cJSON *json)
{
    struct sweep *sweep = user;
    if (sweep->hands_back)
        hand_back(sweep, json);
    else if (sweep->deletes && is_doomed(sweep, json))
        add(sweep, json, "DELETE",
            JSON_OBJECT({"propagationPolicy", json_string("Background")},
                        {"preconditions", JSON_OBJECT({"uid", json_copy(json_at(json, "metadata.uid"))})}));
    else if (sweep->kind != KIND_NODE || !remove_labels(sweep, json))
        strip(sweep, json);
}

/* Children come before their owners, whose deletion the finalizer holds back, and pods before their hosts. */
static const struct chore {
    enum kind kind;
    const char *label;
    enum { DELETE_NEVER, DELETE_UNLESS_ORPHANED, DELETE_UNLESS_IN_USE, DELETE_ALWAYS, HAND_BACK } deletion;
} chores[] = {
    {KIND_NAMESPACE, NULL, DELETE_NEVER}, /* or the admission policies would go on holding new work */
    {KIND_JOBSET, LABEL_MANAGED, HAND_BACK},
    {KIND_BATCH_JOB, LABEL_MANAGED, HAND_BACK},
    {KIND_RAY_JOB, LABEL_MANAGED, HAND_BACK},
    {KIND_POD, "!" LABEL_JOB_UID, HAND_BACK},
    {KIND_JOBSET, NULL, DELETE_UNLESS_ORPHANED},
    {KIND_BATCH_JOB, LABEL_JOB_UID, DELETE_UNLESS_ORPHANED},
    {KIND_POD, LABEL_JOB_UID ",!" LABEL_REQUEST, DELETE_UNLESS_ORPHANED},
    {KIND_POD, LABEL_REQUEST, DELETE_ALWAYS}, /* placeholders would keep their hosts for nobody */
    {KIND_REQUEST, LABEL_REQUEST, DELETE_ALWAYS},
    {KIND_POD_TEMPLATE, LABEL_REQUEST, DELETE_ALWAYS},
    {KIND_LEADER_WORKER_SET, LABEL_MANAGED, DELETE_NEVER},
    {KIND_RAY_CLUSTER, LABEL_MANAGED, DELETE_NEVER},
    {KIND_GKE_SLICE, LABEL_CLAIM, DELETE_UNLESS_IN_USE},
    {KIND_JOB, NULL, DELETE_NEVER},
    {KIND_NODE, NULL, DELETE_NEVER},
};
enum { OUR_JOBSETS = 5 }; /* among the chores */

/* Finds what is left to do. A resource that has been removed needs nothing. */
static int survey(struct cli *cli, struct map *ours, const struct chore *chore, struct sweep *sweep)
{
    *sweep = (struct sweep){
        .cli = cli,
        .kind = chore->kind,
        .ours = ours,
        .hands_back = chore->deletion == HAND_BACK,
        .deletes = chore->deletion == DELETE_ALWAYS || chore->deletion == DELETE_UNLESS_IN_USE ||
                   (chore->deletion == DELETE_UNLESS_ORPHANED && !args_on(&cli->args, "orphan"))};
    struct query query = {.kind = chore->kind,
                          .labels = chore->label,
                          .fields =
                              sweep->hands_back && chore->kind == KIND_POD ? "status.phase=Pending" : NULL,
                          .metadata_only = chore->kind != KIND_NODE && !sweep->hands_back};
    struct reply reply = cluster_list(cli, query, take, sweep);
    return reply_is_ok(reply) || reply.code == 404 ? EXIT_OK : cluster_fail(cli, query, reply);
}

/* Goes on until a list shows nothing left, which also sees to writes that met a conflict. */
static int carry_out(struct cli *cli, struct map *ours, const struct chore *chore)
{
    const char *resource = api_kinds[chore->kind].resource;
    size_t fewest = SIZE_MAX;
    for (int vain_passes = 0; vain_passes < MOST_VAIN_PASSES;) {
        struct sweep sweep;
        if (survey(cli, ours, chore, &sweep))
            return EXIT_FAILED;
        if (!sweep.requests.len)
            return EXIT_OK;
        vain_passes += sweep.requests.len >= fewest;
        fewest = MIN(fewest, sweep.requests.len);
        const struct reply *replies = cluster_send_all(cli, &sweep.requests);
        for (size_t i = 0; i < sweep.names.len; i++)
            if (!reply_is_ok(replies[i]) && replies[i].code != 404 && replies[i].code != 409)
                return cli_fail(cli, "%s/%s: %s; mend that and run uninstall again", resource,
                                sweep.names.at[i], replies[i].message);
    }
    return cli_fail(cli, "%s keep changing; is a controller running with --leader-elect=false?", resource);
}

static int refuse_if_led(struct cli *cli)
{
    struct vec leaders = {0};
    struct reply reply = leaders_find(cli, &leaders);
    const struct leader *leader = vec_get(&leaders, 0);
    if (reply.code == 403)
        return cli_fail(
            cli, "uninstall is for the cluster's administrator: you may not list leases in all namespaces");
    if (!reply_is_ok(reply))
        return cli_fail(cli, "cannot tell whether a controller runs: %s", reply.message);
    if (leader)
        return cli_fail(
            cli,
            "controller %s holds the Lease in namespace %s, and would put everything back; remove its "
            "Deployment first, but leave the CRDs until afterwards",
            leader_host(cli, leader), leader->namespace);
    return EXIT_OK;
}

static bool confirm(struct cli *cli, const struct sweep *jobsets)
{
    return !jobsets->deletes || !jobsets->names.len ||
           cli_confirm(cli,
                       textf(cli, "This stops and deletes %s (%s); --orphan would leave them running. Go on?",
                             words_count(cli->arena, (int64_t)jobsets->names.len, "JobSet"),
                             words_list(cli->arena, jobsets->names, 3)));
}

static int64_t count_deletions(const struct sweep *sweep)
{
    int64_t count = 0;
    VEC_EACH(struct kube_request, request, &sweep->requests)
        count += str_eq(request->method, "DELETE");
    return count;
}

static void tell(struct cli *cli, const struct sweep *sweep, bool dry)
{
    struct page page = page_for(cli->arena, stdout);
    const char *kind = api_kinds[sweep->kind].name, *remark = dry ? " (dry run)" : "";
    const char *deed = sweep->hands_back                               ? "handed back"
                       : sweep->kind == KIND_JOBSET && !sweep->deletes ? "orphaned"
                                                                       : "cleaned";
    int64_t deleted = count_deletions(sweep), others = (int64_t)sweep->names.len - deleted;
    if (deleted)
        page_line(&page, "%s deleted%s", words_count(cli->arena, deleted, kind), remark);
    if (others)
        page_line(&page, "%s %s%s", words_count(cli->arena, others, kind), deed, remark);
    page_print(&page, stdout);
}

static void note_stopping_pod(void *user, const cJSON *json)
{
    struct sweep *sweep = user;
    if (map_get(sweep->ours, json_text_at(json, "metadata.uid")))
        words_add(sweep->cli->arena, &sweep->names, "");
}

/* A worker needs its Slice to save a checkpoint. */
static void await_pods(struct cli *cli, struct map *ours)
{
    for (int waited_s = 0; waited_s < LONGEST_WAIT_FOR_PODS_S; waited_s++) {
        struct sweep stopping = {cli, .ours = ours};
        cluster_list(cli, (struct query){.kind = KIND_POD, .metadata_only = true}, note_stopping_pod,
                     &stopping);
        if (!stopping.names.len)
            return;
        sleep(1);
    }
}

/* One without our finalizer was seen to by an earlier run. */
static void tell_of_job(void *user, const cJSON *json)
{
    struct cli *cli = user;
    struct object *object = api_decode(KIND_JOB, json);
    const struct tpu_job *job = (const struct tpu_job *)object;
    if (job && job->has_finalizer && job->status->stage != STAGE_IDLE) {
        bool dry = args_on(&cli->args, "dry-run");
        const char *deed = job->workload                   ? "handed back"
                           : args_on(&cli->args, "orphan") ? "orphaned"
                                                           : "stopped";
        printf("job %s %s%s\n", object->key, deed, dry ? " (dry run)" : "");
        char *record = json_finish(
            last_usage_record(job, textf(cli, "%s by kubectl tpu uninstall", deed), clock_now_ms()));
        if (!dry)
            puts(record);
        free(record);
    }
    object_free(object);
}

/* Before anything is deleted, so that no failure can lose a record. */
static int tell_of_jobs(struct cli *cli)
{
    struct query query = {.kind = KIND_JOB};
    struct reply reply = cluster_list(cli, query, tell_of_job, cli);
    fflush(stdout);
    return reply_is_ok(reply) || reply.code == 404 ? EXIT_OK : cluster_fail(cli, query, reply);
}

static void note_slices_in_use(void *user, const cJSON *json)
{
    struct sweep *sweep = user;
    struct object *object = api_decode(KIND_JOB, json);
    const struct tpu_job *job = (const struct tpu_job *)object;
    if (job && record_is_live(job->status) && (job->workload || args_on(&sweep->cli->args, "orphan")))
        LIST_EACH(struct holding, holding, job->status->slices)
            if (holding->gke_slice)
                map_put(sweep->ours, holding->gke_slice, sweep->cli);
    object_free(object);
}

/* Gangs and orphans run on, and need their Slices. */
static int find_slices_in_use(struct cli *cli, struct map *ours)
{
    struct query query = {.kind = KIND_JOB};
    struct reply reply = cluster_list(cli, query, note_slices_in_use, &(struct sweep){cli, .ours = ours});
    return reply_is_ok(reply) || reply.code == 404 ? EXIT_OK : cluster_fail(cli, query, reply);
}

static int uninstall(struct cli *cli, struct map *ours)
{
    bool dry = args_on(&cli->args, "dry-run");
    struct sweep sweeps[ARRAY_LEN(chores)];
    if ((!dry && refuse_if_led(cli)) || find_slices_in_use(cli, ours))
        return EXIT_FAILED;
    size_t slices_in_use = map_len(ours);
    for (size_t i = 0; i < ARRAY_LEN(chores); i++)
        if (survey(cli, ours, &chores[i], &sweeps[i]))
            return EXIT_FAILED;
    if (!dry && !confirm(cli, &sweeps[OUR_JOBSETS]))
        return cli_fail(cli, "nothing was changed");
    if (tell_of_jobs(cli))
        return EXIT_FAILED;
    for (size_t i = 0; i < ARRAY_LEN(chores); i++) {
        if (!dry && chores[i].kind == KIND_GKE_SLICE && count_deletions(&sweeps[i]))
            await_pods(cli, ours);
        if (!dry && carry_out(cli, ours, &chores[i]))
            return EXIT_FAILED;
        tell(cli, &sweeps[i], dry);
    }
    if (slices_in_use)
        cli_note(cli,
                 "Work goes on in %s. Once it has ended, delete those named slicegate-... with "
                 "'kubectl delete slices.accelerator.gke.io'.",
                 words_count(cli->arena, (int64_t)slices_in_use, "Slice"));
    cli_note(cli, dry ? "Nothing was changed."
                      : "No label, taint or finalizer of Slicegate's is left. Deleting its CRDs now removes "
                        "the jobs and queues.");
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    struct map ours = {0};
    int status = uninstall(cli, &ours);
    map_fini(&ours);
    return status;
}

const struct command uninstall_command = {
    .name = "uninstall",
    .summary = "Remove Slicegate's labels, taints and finalizers",
    .details = "It hands users' own workloads back, resumed and ungated. It deletes the JobSets "
               "of TpuSliceJobs, and asks first on a terminal. It names each job that it "
               "stops, and prints its last usage record. Run it after removing the controller and before "
               "deleting the CRDs. Running it again does no harm.",
    .examples = EXAMPLES("# See what there is", "kubectl tpu uninstall --dry-run",
                         "# Let running jobs finish as plain JobSets", "kubectl tpu uninstall --orphan"),
    .flags = FLAGS({"orphan", 0, NULL, "Leave JobSets running; nothing restarts them"},
                   {"dry-run", 0, NULL, "Only count what would change"}, {"yes", 'y', NULL, "Do not ask"}),
    .run = run,
};
