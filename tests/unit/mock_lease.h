/* The API server's part in an election: one Lease with versions, conflicts and a watch. Each candidate
 * reaches it through a link of its own, which can fail apart from the others. */
#pragma once

#include "mock_server.h"
#include "util/json.h"

#define MOCK_LEASES "/apis/coordination.k8s.io/v1/namespaces/system/leases"

/* A zeroed one holds no Lease. */
struct mock_lease {
    cJSON *record;
    int version;
    struct vec events; /* the line of each version */
    struct vec links;
};

enum mock_fault {
    MOCK_HEALTHY,
    MOCK_LOSE_REQUESTS,
    MOCK_LOSE_REPLIES,
    MOCK_DEAD_WATCH,
    MOCK_FORBID,
    MOCK_FAULTS
};

struct mock_link {
    struct mock_lease *lease;
    struct mock_server *server;
    enum mock_fault fault;
    int writes;
    struct mock_request *watch;
};

struct mock_link *mock_lease_link(struct mock_lease *lease);

/* Someone else's write of a whole Lease, or with NULL its deletion. */
void mock_lease_put(struct mock_lease *lease, const char *json);

void mock_lease_fini(struct mock_lease *lease);
