/* LeaderWorkerSets, RayClusters and RayJobs, and the pods of their groups. */
#include "api/gang_reader.h"
#include "core/types/keys.h"
#include "util/str.h"

static const struct gang_words of_sets = {"LeaderWorkerSet", "",
                                          "make size, or subGroupPolicy.subGroupSize,"};
static const struct gang_words of_ray = {"RayJob", "worker group", "set numOfHosts to"};

static int64_t number_in(const char *text)
{
    int64_t number;
    return str_to_int(text, &number) == 0 && number >= 0 && number <= INT32_MAX ? number : UNSET;
}

const struct pod_group *read_pod_group(struct arena *arena, const cJSON *json,
                                       const struct ownership *ownership)
{
    struct pod_group group = {.index = UNSET};
    if (str_eq(ownership->owner_kind, "StatefulSet") && find_label(json, LABEL_LWS_NAME)) {
        int64_t worker = number_in(find_label(json, LWS_PREFIX "worker-index"));
        bool has_leader = !worker || find_annotation(json, LWS_PREFIX "leader-requests-tpus");
        group =
            (struct pod_group){KIND_LEADER_WORKER_SET, arena_strdup(arena, find_label(json, LABEL_LWS_NAME)),
                               .index = number_in(find_label(json, LWS_PREFIX "group-index")),
                               .position = worker - !has_leader, .has_leader = has_leader};
    } else if (str_eq(ownership->owner_kind, "RayCluster") && find_label(json, "ray.io/group")) {
        group = (struct pod_group){
            KIND_RAY_CLUSTER, ownership->owner_name, arena_strdup(arena, find_label(json, "ray.io/group")),
            .index = number_in(find_label(json, "ray.io/worker-group-replica-index")),
            .position = number_in(str_or(find_label(json, "ray.io/replica-host-index"), "0"))};
    }
    return group.index >= 0 && group.position >= 0 ? arena_copy(arena, &group, 1, sizeof group) : NULL;
}

/* A pod of Ray does not say how large its replica is, so read_ray_cluster() checks that. */
void read_grouped_pod(struct gang *gang, const cJSON *json, const struct pod_group *group)
{
    int64_t hosts = MAX(read_slice_request(gang->scratch, json).hosts, 1);
    struct role role = {.jobs = 1, .pods = hosts};
    if (group->owner_kind == KIND_LEADER_WORKER_SET) {
        int64_t pods = number_in(find_annotation(json, LWS_PREFIX "size")) - !group->has_leader;
        bool is_divided =
            number_in(find_annotation(json, LWS_PREFIX "subgroup-size")) == hosts && pods % hosts == 0;
        role = is_divided ? (struct role){.jobs = pods / hosts, .pods = hosts}
                          : (struct role){.jobs = 1, .pods = pods};
    }
    gang->words = &of_sets;
    gang->tries = UNCOUNTED;
    gang_add_slices(gang, &role, json);
    if (gang->slices > 1 && str_eq(find_annotation(json, LWS_PREFIX "exclusive-topology"), LABEL_POOL))
        gang_object_to(
            gang, NULL,
            "its exclusive-topology keeps a group in one node pool, but a group takes several slices; "
            "use subgroup-exclusive-topology, or neither");
}

void read_leader_worker_set(struct gang *gang, const cJSON *json)
{
    const cJSON *templates = json_at(json, "spec.leaderWorkerTemplate");
    const cJSON *leader = json_get(templates, "leaderTemplate"),
                *worker = json_get(templates, "workerTemplate");
    *(struct role *)LIST_GROW(gang->arena, gang->source->roles) =
        (struct role){.jobs = gang_count_at(json, "spec.replicas", 1), .has_chips = true};
    if (!template_wants_chips(leader) || gang_count_at(templates, "size", 1) == 1)
        return;
    struct slice_request ours = read_slice_request(gang->scratch, leader),
                         theirs = read_slice_request(gang->scratch, worker);
    if (!template_wants_chips(worker) || !str_eq(ours.accelerator, theirs.accelerator) ||
        !str_eq(ours.topology, theirs.topology) || ours.hosts != theirs.hosts)
        gang_object_to(
            gang, NULL,
            "its leaderTemplate requests TPUs, so its workerTemplate must ask for the same shape and chips");
}

static int64_t desired_replicas(const cJSON *worker_group)
{
    int64_t least = gang_count_at(worker_group, "minReplicas", 0),
            most = gang_count_at(worker_group, "maxReplicas", INT32_MAX);
    return cJSON_IsTrue(json_get(worker_group, "suspend"))
               ? 0
               : MIN(MAX(gang_count_at(worker_group, "replicas", 0), least), most);
}

static struct role *add_worker_group(struct gang *gang, const cJSON *worker_group, int64_t replicas)
{
    struct role *role = LIST_GROW(gang->arena, gang->source->roles);
    *role =
        (struct role){.name = arena_strdup(gang->arena, str_or(json_text_at(worker_group, "groupName"), "")),
                      .jobs = replicas,
                      .pods = MAX(gang_count_at(worker_group, "numOfHosts", 1), 1),
                      .has_chips = true};
    return role;
}

/* Each replica is one slice. */
static void add_replicas(struct gang *gang, struct role *role, const cJSON *worker_group)
{
    gang_add_slices(gang, role, json_get(worker_group, "template"));
    if (gang->slice.hosts == 1 && role->pods > 1)
        gang_object_to(gang, role->name, "its pods ask for a slice of one host; set numOfHosts to 1");
}

void read_ray_cluster(struct gang *gang, const cJSON *json)
{
    bool is_suspended = cJSON_IsTrue(json_at(json, "spec.suspend"));
    const cJSON *worker_group;
    gang->words = &of_ray;
    cJSON_ArrayForEach(worker_group, json_at(json, "spec.workerGroupSpecs")) {
        if (!template_wants_chips(json_get(worker_group, "template")))
            continue;
        gang->template = NULL; /* each may have a shape of its own */
        add_replicas(gang,
                     add_worker_group(gang, worker_group, is_suspended ? 0 : desired_replicas(worker_group)),
                     worker_group);
    }
}

void read_ray_job(struct gang *gang, const cJSON *json)
{
    const cJSON *cluster = json_at(json, "spec.rayClusterSpec"), *worker_group;
    bool autoscales = cJSON_IsTrue(json_get(cluster, "enableInTreeAutoscaling"));
    gang->words = &of_ray;
    gang->tries = UNCOUNTED;
    cJSON_ArrayForEach(worker_group, json_get(cluster, "workerGroupSpecs")) {
        int64_t desired = desired_replicas(worker_group);
        int64_t least = autoscales ? MIN(gang_count_at(worker_group, "minReplicas", 0), desired) : desired;
        if (least && template_wants_chips(json_get(worker_group, "template")))
            add_replicas(gang, add_worker_group(gang, worker_group, least), worker_group);
    }

    struct source *source = gang->source;
    const char *state = json_text_at(json, "status.jobDeploymentStatus");
    source->has_ended =
        str_eq(state, "Complete") || str_eq(state, "Failed") || str_eq(state, "ValidationFailed");
    source->has_succeeded =
        str_eq(state, "Complete") && !str_eq(json_text_at(json, "status.jobStatus"), "STOPPED");
    source->cannot_suspend = !cJSON_IsTrue(json_at(json, "spec.shutdownAfterJobFinishes"));
    source->cluster_name = arena_strdup(gang->arena, json_text_at(json, "status.rayClusterName"));
}
