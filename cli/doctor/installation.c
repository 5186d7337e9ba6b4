#include "cluster/leader.h"
#include "doctor/checks.h"

void finding_add(struct examination *exam, enum level level, const char *topic, const char *message,
                 const char *remedy)
{
    struct finding finding = {level, topic, message, remedy};
    vec_push_in(exam->cli->arena, &exam->findings, arena_copy(exam->cli->arena, &finding, 1, sizeof finding));
}

/* Anyone may ask for the version, but only a known user for the list of APIs. */
static bool check_cluster(struct examination *exam)
{
    struct cli *cli = exam->cli;
    struct reply reply = cluster_get(cli, "/api");
    if (!reply_is_ok(reply)) {
        finding_add(exam, LEVEL_PROBLEM, "cluster", reply.message,
                    "Check --kubeconfig and --context, and that 'kubectl get --raw /api' works.");
        return false;
    }
    const char *version = json_text_at(cluster_get(cli, "/version").body, "gitVersion");
    finding_add(exam, LEVEL_OK, "cluster", textf(cli, "Kubernetes %s answers", str_or(version, "")), NULL);
    return true;
}

bool discovery_lists(const cJSON *discovery, const char *resource)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(discovery, "resources"))
        if (str_eq(json_text_at(item, "name"), resource))
            return true;
    return false;
}

static bool check_resources(struct examination *exam)
{
    struct cli *cli = exam->cli;
    const cJSON *discovery = cluster_get(cli, "/apis/" OUR_API).body;
    text_list missing = {0};
    for (const struct api_kind *api = api_kinds; api < api_kinds + KIND_COUNT; api++)
        if (str_eq(api->api_version, OUR_API) && !discovery_lists(discovery, api->resource))
            words_add(cli->arena, &missing, api->resource);
    const struct api_kind *const others[] = {&api_cluster_usage, &api_usage, &api_quota, &api_job_log};
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        if (!discovery_lists(discovery, others[i]->resource))
            words_add(cli->arena, &missing, others[i]->resource);
    if (missing.len)
        finding_add(
            exam, LEVEL_PROBLEM, "resources",
            textf(cli, "the cluster has no %s", words_list(cli->arena, missing, missing.len)),
            "Install Slicegate's chart, or run 'kubectl apply --server-side -f crds/' in its source.");
    else
        finding_add(exam, LEVEL_OK, "resources", OUR_API " is installed", NULL);
    return !missing.len;
}

static void check_controller(struct examination *exam)
{
    struct cli *cli = exam->cli;
    struct vec leaders = {0};
    struct reply reply = leaders_find(cli, &leaders);
    if (!reply_is_ok(reply)) {
        finding_add(exam, LEVEL_SKIPPED, "controller",
                    reply.code == 403 ? "you may not list leases in all namespaces" : reply.message, NULL);
        return;
    }
    if (!leaders.len)
        finding_add(exam, LEVEL_PROBLEM, "controller", "no controller holds the Lease \"slicegate\"",
                    "Start it, or read its log, which names any missing permission. One that runs with "
                    "--leader-elect=false takes no Lease; ignore this then.");
    VEC_EACH(struct leader, leader, &leaders)
        finding_add(exam, leader_index ? LEVEL_PROBLEM : LEVEL_OK, "controller",
                    textf(cli, "%s %sleads in namespace %s", leader_host(cli, leader),
                          leader_index ? "also " : "", leader->namespace),
                    leader_index ? "Remove one installation: two would both run every job." : NULL);
}

bool check_installation(struct examination *exam)
{
    if (!check_cluster(exam))
        return false;
    bool installed = check_resources(exam);
    check_jobset(exam);
    check_controller(exam);
    return installed;
}
