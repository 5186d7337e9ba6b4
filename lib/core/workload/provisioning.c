#include "core/workload/provisioning.h"

#include <inttypes.h>

#include "core/drivers/provisioning_request.h"
#include "core/workload/attempt.h"
#include "core/workload/flavors.h"
#include "core/workload/launch.h"
#include "core/workload/record.h"
#include "core/workload/restart.h"
#include "core/workload/side_requests.h"
#include "util/hash.h"
#include "util/str.h"

#define FIRST_RETRY_MS (10 * SECOND_MS)
#define LONGEST_RETRY_MS (5 * MINUTE_MS)
/* Between hosts being ready and their request saying so, either way. */
#define STATUS_LAG_MS (30 * SECOND_MS)
#define BOOKING_MS (10 * MINUTE_MS) /* for VMs that exist to become ready Nodes */

#define LONGEST_RUN_MS (7 * 24 * HOUR_MS) /* that GKE grants */

const struct capacity_driver *provisioning_driver(const struct job *job)
{
    return capacity_driver_for(job->record->reservation.method);
}

struct capacity_progress provisioning_progress(struct step *step, const struct job *job)
{
    struct capacity_progress progress = provisioning_driver(job)->progress(step, DRIVER_JOB(job));
    if (job->side_backoff.refused && !progress.failure)
        progress.failure = str_tidy(step->scratch, job->side_backoff.error, 500);
    return progress;
}

int64_t provisioning_missing(const struct job *job)
{
    return job_size(job) - record_granted(job->record) - (int64_t)job->record->reservation.slices.len;
}

bool provisioning_is_passed_over(const struct job *job, const char *flavor)
{
    text_list passed_over = job->record->provisioning.passed_over;
    return str_index(flavor, passed_over.at, passed_over.len) >= 0;
}

/* Of all that its requests and placeholders are made from, since those cannot be edited. */
static const char *asked_for_digest(struct step *step, const struct job *job, const struct tpu_flavor *flavor)
{
    uint64_t digest = str_hash(hash_fold((uint64_t)job_size(job), (uint64_t)job->request.max_run_ms),
                               demand_exact_key(step->scratch, job->acceptance.demand, &job->request));
    digest = str_hash(str_hash(digest + flavor->capacity, flavor->tolerations_text),
                      flavor->provisioning.class_name);
    const label_list maps[] = {flavor->node_labels, flavor->provisioning.parameters};
    for (size_t i = 0; i < ARRAY_LEN(maps); i++)
        LIST_EACH(struct label, label, maps[i])
            digest = str_hash(str_hash(digest, label->key), label->value);
    return step_printf(step, "%016" PRIx64, digest);
}

void provisioning_ask(struct workloads *workloads, struct job *job, const char *flavor_name,
                      const struct vec *units)
{
    struct reservation *reservation = &record_edit(job)->reservation;
    struct provisioning *notes = &record_edit(job)->provisioning;
    attempt_reserve(workloads->ledger, job, *reservation, units);
    if (reservation->method)
        return;
    reservation->flavor = flavor_name;
    const struct tpu_flavor *flavor = flavor_if_provisions(workloads, job, reservation->flavor);
    reservation->method = flavor->provisioning.method;
    notes->asked_for = asked_for_digest(workloads->step, job, flavor);
    reservation->requests = provisioning_missing(job);
    notes->serial++;
    notes->since_ms = notes->since_ms ? notes->since_ms : workloads->step->now_ms;
    job->short_since_ms = 0;
    capacity_start_over(&job->capacity);
    backoff_reset(&job->side_backoff);
}

static void give_up(struct step *step, struct job *job, int64_t pause_ms, const char *why)
{
    struct record *record = record_edit(job);
    struct provisioning *notes = &record->provisioning;
    *(const char **)LIST_GROW(step->scratch, notes->passed_over) = record->reservation.flavor;
    notes->message = step_printf(step, "flavor %s %s", record->reservation.flavor, why);
    int64_t back_off_ms = MIN(FIRST_RETRY_MS << MIN(notes->failures, 10), LONGEST_RETRY_MS);
    notes->retry_ms = step->now_ms + MAX(pause_ms, back_off_ms);
    notes->failures++;
    notes->since_ms = 0;
    record->reservation = (struct reservation){0};
    if (record->stage == STAGE_HOLDING && !record->slices.len)
        attempt_release(step, job, PHASE_QUEUED);
}

static bool has_next_flavor(struct workloads *workloads, const struct job *job)
{
    struct vec accounts = flavors_accounts(workloads, job);
    bool is_later = false;
    VEC_EACH(struct account, account, &accounts) {
        bool has_hardware = flavor_if_provisions(workloads, job, account->flavor) != NULL;
        VEC_EACH(struct group, group, &job_demand(workloads->fleet, job)->groups)
            has_hardware |= str_eq(group->flavor, account->flavor) && group->slices >= job_size(job);
        if (is_later && has_hardware && job->record->chips <= quota_ceiling(account))
            return true;
        is_later |= account == job->allocation.account;
    }
    return false;
}

static void drop_unfit_units(struct fleet *fleet, struct job *job)
{
    struct reservation *reservation = &record_edit(job)->reservation;
    text_list fit = {0};
    LIST_EACH(const char *, name, reservation->slices) {
        const struct unit *unit = fleet_unit(fleet, *name);
        if (unit->use->reserver == job && !unit->use->holder && restart_can_keep(fleet, job, unit))
            *(const char **)LIST_GROW(fleet->step->scratch, fit) = *name;
    }
    reservation->slices = fit;
}

static bool is_arriving(struct fleet *fleet, const struct job *job)
{
    VEC_EACH(struct group, group, &job_demand(fleet, job)->groups)
        VEC_EACH(struct unit, unit, &group->units)
            if (unit->summary.flaw && provisioning_came_for(job, unit))
                return true;
    return false;
}

/* All that is still on its way would not make a set: some came in another zone, went again, or do not suit.
 */
static bool has_fallen_short(struct fleet *fleet, struct job *job, const struct capacity_progress *progress)
{
    bool awaits_nodes = provisioning_driver(job)->awaits_nodes(fleet, DRIVER_JOB(job));
    if (provisioning_missing(job) <= job->record->reservation.requests - progress->fulfilled) {
        job->short_since_ms = 0;
        return false;
    }
    job->short_since_ms = job->short_since_ms ? job->short_since_ms : fleet->step->now_ms;
    int64_t patience_ms = progress->expired                         ? SECOND_MS
                          : awaits_nodes || is_arriving(fleet, job) ? BOOKING_MS
                                                                    : STATUS_LAG_MS;
    return due_or_requeue(fleet->step, MAX(job->short_since_ms, fleet->cache->synced_ms) + patience_ms);
}

void provisioning_review(struct workloads *workloads, struct job *job, bool has_quota)
{
    struct record *record = record_edit(job);
    const struct tpu_flavor *flavor = flavor_if_provisions(workloads, job, record->reservation.flavor);
    if (flavor && !record->provisioning.asked_for) /* an earlier release asked */
        record->provisioning.asked_for = asked_for_digest(workloads->step, job, flavor);
    if (!flavor || flavor->provisioning.method != record->reservation.method ||
        !str_eq(record->provisioning.asked_for, asked_for_digest(workloads->step, job, flavor))) {
        record->reservation = (struct reservation){0};
        record->provisioning.since_ms = 0;
        return;
    }
    drop_unfit_units(workloads->fleet, job);
    struct capacity_progress progress = provisioning_progress(workloads->step, job);
    int64_t timeout_ms = flavor->provisioning.timeout_ms;
    if (job->evictor && record->stage == STAGE_IDLE) {
        give_up(workloads->step, job, 0,
                step_printf(workloads->step, "was needed for %s, so it withdrew",
                            job_name_for(workloads->step, job->evictor, job)));
    } else if (!has_quota) {
        give_up(workloads->step, job, 0, "no longer had the quota for it, so it withdrew");
    } else if (progress.failure) {
        give_up(workloads->step, job, 0,
                step_printf(workloads->step, "could not provide slices: %s", progress.failure));
    } else if (timeout_ms && has_next_flavor(workloads, job) &&
               due_or_requeue(workloads->step, record->provisioning.since_ms + timeout_ms)) {
        give_up(
            workloads->step, job, MAX(timeout_ms, MINUTE_MS),
            step_printf(workloads->step, "did not provide slices within %s", duration_text(timeout_ms).text));
    } else if (has_fallen_short(workloads->fleet, job, &progress)) {
        /* With part of a set it asks again at once, this time in that zone. */
        if (!progress.expired && provisioning_missing(job) < job_size(job))
            record->reservation = (struct reservation){0};
        else
            give_up(workloads->step, job, 0,
                    progress.expired ? "lost its booking before the set was complete"
                                     : "provided no slice that suits the job");
    }
}

void provisioning_retry_flavors(struct step *step, struct job *job)
{
    struct provisioning *notes = &record_edit(job)->provisioning;
    if (notes->retry_ms && !job->record->reservation.method && due_or_requeue(step, notes->retry_ms)) {
        notes->retry_ms = 0;
        notes->passed_over = (text_list){0};
    }
}

bool provisioning_is_fresh_for(struct step *step, const struct job *job, const struct unit *unit)
{
    const struct reservation *reservation = &job->record->reservation;
    return reservation->method && str_eq(reservation->flavor, unit->summary.flavor) &&
           shape_equal(&job->request.shape, &unit->summary.shape) && provisioning_came_for(job, unit) &&
           !due_or_requeue(step, unit->summary.ready_ms + STATUS_LAG_MS);
}

void provisioning_note_claim(struct step *step, struct job *job, const struct vec *units)
{
    const struct reservation *reservation = &job->record->reservation;
    struct provisioning *notes = &record_edit(job)->provisioning;
    struct provisioning next = {.serial = notes->serial};
    VEC_EACH(struct unit, unit, units)
        if (unit->use->holder == job)
            next.kept_from = notes->kept_from;
    VEC_EACH(struct unit, unit, units) {
        bool is_own = reservation->method && provisioning_driver(job)->confirms_slices &&
                      str_eq(reservation->flavor, unit->summary.flavor) && provisioning_came_for(job, unit);
        if (is_own && !next.kept_from)
            next.kept_from = notes->serial;
    }
    /* GKE keeps a pod that consumes a request off all nodes but that request's. */
    if (job_size(job) == 1 && next.kept_from)
        next.consumes = arena_strdup(
            step->scratch, provisioning_request_for(job->entry.owned, units->at[0], next.kept_from));
    *notes = next;
}

/* Hosts that expired within the lead would be too near their end from the start. */
static int64_t duration_ms(const struct step *step, const struct job *job)
{
    int64_t left_ms = job_time_left_ms(job),
            shortest_ms = 2 * (step->options.maintenance_lead_ms + job->request.grace_ms);
    return left_ms == NEVER_MS ? 0 : MIN(MAX(left_ms, shortest_ms), LONGEST_RUN_MS);
}

/* All slices of a set must be in one zone. */
static const char *zone_to_ask_in(struct fleet *fleet, const struct record *record)
{
    if (record->slices.len)
        return record->zone;
    return record->reservation.slices.len ? fleet_unit(fleet, record->reservation.slices.at[0])->summary.zone
                                          : NULL;
}

void provisioning_converge(struct drivers *drivers, struct job *job)
{
    const struct record *stored = record_stored(job), *record = job->record;
    capacity_delete_unneeded(drivers, DRIVER_JOB(job), &job->capacity);
    if (!record->reservation.method || !stored->reservation.method ||
        stored->provisioning.serial != record->provisioning.serial ||
        !backoff_allows(drivers->step, &job->side_backoff))
        return;
    struct capacity_request request = {
        .launch = launch_in_flavor(drivers->step, job,
                                   cache_object(drivers->cache, KIND_FLAVOR, record->reservation.flavor)),
        .serial = record->provisioning.serial,
        .zone = zone_to_ask_in(drivers->fleet, record),
        .duration_ms = duration_ms(drivers->step, job),
    };
    capacity_create_next(
        drivers, &(struct capacity_call){DRIVER_JOB(job), &job->capacity, request, side_request_for(job)});
}
