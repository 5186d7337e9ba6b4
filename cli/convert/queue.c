/* ClusterQueues, Cohorts and LocalQueues. */
#include <inttypes.h>

#include "api/read.h"
#include "core/types/keys.h"
#include "kueue.h"
#include "result.h"
#include "util/buf.h"
#include "util/str.h"

enum { MOST_QUOTA = 1000000000, MOST_QUOTAS = 64, HEAVIEST_MILLI = 1000000000 };

/* In thousandths, or UNSET. `json` stands at `path`. */
static int64_t read_milli(struct source *source, const cJSON *json, const char *path, const char *key)
{
    const char *before = source->reader.error;
    int64_t milli = read_quantity(&source->reader, json, "", key);
    read_locate(&source->reader, before, "%s", path);
    return milli;
}

/* The field was renamed between Kueue's versions. */
static const char *parent_of(struct source *source)
{
    bool is_cohort = source->role == ROLE_COHORT;
    const char *name =
        read_name(&source->reader, source->json, is_cohort ? "spec.parentName" : "spec.cohortName");
    return name ? name : read_name(&source->reader, source->json, is_cohort ? "spec.parent" : "spec.cohort");
}

/* The entries of all resource groups, each with a flavor's name and its resources. */
static struct vec flavor_entries(struct source *source)
{
    struct vec entries = {0};
    const cJSON *groups = json_read_array(&source->reader, source->json, "spec.resourceGroups"), *group;
    cJSON_ArrayForEach(group, groups) {
        const cJSON *flavors = json_read_array(&source->reader, group, "flavors");
        cJSON *entry;
        cJSON_ArrayForEach(entry, flavors) {
            if (read_name(&source->reader, entry, "name") &&
                json_read_array(&source->reader, entry, "resources"))
                vec_push_in(source->arena, &entries, entry);
            else
                REFUSE(source, "each flavor in spec.resourceGroups needs a name and resources");
        }
    }
    return entries;
}

static const cJSON *chips_in(const cJSON *entry)
{
    return find_named(json_get(entry, "resources"), RESOURCE_TPU);
}

static int64_t read_quota_milli(struct source *source, const cJSON *entry, const char *key)
{
    const char *path =
        arena_printf(source->arena, "spec.resourceGroups[].flavors[%s].resources[" RESOURCE_TPU "]",
                     json_text_at(entry, "name"));
    return read_milli(source, chips_in(entry), path, key);
}

/* Kueue makes a flavor for CPUs list 0 chips if it shares a group with TPUs. In a cohort, 0 asks to borrow.
 */
static void find_usable_flavors(struct source *source)
{
    bool may_borrow = parent_of(source) != NULL;
    struct vec entries = flavor_entries(source);
    VEC_EACH(const cJSON, entry, &entries)
        if (chips_in(entry) && (may_borrow || read_quota_milli(source, entry, "nominalQuota") > 0))
            map_put(&source->input->tpu_flavors, json_text_at(entry, "name"), source);
}

void find_tpu_flavors(struct input *input)
{
    VEC_EACH(struct source, source, &input->sources) {
        if (source->role == ROLE_CLUSTER_QUEUE || source->role == ROLE_COHORT)
            find_usable_flavors(source);
        else if (source->role == ROLE_FLAVOR && flavor_names_tpus(source))
            map_put(&input->tpu_flavors, source->name, source);
    }
}

static int64_t read_chips(struct source *source, const cJSON *entry, const char *key)
{
    int64_t milli = read_quota_milli(source, entry, key);
    if (milli == UNSET)
        return UNSET;
    int64_t chips = MIN(milli / 1000, MOST_QUOTA);
    if (chips * 1000 != milli)
        note(source, "the %s of %s is rounded down to %" PRId64 " chips", key, json_text_at(entry, "name"),
             chips);
    return chips;
}

static cJSON *convert_quota(struct source *source, const cJSON *entry)
{
    const char *flavor = json_text_at(entry, "name");
    int64_t nominal = read_chips(source, entry, "nominalQuota");
    int64_t borrowing = read_chips(source, entry, "borrowingLimit");
    int64_t lending = read_chips(source, entry, "lendingLimit");
    if (nominal == UNSET)
        REFUSE(source, "the quota of " RESOURCE_TPU " in %s needs a nominalQuota", flavor);
    if (source->role == ROLE_CLUSTER_QUEUE && lending > nominal)
        REFUSE(source, "the lendingLimit of %s is above its nominalQuota", flavor);
    if ((borrowing != UNSET || lending != UNSET) && !parent_of(source)) {
        note(source, "the borrowingLimit and lendingLimit of %s are dropped: it is in no cohort", flavor);
        borrowing = lending = UNSET;
    }
    if (!source_find(source, ROLE_FLAVOR, flavor))
        note(source,
             "the ResourceFlavor %s is not in the input; its quota is of no use without a TpuFlavor of that "
             "name",
             flavor);
    note_other_fields(source, chips_in(entry), "spec.resourceGroups[].flavors[].resources[]",
                      "name nominalQuota borrowingLimit lendingLimit");
    return JSON_OBJECT({"flavor", json_string(flavor)}, {"nominalQuota", json_int(nominal)},
                       {"borrowingLimit", borrowing == UNSET ? NULL : json_int(borrowing)},
                       {"lendingLimit", lending == UNSET ? NULL : json_int(lending)});
}

static void note_other_resources(struct source *source, const cJSON *entry)
{
    struct buf names = {0};
    const cJSON *resource;
    cJSON_ArrayForEach(resource, json_get(entry, "resources")) {
        const char *name = json_text_at(resource, "name");
        if (name && !str_eq(name, RESOURCE_TPU))
            buf_printf(&names, "%s%s", names.len ? ", " : "", name);
    }
    if (names.len)
        note(source, "the quota of %s in the flavor %s is dropped: Slicegate counts only TPU chips",
             buf_text(&names), json_text_at(entry, "name"));
    buf_fini(&names);
}

/* NULL if there is no quota of chips. */
static cJSON *convert_quotas(struct source *source)
{
    cJSON *quotas = NULL;
    struct map listed = {0};
    struct vec entries = flavor_entries(source);
    VEC_EACH(cJSON, entry, &entries) {
        const char *flavor = json_text_at(entry, "name");
        note_other_resources(source, entry);
        if (!chips_in(entry) || !map_get(&source->input->tpu_flavors, flavor))
            continue;
        if (map_get(&listed, flavor))
            REFUSE(source, "the flavor %s has two quotas of chips", flavor);
        map_put(&listed, flavor, entry);
        if (map_len(&listed) > MOST_QUOTAS) {
            REFUSE(source, "it has chips in more than %d flavors, which is Slicegate's limit", MOST_QUOTAS);
            break;
        }
        quotas = quotas ? quotas : json_array();
        json_push(quotas, convert_quota(source, entry));
    }
    map_fini(&listed);
    return quotas;
}

static cJSON *convert_weight(struct source *source)
{
    const cJSON *sharing = json_at(source->json, "spec.fairSharing");
    note_other_fields(source, sharing, "spec.fairSharing", "weight");
    int64_t milli = read_milli(source, sharing, "spec.fairSharing", "weight");
    if (milli == UNSET || milli == 1000)
        return NULL;
    if (milli > HEAVIEST_MILLI)
        REFUSE(source, "spec.fairSharing.weight is above %d, which is Slicegate's limit",
               HEAVIEST_MILLI / 1000);
    note(source, "spec.fairSharing.weight counts only if the controller runs with --fair-sharing");
    return json_number((double)milli / 1000);
}

/* NULL for the first name, which is the default here as in Kueue. */
static cJSON *unless_default(struct source *queue, const char *path, const char *const names[3])
{
    int index = read_choice(&queue->reader, queue->json, path, names, 3);
    return index ? json_string(names[index]) : NULL;
}

static cJSON *convert_preemption(struct source *queue)
{
    static const char *const within[] = {"Never", "LowerPriority", "LowerOrNewerEqualPriority"};
    static const char *const reclaiming[] = {"Never", "LowerPriority", "Any"};
    static const char *const borrowing[] = {"Never", "LowerPriority"};
    note_other_fields(queue, json_at(queue->json, "spec.preemption"), "spec.preemption",
                      "withinClusterQueue reclaimWithinCohort borrowWithinCohort");
    cJSON *preemption = JSON_OBJECT(
        {"withinQueue", unless_default(queue, "spec.preemption.withinClusterQueue", within)},
        {"reclaimWithinCohort", unless_default(queue, "spec.preemption.reclaimWithinCohort", reclaiming)});
    if (READ_CHOICE(&queue->reader, queue->json, "spec.preemption.borrowWithinCohort.policy", borrowing)) {
        if (!json_get(preemption, "reclaimWithinCohort"))
            REFUSE(queue, "spec.preemption.borrowWithinCohort needs a reclaimWithinCohort other than Never");
        json_set(preemption, "borrowWithinCohort",
                 json_copy(json_at(queue->json, "spec.preemption.borrowWithinCohort")));
    }
    return preemption;
}

static cJSON *convert_namespace_selector(struct source *queue)
{
    const cJSON *selector = json_read_object(&queue->reader, queue->json, "spec.namespaceSelector");
    if (selector)
        return json_copy(selector);
    note(queue,
         "it has no namespaceSelector, which in Kueue admits no namespace, and so the TpuQueue admits none; "
         "write {} to admit all");
    /* Every namespace has this label. */
    cJSON *never = JSON_OBJECT({"key", json_string("kubernetes.io/metadata.name")},
                               {"operator", json_string("DoesNotExist")});
    return JSON_OBJECT({"matchExpressions", JSON_ARRAY(never)});
}

static cJSON *convert_strategy(struct source *queue)
{
    static const char *const strategies[] = {"BestEffortFIFO", "StrictFIFO"};
    if (!json_at(queue->json, "spec.queueingStrategy"))
        note(queue, "queueingStrategy is set to BestEffortFIFO, Kueue's default; leave it out for Backfill, "
                    "under which large jobs do not starve");
    return json_string(
        strategies[READ_CHOICE(&queue->reader, queue->json, "spec.queueingStrategy", strategies)]);
}

static void note_fungibility(struct source *queue)
{
    const cJSON *fungibility = json_at(queue->json, "spec.flavorFungibility");
    const char *on_preempting = str_or(json_text_at(fungibility, "whenCanPreempt"), "TryNextFlavor");
    if (str_eq(json_text_at(fungibility, "whenCanBorrow"), "TryNextFlavor") ||
        !str_eq(on_preempting, "TryNextFlavor"))
        note(queue,
             "spec.flavorFungibility is dropped: as by Kueue's default, a job borrows in a flavor before it "
             "tries the next, and tries the next before it preempts");
}

void convert_cluster_queue(struct source *queue)
{
    static const char *const stop_policies[] = {"None", "Hold", "HoldAndDrain"};
    cJSON *quotas = convert_quotas(queue), *spec = json_object();
    if (!quotas) {
        note(queue, "is dropped: it has no quota of " RESOURCE_TPU);
        cJSON_Delete(spec);
        return;
    }
    json_set(spec, "namespaceSelector", convert_namespace_selector(queue));
    json_set(spec, "cohortName", json_string(parent_of(queue)));
    json_set(spec, "quotas", quotas);
    json_set(spec, "weight", convert_weight(queue));
    json_set(spec, "preemption", convert_preemption(queue));
    remove_if_empty(spec, "preemption");
    json_set(spec, "queueingStrategy", convert_strategy(queue));
    json_set(spec, "stopPolicy", unless_default(queue, "spec.stopPolicy", stop_policies));
    attach_checks(queue, quotas);
    note_fungibility(queue);
    note_other_fields(
        queue, json_get(queue->json, "spec"), "spec",
        "resourceGroups cohort cohortName namespaceSelector fairSharing preemption queueingStrategy "
        "stopPolicy flavorFungibility admissionChecks admissionChecksStrategy");
    become(queue, KIND_QUEUE, spec);
}

void convert_cohort(struct source *cohort)
{
    if (str_eq(parent_of(cohort), cohort->name))
        REFUSE(cohort, "a cohort cannot be its own parent");
    cJSON *spec = JSON_OBJECT({"parentName", json_string(parent_of(cohort))});
    json_set(spec, "quotas", convert_quotas(cohort));
    json_set(spec, "weight", convert_weight(cohort));
    note_other_fields(cohort, json_get(cohort->json, "spec"), "spec",
                      "resourceGroups parent parentName fairSharing");
    become(cohort, KIND_COHORT, spec);
}

void convert_local_queue(struct source *queue)
{
    const char *target = read_name(&queue->reader, queue->json, "spec.clusterQueue");
    if (!target) {
        REFUSE(queue, "spec.clusterQueue is missing");
        return;
    }
    const struct source *found = source_find(queue, ROLE_CLUSTER_QUEUE, target);
    if (found && !found->result) {
        note(queue, "is dropped with its ClusterQueue %s", target);
        return;
    }
    note(queue,
         "is dropped: jobs name the TpuQueue %s in spec.queue, and its namespaceSelector alone says who may",
         target);
    if (!found)
        note(queue, "its ClusterQueue %s is not in the input; convert that too", target);
    if (str_eq(queue->name, "default"))
        note(queue,
             "to keep it as the default, run: kubectl annotate namespace %s " ANNOTATION_DEFAULT_QUEUE "=%s",
             str_or(queue->namespace, "NAMESPACE"), target);
    if (!str_eq(str_or(json_text_at(queue->json, "spec.stopPolicy"), "None"), "None"))
        note(queue,
             "spec.stopPolicy is dropped, so its jobs can start: only a whole TpuQueue can be stopped");
    note_other_fields(queue, json_get(queue->json, "spec"), "spec", "clusterQueue stopPolicy");
}
