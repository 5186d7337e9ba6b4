#include "cluster/owner.h"

#include <string.h>

#include "api/read.h"
#include "core/types/match.h"
#include "core/types/names.h"

static const struct {
    const char *names[2]; /* besides its resource */
    struct owner owner;
} kinds[] = {
    {{"leaderworkerset", "lws"},
     {"LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", "leaderworkersets", .has_groups = true}},
    {{"raycluster", "raycluster"}, {"RayCluster", "ray.io/v1", "rayclusters", .has_groups = true}},
    {{"deployment", "deploy"}, {"Deployment", "apps/v1", "deployments", .has_groups = false}},
    {{"statefulset", "sts"}, {"StatefulSet", "apps/v1", "statefulsets", .has_groups = false}},
};

struct owner owner_parse(struct cli *cli, const char *written)
{
    const char *slash = strchr(written, '/');
    if (!slash || !slash[1] || !str_eq(names_object(cli->arena, slash + 1), slash + 1))
        return (struct owner){0};
    const char *prefix = textf(cli, "%.*s", (int)strcspn(written, "./"), written);
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        struct owner owner = kinds[i].owner;
        owner.name = slash + 1;
        if ((str_eq(prefix, owner.resource) ||
             str_index(prefix, kinds[i].names, ARRAY_LEN(kinds[i].names)) >= 0) &&
            !reply_is_ok(cluster_get(cli, api_path(cli->arena, KIND_JOB, prefix, owner.name))))
            return owner;
    }
    return (struct owner){0};
}

struct selection {
    struct cli *cli;
    requirement_list selector;
    struct map uids;
};

static void select_pod(void *user, const cJSON *pod)
{
    struct selection *selection = user;
    struct json_reader reader = {.arena = selection->cli->arena};
    if (requirements_hold(selection->selector, read_labels(&reader, pod, "metadata.labels", NULL)))
        map_put(&selection->uids, str_or(json_text_at(pod, "metadata.uid"), ""), selection);
}

int owner_find_gangs(struct cli *cli, struct owner owner, struct store *store, struct vec *gangs)
{
    const char *namespace = cluster_namespace(cli);
    const char *within = api_path(cli->arena, KIND_NAMESPACE, NULL, namespace) + strlen("/api/v1");
    struct reply reply =
        cluster_get(cli, textf(cli, "/apis/%s%s/%s/%s", owner.api, within, owner.resource, owner.name));
    if (reply.code == 404)
        return cli_fail(cli, "there is no %s \"%s\" in namespace %s", owner.kind, owner.name, namespace);
    if (!reply_is_ok(reply))
        return cli_fail(cli, "%s", reply.message);
    if (store_require(cli, store, (struct query){.kind = KIND_JOB, .namespace = namespace}, true))
        return EXIT_FAILED;

    struct selection selection = {.cli = cli};
    struct query pods = {.kind = KIND_POD, .namespace = namespace, .metadata_only = true};
    if (owner.has_groups) {
        map_put(&selection.uids, str_or(json_text_at(reply.body, "metadata.uid"), ""), &selection);
    } else {
        selection.selector =
            read_selector(&(struct json_reader){.arena = cli->arena}, reply.body, "spec.selector");
        reply = cluster_list(cli, pods, select_pod, &selection);
    }
    struct vec items = store_items(cli->arena, store, KIND_JOB);
    VEC_EACH(struct item, item, &items) {
        const struct workload_ref *workload = ((const struct tpu_job *)item->object)->workload;
        if (workload && map_get(&selection.uids, workload->uid))
            vec_push_in(cli->arena, gangs, item);
    }
    map_fini(&selection.uids);
    return reply_is_ok(reply) ? EXIT_OK : cluster_fail(cli, pods, reply);
}
