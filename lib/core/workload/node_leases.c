#include "core/workload/node_leases.h"

#include "core/fleet/health.h"
#include "core/workload/verify.h"

#define RENEWAL_MS (11 * SECOND_MS) /* a kubelet renews every 10 s, and up to 4% later */
#define STALE_MS (25 * SECOND_MS)
#define READ_AGAIN_MS (2 * SECOND_MS)
#define HEAD_START_MS 500 /* for the deletions */
enum { OTHER_HOSTS = 3 };

static void read_lease(struct fleet *fleet, struct host *host)
{
    outbox_add_pending(fleet->outbox, URGENCY_RECOVERY,
                       (struct pending_write){write_to(&host->entry, WRITE_READ_LEASE), &host->entry,
                                              .backoff = &health_lease(host)->backoff});
}

static bool is_late(const struct lease_reading *lease)
{
    return lease->renewed_ms && lease->read_ms > MIN(lease->renewed_ms, lease->first_read_ms) + RENEWAL_MS;
}

/* A host whose clock is behind seems late from the start, but changes its Lease all the same. */
static bool is_stale(const struct lease_reading *lease)
{
    return is_late(lease) && lease->read_ms >= MIN(lease->renewed_ms, lease->first_read_ms) + STALE_MS &&
           lease->read_ms > lease->first_read_ms + RENEWAL_MS;
}

struct count {
    size_t unread, late, on_time;
};

static void count_lease(struct fleet *fleet, struct count *count, struct host *host, int64_t since_ms)
{
    if (health_lease(host)->read_ms < since_ms) {
        read_lease(fleet, host);
        count->unread++;
    } else if (health_lease(host)->renewed_ms) {
        ++*(is_late(health_lease(host)) ? &count->late : &count->on_time);
    }
}

/* A host each of a few slices that are not the job's. */
static struct count count_others(struct fleet *fleet, const struct job *job, int64_t since_ms)
{
    struct count count = {0};
    size_t left = OTHER_HOSTS;
    MAP_EACH(struct unit, unit, &fleet->units) {
        struct host *host = vec_get(&unit->hosts, 0);
        if (!host || !host->node->ready || unit_holder(unit, job) != unit_holder(unit, NULL))
            continue;
        count_lease(fleet, &count, host, since_ms);
        if (!--left)
            return count;
    }
    return count;
}

/* While pods have yet to stop, any host may turn out to have died only just now. */
static void keep_reading(struct fleet *fleet, struct host *host, bool has_live_pods)
{
    const struct lease_reading *lease = health_lease(host);
    if (!lease->renewed_ms || !(is_late(lease) || has_live_pods))
        return;
    int64_t due_ms = MIN(lease->renewed_ms, lease->first_read_ms) + RENEWAL_MS + 1;
    if (due_or_requeue(fleet->step, MAX(due_ms, lease->read_ms + READ_AGAIN_MS)))
        read_lease(fleet, host);
}

bool node_leases_review(struct fleet *fleet, const struct job *job)
{
    int64_t since_ms = job->record->ending.since_ms, late_ms = 0;
    bool has_live_pods = verify_sees_live_pod(job);
    if (has_live_pods && !due_or_requeue(fleet->step, since_ms + HEAD_START_MS))
        return false;
    struct count own = {0};
    struct vec stale = {0};
    LIST_EACH(struct holding, holding, job->record->slices) {
        VEC_EACH(struct host, host, &fleet_unit(fleet, holding->name)->hosts) {
            count_lease(fleet, &own, host, since_ms);
            if (health_lease(host)->read_ms < since_ms)
                continue;
            keep_reading(fleet, host, has_live_pods);
            if (is_late(health_lease(host)))
                late_ms = MAX(late_ms, health_lease(host)->read_ms);
            if (is_stale(health_lease(host)))
                step_push(fleet->step, &stale, host);
        }
    }
    if (own.unread || !own.late)
        return !own.unread;

    /* When most others are late too, the fault lies with the control plane or the network. */
    struct count others = count_others(fleet, job, late_ms - RENEWAL_MS);
    if (others.unread)
        return false;
    if (others.late + others.on_time ? others.late >= others.on_time : !own.on_time)
        return true;
    VEC_EACH(struct host, host, &stale)
        health_suspect(fleet, host);
    return stale.len;
}
