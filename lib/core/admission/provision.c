#include "core/admission/provision.h"

#include <inttypes.h>

#include "core/admission/reservation.h"
#include "core/fleet/fleet.h"
#include "core/fleet/match.h"
#include "core/job/attempt.h"
#include "core/job/orders.h"
#include "core/job/record.h"
#include "core/job/restart.h"
#include "core/keys.h"
#include "core/outbox.h"
#include "util/hash.h"

#define FIRST_RETRY_MS (10 * SECOND_MS)
#define LONGEST_RETRY_MS (5 * MINUTE_MS)
#define NEWS_LAG_MS (30 * SECOND_MS) /* between hosts being ready and their request saying so, either way */
#define BOOKING_MS (10 * MINUTE_MS)  /* for VMs that exist to become ready Nodes */

const char *provision_impediment(const struct core *core, const struct tpu_flavor *flavor)
{
    if (flavor->provisioning.method != PROVISION_BY_REQUEST ||
        !(core->tables[KIND_REQUEST].absent || core->tables[KIND_POD_TEMPLATE].absent))
        return NULL;
    return "this cluster does not serve the ProvisioningRequest API (autoscaling.x-k8s.io/v1), or the "
           "controller may not use it; enable queued provisioning, or use the method PlaceholderPods";
}

bool provision_offers_shape(struct core *core, const struct tpu_flavor *flavor, const struct job *job)
{
    const struct shape *shape = &job->request.shape;
    const char *accelerator = label_value(flavor->node_labels, LABEL_ACCELERATOR),
               *topology = label_value(flavor->node_labels, LABEL_TOPOLOGY);
    if ((accelerator && !str_eq(shape_generation(core->scratch, accelerator), shape->generation)) ||
        (topology && !str_eq(topology, shape->topology)) ||
        (flavor->generation && !str_eq(flavor->generation, shape->generation)))
        return false;
    LIST_EACH(struct label, wanted, job->spec->template.node_selector)
        if (!str_eq(str_or(label_value(flavor->node_labels, wanted->key), wanted->value), wanted->value))
            return false;
    int64_t chips;
    LIST_EACH(const char *, listed, flavor->provisioning.topologies)
        if (str_eq(shape_topology(core->scratch, *listed, &chips), shape->topology))
            return true;
    return !flavor->provisioning.topologies.len;
}

const struct tpu_flavor *provision_flavor(struct core *core, const struct job *job, const char *name)
{
    const struct tpu_flavor *flavor = model_object(core, KIND_FLAVOR, name);
    if (!flavor || !flavor->provisioning.method || flavor->object.invalid ||
        provision_impediment(core, flavor) || !provision_offers_shape(core, flavor, job))
        return NULL;
    int64_t left_ms = job_time_left_ms(job);
    int64_t margin_ms =
        core->options.maintenance_lead_ms + job_grace_ms(job) + (left_ms == NEVER_MS ? 0 : left_ms);
    return flavor->available_until_ms && core_due(core, flavor->available_until_ms - margin_ms) ? NULL
                                                                                                : flavor;
}

bool provision_is_passed_over(const struct job *job, const char *flavor)
{
    text_list passed_over = job->record.provisioning.passed_over;
    return str_index(flavor, passed_over.at, passed_over.len) >= 0;
}

static int64_t count_missing(const struct job *job)
{
    return job->spec->slices - (int64_t)(job->record.slices.len + job->record.reservation.slices.len);
}

/* Of all that its requests and placeholders are made from, since those cannot be edited. */
static const char *order_digest(struct core *core, const struct job *job, const struct tpu_flavor *flavor)
{
    uint64_t digest = str_hash(hash_fold((uint64_t)job->spec->slices, (uint64_t)job->spec->max_run_ms),
                               job->request.demand_key);
    digest = str_hash(str_hash(digest + flavor->capacity, flavor->tolerations_text),
                      flavor->provisioning.class_name);
    const label_list maps[] = {flavor->node_labels, flavor->provisioning.parameters};
    for (size_t i = 0; i < ARRAY_LEN(maps); i++)
        LIST_EACH(struct label, label, maps[i])
            digest = str_hash(str_hash(digest, label->key), label->value);
    return say(core, "%016" PRIx64, digest);
}

void provision_reserve(struct core *core, struct job *job, const struct plan *plan)
{
    struct reservation *reservation = &job->record.reservation;
    struct provisioning *notes = &job->record.provisioning;
    reservation->slices = (text_list){0};
    VEC_EACH(struct slice, slice, &plan->slices) {
        if (slice->holder == job)
            continue;
        slice->reserver = job;
        *(const char **)LIST_GROW(core->scratch, reservation->slices) = slice->name;
    }
    if (reservation->method)
        return;
    reservation->flavor = plan->account->flavor;
    const struct tpu_flavor *flavor = provision_flavor(core, job, reservation->flavor);
    reservation->method = flavor->provisioning.method;
    notes->asked_for = order_digest(core, job, flavor);
    reservation->requests = count_missing(job);
    notes->serial++;
    notes->since_ms = notes->since_ms ? notes->since_ms : core->now_ms;
    job->short_since_ms = job->orders_made = 0;
    gate_reset(&job->errand);
}

static void give_up(struct core *core, struct job *job, int64_t pause_ms, const char *why)
{
    struct record *record = &job->record;
    struct provisioning *notes = &record->provisioning;
    *(const char **)LIST_GROW(core->scratch, notes->passed_over) = record->reservation.flavor;
    notes->message = say(core, "flavor %s %s", record->reservation.flavor, why);
    int64_t back_off_ms = MIN(FIRST_RETRY_MS << MIN(notes->failures, 10), LONGEST_RETRY_MS);
    notes->retry_ms = core->now_ms + MAX(pause_ms, back_off_ms);
    notes->failures++;
    notes->since_ms = 0;
    record->reservation = (struct reservation){0};
    if (record->stage == STAGE_HOLDING && !record->slices.len)
        attempt_release(core, job, PHASE_QUEUED);
}

static bool has_next_flavor(struct core *core, const struct job *job)
{
    struct vec accounts = plan_accounts(core, job);
    bool is_later = false;
    VEC_EACH(struct account, account, &accounts) {
        bool has_hardware = provision_flavor(core, job, account->flavor) != NULL;
        VEC_EACH(struct group, group, &demand_of(core, job)->groups)
            has_hardware |=
                str_eq(group->flavor, account->flavor) && (int64_t)group->slices.len >= job->spec->slices;
        if (is_later && has_hardware && job->record.chips <= quota_ceiling(account))
            return true;
        is_later |= account == job->charged;
    }
    return false;
}

static void drop_unfit_slices(struct core *core, struct job *job)
{
    struct reservation *reservation = &job->record.reservation;
    text_list fit = {0};
    LIST_EACH(const char *, name, reservation->slices) {
        const struct slice *slice = fleet_slice(core, *name);
        if (slice->reserver == job && !slice->holder && restart_can_keep(core, job, slice))
            *(const char **)LIST_GROW(core->scratch, fit) = *name;
    }
    reservation->slices = fit;
}

static bool is_arriving(struct core *core, const struct job *job)
{
    VEC_EACH(struct group, group, &demand_of(core, job)->groups)
        VEC_EACH(struct slice, slice, &group->slices)
            if (slice->survey.flaw && provision_came_for(job, slice))
                return true;
    return false;
}

/* All that is still on its way would not make a set: some came in another zone, went again, or do not suit.
 */
static bool has_fallen_short(struct core *core, struct job *job, const struct order_news *news)
{
    bool awaits_nodes = orders_await_nodes(core, job);
    if (count_missing(job) <= job->record.reservation.requests - news->fulfilled) {
        job->short_since_ms = 0;
        return false;
    }
    job->short_since_ms = job->short_since_ms ? job->short_since_ms : core->now_ms;
    int64_t patience_ms = news->expired                            ? SECOND_MS
                          : awaits_nodes || is_arriving(core, job) ? BOOKING_MS
                                                                   : NEWS_LAG_MS;
    return core_due(core, MAX(job->short_since_ms, core->synced_ms) + patience_ms);
}

static void review_order(struct core *core, struct job *job)
{
    struct record *record = &job->record;
    const struct tpu_flavor *flavor = provision_flavor(core, job, record->reservation.flavor);
    if (flavor && !record->provisioning.asked_for) /* an earlier release asked */
        record->provisioning.asked_for = order_digest(core, job, flavor);
    if (!flavor || flavor->provisioning.method != record->reservation.method ||
        !str_eq(record->provisioning.asked_for, order_digest(core, job, flavor))) {
        record->reservation = (struct reservation){0};
        record->provisioning.since_ms = 0;
        return;
    }
    drop_unfit_slices(core, job);
    struct order_news news = orders_news(core, job);
    int64_t timeout_ms = flavor->provisioning.timeout_ms;
    if (job->evictor && record->stage == STAGE_IDLE) {
        give_up(core, job, 0,
                say(core, "was needed for %s, so it withdrew", job_name_for(core, job->evictor, job)));
    } else if (!job->wanted && !reservation_will_have_quota(core, job)) {
        give_up(core, job, 0, "no longer had the quota for it, so it withdrew");
    } else if (news.failure) {
        give_up(core, job, 0, say(core, "could not provide slices: %s", news.failure));
    } else if (timeout_ms && has_next_flavor(core, job) &&
               core_due(core, record->provisioning.since_ms + timeout_ms)) {
        give_up(core, job, MAX(timeout_ms, MINUTE_MS),
                say(core, "did not provide slices within %s", duration_text(timeout_ms).text));
    } else if (has_fallen_short(core, job, &news)) {
        /* With part of a set it asks again at once, this time in that zone. */
        if (!news.expired && count_missing(job) < job->spec->slices)
            record->reservation = (struct reservation){0};
        else
            give_up(core, job, 0,
                    news.expired ? "lost its booking before the set was complete"
                                 : "provided no slice that suits the job");
    }
}

void provision_review(struct core *core, struct job *job)
{
    if (job->record.reservation.method)
        review_order(core, job);
    if (job->record.reservation.method)
        keep(core, &core->provisioners, job);
}

void provision_forgive(struct core *core, struct job *job)
{
    struct provisioning *notes = &job->record.provisioning;
    if (notes->retry_ms && !job->record.reservation.method && core_due(core, notes->retry_ms)) {
        notes->retry_ms = 0;
        notes->passed_over = (text_list){0};
    }
}

bool provision_came_for(const struct job *job, const struct slice *slice)
{
    int64_t since_ms = job->record.provisioning.since_ms;
    return since_ms && slice->survey.born_ms >= whole_seconds(since_ms) - SECOND_MS;
}

static bool is_fresh_for(struct core *core, const struct job *job, const struct slice *slice)
{
    const struct reservation *reservation = &job->record.reservation;
    return reservation->method && str_eq(reservation->flavor, slice->survey.flavor) &&
           shape_equal(&job->request.shape, &slice->survey.shape) && provision_came_for(job, slice) &&
           !core_due(core, slice->survey.ready_ms + NEWS_LAG_MS);
}

bool provision_withholds(struct core *core, const struct job *job, const struct slice *slice)
{
    bool is_awaited = false;
    VEC_EACH(struct job, asker, &core->provisioners) {
        if (slice->survey.booking && orders_booked(asker, slice->survey.booking))
            return asker != job;
        is_awaited = is_awaited || is_fresh_for(core, asker, slice);
    }
    if (!is_awaited)
        return false;
    return !is_fresh_for(core, job, slice) ||
           (job->record.reservation.method == PROVISION_BY_REQUEST && !orders_news(core, job).fulfilled);
}

bool provision_has_confirmed(struct core *core, const struct job *job, const struct plan *plan)
{
    if (job->record.reservation.method != PROVISION_BY_REQUEST)
        return true;
    int64_t fresh = 0;
    VEC_EACH(struct slice, slice, &plan->slices)
        fresh += is_fresh_for(core, job, slice);
    return MIN(fresh, job->record.reservation.requests) <= orders_news(core, job).fulfilled;
}

void provision_note_claim(struct core *core, struct job *job, const struct plan *plan)
{
    const struct reservation *reservation = &job->record.reservation;
    struct provisioning *notes = &job->record.provisioning;
    struct provisioning next = {.serial = notes->serial};
    VEC_EACH(struct slice, slice, &plan->slices)
        if (slice->holder == job)
            next.kept_from = notes->kept_from;
    VEC_EACH(struct slice, slice, &plan->slices) {
        bool is_own = reservation->method == PROVISION_BY_REQUEST &&
                      str_eq(reservation->flavor, slice->survey.flavor) && provision_came_for(job, slice);
        if (is_own && !next.kept_from)
            next.kept_from = notes->serial;
    }
    /* GKE keeps a pod that consumes a request off all nodes but that request's. */
    if (job->spec->slices == 1 && next.kept_from)
        next.consumes = arena_strdup(core->scratch, orders_source(job, plan->slices.at[0], next.kept_from));
    *notes = next;
}

const char *provision_explain(struct core *core, const struct job *job)
{
    const struct reservation *reservation = &job->record.reservation;
    const struct provisioning *notes = &job->record.provisioning;
    if (!reservation->method)
        return say(core, "%s; it asks again at %s", notes->message,
                   time_text(whole_seconds(notes->retry_ms)).text);
    const char *news = orders_news(core, job).delay;
    if (!news && orders_await_nodes(core, job))
        news = "the VMs exist, and their nodes have yet to register";
    return say(core,
               "has %" PRId64 " of %" PRId64 " %s slices, and has asked flavor %s for the rest by %s%s%s%s%s",
               job->spec->slices - count_missing(job), job->spec->slices,
               fleet_shape_text(core, &job->request.shape), reservation->flavor,
               method_names[reservation->method], news ? ": " : "", str_or(news, ""),
               notes->message ? "; before that, " : "", str_or(notes->message, ""));
}
