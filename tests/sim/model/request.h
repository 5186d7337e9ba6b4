/* A write's way from the core to the server, and its reply's way back. */
#pragma once

#include "process.h"

struct request {
    struct write write; /* a copy that outlives the core */
    uint64_t digest;    /* of the write as it was sent */
    struct process *sender;
    int64_t sent_ms, answered_ms;
    /* The sender had been told of every change before these times, when it decided and when it sent. */
    int64_t knew_until_ms, sent_knowing_ms;
    bool orphaned; /* its sender has died or stopped waiting, so it may land at any time */
    bool lost, resent, garbled /* the reply says nothing */;
    bool opens_run; /* it has started a gang's source for a new attempt */
    enum result result;
    const char *message;
    const struct object *reply;
    int64_t renewed_ms; /* the reply about a Lease */
};

void request_send(struct world *world, struct process *sender, const struct write *write);

/* Its sender is dead: it may be lost, or land late. */
void request_orphan(struct world *world, struct request *request);
