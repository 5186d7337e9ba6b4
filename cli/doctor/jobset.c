#include <string.h>

#include "doctor/checks.h"

#define OLDEST "v0.10.1"

/* Its release manifests and its chart label the Deployment differently. */
static const char *old_controller(struct cli *cli)
{
    static const char *const labels[] = {"part-of", "name"};
    for (size_t i = 0; i < ARRAY_LEN(labels); i++) {
        const char *path =
            textf(cli, "/apis/apps/v1/deployments?labelSelector=app.kubernetes.io/%s%%3Djobset", labels[i]);
        const cJSON *deployments = json_get(cluster_get(cli, path).body, "items"), *deployment;
        cJSON_ArrayForEach(deployment, deployments) {
            const cJSON *first = cJSON_GetArrayItem(json_at(deployment, "spec.template.spec.containers"), 0);
            const char *image = str_or(json_text_at(first, "image"), ""), *tag = strstr(image, "jobset:v");
            tag = tag ? strchr(tag, ':') + 1 : NULL;
            if (tag && strverscmp(tag, OLDEST) < 0)
                return textf(cli, "the JobSet controller is %.*s", (int)strcspn(tag, "@"), tag);
        }
    }
    return NULL;
}

/* Any user may read the schema, and each of these versions added to it. */
static const char *old_schema(struct cli *cli)
{
    const cJSON *schemas =
        json_at(cluster_get(cli, "/openapi/v3/apis/" JOBSET_API).body, "components.schemas");
    const cJSON *spec =
        json_at(json_get(schemas, "io.x-k8s.jobset.v1alpha2.JobSet"), "properties.spec.properties");
    if (!spec || json_at(spec, "failurePolicy.properties.rules.items.properties.onJobFailureMessagePatterns"))
        return NULL;
    const cJSON *depends_on = json_at(spec, "replicatedJobs.items.properties.dependsOn");
    bool takes_one = cJSON_GetNumberValue(json_get(depends_on, "maxItems")) < 2;
    return textf(cli, "the JobSet CRD is that of %s",
                 !depends_on ? "v0.7 or older"
                 : takes_one ? "v0.8"
                             : "v0.9");
}

/* JobSet's webhooks run in its controller, so a dry run shows whether that is up. */
void check_jobset(struct examination *exam)
{
    struct cli *cli = exam->cli;
    if (!discovery_lists(cluster_get(cli, "/apis/" JOBSET_API).body, api_kinds[KIND_JOBSET].resource)) {
        finding_add(exam, LEVEL_PROBLEM, "jobset", "the cluster has no " JOBSET_API,
                    "Install JobSet: https://jobset.sigs.k8s.io/docs/installation/");
        return;
    }
    const char *old = str_or(old_controller(cli), old_schema(cli));
    if (old) {
        finding_add(exam, LEVEL_PROBLEM, "jobset",
                    textf(cli, "%s, and Slicegate needs " OLDEST " or later", old),
                    "Upgrade JobSet and its CRD: https://jobset.sigs.k8s.io/docs/installation/");
        return;
    }
    cJSON *probe =
        api_object(KIND_JOBSET, JSON_OBJECT({"generateName", json_string("doctor-")}), json_object());
    const char *path =
        textf(cli, "%s?dryRun=All", api_path(cli->arena, KIND_JOBSET, cluster_namespace(cli), NULL));
    struct reply reply = cluster_send(cli, cluster_request(cli, "POST", path, probe));
    if (str_contains(reply.message, "failed calling webhook"))
        finding_add(exam, LEVEL_PROBLEM, "jobset", textf(cli, "no JobSet can be created: %s", reply.message),
                    "See why its controller is down: 'kubectl get pods -n jobset-system'.");
    else
        finding_add(exam, LEVEL_OK, "jobset",
                    reply_is_ok(reply) ? "JobSet is installed, and accepts a dry run" : "JobSet is installed",
                    NULL);
}
