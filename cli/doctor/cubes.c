/* Whether the controller can form slices from the fleet's cubes. */
#include "cluster/leader.h"
#include "core/types/match.h"
#include "doctor/checks.h"

#define GRANT "Upgrade the chart or the manifest, whose ClusterRole has these rights."

/* NULL unless the leader is a pod that this user may read. */
static cJSON *controller_identity(struct cli *cli)
{
    struct vec leaders = {0};
    leaders_find(cli, &leaders);
    const struct leader *leader = vec_get(&leaders, 0);
    const cJSON *pod =
        leader ? cluster_get(cli, api_path(cli->arena, KIND_POD, leader->namespace, leader_host(cli, leader)))
                     .body
               : NULL;
    const char *account = json_text_at(pod, "spec.serviceAccountName");
    if (!leader || !account)
        return NULL;
    return cli_keep(
        cli,
        JSON_OBJECT(
            {"user", json_string(textf(cli, "system:serviceaccount:%s:%s", leader->namespace, account))},
            {"groups", JSON_ARRAY(json_string("system:authenticated"), json_string("system:serviceaccounts"),
                                  json_string(textf(cli, "system:serviceaccounts:%s", leader->namespace)))}));
}

/* Returns whether the server would tell. */
static bool find_missing_rights(struct cli *cli, text_list *missing)
{
    static const char *const verbs[] = {"get", "list", "watch", "create", "patch", "delete"};
    const cJSON *identity = controller_identity(cli);
    for (size_t i = 0; identity && i < ARRAY_LEN(verbs); i++) {
        cJSON *spec = json_copy(identity);
        json_set(spec, "resourceAttributes",
                 JSON_OBJECT({"group", json_string("accelerator.gke.io")},
                             {"resource", json_string(api_kinds[KIND_GKE_SLICE].resource)},
                             {"verb", json_string(verbs[i])}));
        struct reply reply = cluster_send(
            cli, cluster_request(cli, "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                 JSON_OBJECT({"spec", spec})));
        if (!reply_is_ok(reply))
            return false;
        if (!cJSON_IsTrue(json_at(reply.body, "status.allowed")))
            words_add(cli->arena, missing, verbs[i]);
    }
    return identity != NULL;
}

void check_cubes(struct examination *exam, const struct vec *slices)
{
    struct cli *cli = exam->cli;
    const struct api_kind *api = &api_kinds[KIND_GKE_SLICE];
    int64_t count = 0;
    bool is_blind = false;
    VEC_EACH(struct tpu_slice, slice, slices) {
        count += slice->status.block != NULL;
        is_blind |= str_contains(slice->status.reason, NO_SLICE_API);
    }
    if (!count)
        return;
    const char *cubes = words_count(cli->arena, count, "cube");
    if (!discovery_lists(cluster_get(cli, textf(cli, "/apis/%s", api->api_version)).body, api->resource)) {
        finding_add(exam, LEVEL_PROBLEM, "cubes",
                    textf(cli, "the fleet has %s, but the cluster has no %s", cubes, api->api_version),
                    "Enable GKE's slice controller on the cluster. Fixed slices work without it.");
        return;
    }
    text_list missing = {0};
    bool is_known = find_missing_rights(cli, &missing);
    if (missing.len || is_blind)
        finding_add(exam, LEVEL_PROBLEM, "cubes",
                    textf(cli, "the controller may not %s Slices",
                          missing.len ? words_list(cli->arena, missing, missing.len) : "list"),
                    GRANT);
    else
        finding_add(
            exam, LEVEL_OK, "cubes",
            textf(cli, "%s; the controller %s Slices", cubes, is_known ? "has its rights to" : "watches"),
            NULL);
}
