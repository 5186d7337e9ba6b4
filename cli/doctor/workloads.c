/* The admission policies that managed namespaces rely on, and the TPU pods there that run without a job. */
#include "api/read_source.h"
#include "core/types/keys.h"
#include "doctor/checks.h"

#define TOPIC "workloads"
#define ADMISSION "/apis/admissionregistration.k8s.io"
#define INSTALL "Apply deploy/admission.yaml, or set the chart's workloads.enabled."

/* The worst code among those of the policies and their bindings. */
static int find_policies(struct cli *cli, const char *version, const char *kind, const char *const *names)
{
    static const char *const resources[] = {"admissionpolicies", "admissionpolicybindings"};
    for (; *names; names++) {
        for (size_t i = 0; i < ARRAY_LEN(resources); i++) {
            struct reply reply = cluster_get(
                cli, textf(cli, ADMISSION "/%s/%s%s/slicegate-%s", version, kind, resources[i], *names));
            if (!reply_is_ok(reply))
                return reply.code;
        }
    }
    return 200;
}

static const char *mutating_version(struct cli *cli)
{
    static const char *const versions[] = {"v1", "v1beta1"};
    for (size_t i = 0; i < ARRAY_LEN(versions); i++)
        if (discovery_lists(cluster_get(cli, textf(cli, ADMISSION "/%s", versions[i])).body,
                            "mutatingadmissionpolicies"))
            return versions[i];
    return NULL;
}

static void check_policies(struct examination *exam, text_list namespaces)
{
    struct cli *cli = exam->cli;
    const char *version = mutating_version(cli), *names = words_list(cli->arena, namespaces, 3);
    int validating = find_policies(cli, "v1", "validating", (const char *[]){"workloads", "gangs", NULL});
    int mutating = version ? find_policies(cli, version, "mutating",
                                           (const char *[]){"jobsets", "jobs", "groups", "pods", NULL})
                           : 200;
    if (validating == 404)
        finding_add(
            exam, LEVEL_PROBLEM, TOPIC,
            textf(cli, "a validating policy or its binding is missing, so TPU pods in %s can pass the queue",
                  names),
            INSTALL);
    else if (mutating == 404)
        finding_add(
            exam, LEVEL_PROBLEM, TOPIC,
            textf(cli, "a mutating policy or its binding is missing, so unedited TPU work in %s is refused",
                  names),
            INSTALL);
    else if (validating != 200 || mutating != 200)
        finding_add(exam, LEVEL_SKIPPED, TOPIC, "you may not read the admission policies", NULL);
    else if (!version)
        finding_add(exam, LEVEL_WARNING, TOPIC,
                    textf(cli,
                          "the cluster has no MutatingAdmissionPolicy, so unedited TPU work in %s is refused",
                          names),
                    "Submit it through 'kubectl tpu prepare', or upgrade to Kubernetes 1.36.");
    else
        finding_add(exam, LEVEL_OK, TOPIC,
                    textf(cli, "the admission policies queue the TPU work of %s", names), NULL);
}

static void count_pod(void *user, const cJSON *pod)
{
    *(int64_t *)user += template_wants_chips(pod);
}

void check_workloads(struct examination *exam)
{
    struct cli *cli = exam->cli;
    /* A namespace that is being deleted takes no new work. */
    text_list namespaces = cluster_names(
        cli, (struct query){KIND_NAMESPACE, NULL, LABEL_MANAGED "=true", .fields = "status.phase=Active"});
    if (namespaces.len)
        check_policies(exam, namespaces);
    LIST_EACH(const char *, namespace, namespaces) {
        int64_t count = 0;
        cluster_list(
            cli, (struct query){KIND_POD, *namespace, "!" LABEL_JOB_UID, .fields = "status.phase=Running"},
            count_pod, &count);
        if (count)
            finding_add(exam, LEVEL_WARNING, TOPIC,
                        textf(cli, "%s has %s from before it was managed, outside the quotas", *namespace,
                              words_count(cli->arena, count, "running TPU pod")),
                        "Their slices count as occupied until they end; to queue them, submit them again.");
    }
}
