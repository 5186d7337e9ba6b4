#include "cluster/leader.h"

#include <string.h>

#include "util/clock.h"
#include "util/timefmt.h"

#define LEASES "/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.name%3Dslicegate"

struct reply leaders_find(struct cli *cli, struct vec *leaders)
{
    struct reply reply = cluster_get(cli, LEASES);
    const cJSON *leases = json_get(reply.body, "items"), *lease;
    cJSON_ArrayForEach(lease, leases) {
        struct json_reader reader = {.arena = cli->arena};
        struct leader leader = {.namespace = str_or(json_text_at(lease, "metadata.namespace"), "default"),
                                .holder = str_or(json_text_at(lease, "spec.holderIdentity"), NULL),
                                .renewed_ms = json_read_time(&reader, lease, "spec.renewTime")};
        int64_t seconds = json_read_int(&reader, lease, "spec.leaseDurationSeconds", 0);
        leader.expires_ms = leader.renewed_ms + MIN(seconds, INT32_MAX) * SECOND_MS;
        if (leader.holder && leader.expires_ms > clock_now_ms())
            vec_push_in(cli->arena, leaders, arena_copy(cli->arena, &leader, 1, sizeof leader));
    }
    return reply;
}

const char *leader_host(struct cli *cli, const struct leader *leader)
{
    return textf(cli, "%.*s", (int)strcspn(leader->holder, "_"), leader->holder);
}
