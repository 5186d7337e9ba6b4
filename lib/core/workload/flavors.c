#include "core/workload/flavors.h"

#include "core/types/keys.h"
#include "core/types/match.h"
#include "util/str.h"

const char *flavor_impediment(const struct cache *cache, const struct tpu_flavor *flavor)
{
    enum method method = flavor->provisioning.method;
    return method ? capacity_driver_for(method)->impediment(cache) : NULL;
}

bool flavor_offers_shape(struct step *step, const struct tpu_flavor *flavor, const struct job *job)
{
    const struct shape *shape = &job->request.shape;
    const char *accelerator = label_value(flavor->node_labels, LABEL_ACCELERATOR),
               *topology = label_value(flavor->node_labels, LABEL_TOPOLOGY);
    if ((accelerator && !str_eq(shape_generation(step->scratch, accelerator), shape->generation)) ||
        (topology && !str_eq(topology, shape->topology)) ||
        (flavor->generation && !str_eq(flavor->generation, shape->generation)))
        return false;
    LIST_EACH(struct label, wanted, job->spec->template.node_selector)
        if (!str_eq(str_or(label_value(flavor->node_labels, wanted->key), wanted->value), wanted->value))
            return false;
    int64_t chips;
    LIST_EACH(const char *, listed, flavor->provisioning.topologies)
        if (str_eq(shape_topology(step->scratch, *listed, &chips), shape->topology))
            return true;
    return !flavor->provisioning.topologies.len;
}

const struct tpu_flavor *flavor_if_provisions(struct workloads *workloads, const struct job *job,
                                              const char *name)
{
    const struct tpu_flavor *flavor = cache_object(workloads->cache, KIND_FLAVOR, name);
    if (!flavor || !flavor->provisioning.method || flavor->object.invalid ||
        flavor_impediment(workloads->cache, flavor) || !flavor_offers_shape(workloads->step, flavor, job))
        return NULL;
    int64_t left_ms = job_time_left_ms(job);
    int64_t margin_ms = workloads->step->options.maintenance_lead_ms + job->request.grace_ms +
                        (left_ms == NEVER_MS ? 0 : left_ms);
    return flavor->available_until_ms &&
                   due_or_requeue(workloads->step, flavor->available_until_ms - margin_ms)
               ? NULL
               : flavor;
}

static void add_account(struct step *step, struct vec *accounts, const struct job *job, const char *flavor)
{
    struct account *account = quota_account(job->queue, flavor);
    if (!vec_has(accounts, account))
        step_push(step, accounts, account);
}

static int flavor_order(const void *left, const void *right)
{
    const struct tpu_flavor *a = *(struct tpu_flavor *const *)left, *b = *(struct tpu_flavor *const *)right;
    return a->capacity != b->capacity ? COMPARE(a->capacity, b->capacity)
                                      : str_order(a->object.name, b->object.name);
}

static bool flavor_exists(struct fleet *fleet, const struct job *job, const char *flavor)
{
    VEC_EACH(struct group, group, &job_demand(fleet, job)->groups)
        if (str_eq(group->flavor, flavor))
            return true;
    return cache_entry(fleet->cache, KIND_FLAVOR, flavor) != NULL;
}

struct vec flavors_accounts(struct workloads *workloads, const struct job *job)
{
    const struct tpu_queue *queue = job->queue->spec;
    struct vec accounts = {0};
    if (job->request.flavors.len) {
        LIST_EACH(const char *, flavor, job->request.flavors) {
            LIST_EACH(struct quota, quota, queue->quotas)
                if (str_eq(quota->flavor, *flavor))
                    add_account(workloads->step, &accounts, job, *flavor);
            /* An account lasts, so none is opened for a name that is only a job's. */
            if (queue->unlimited && flavor_exists(workloads->fleet, job, *flavor))
                add_account(workloads->step, &accounts, job, *flavor);
        }
    } else if (queue->unlimited) {
        VEC_EACH(struct group, group, &job_demand(workloads->fleet, job)->groups)
            add_account(workloads->step, &accounts, job, group->flavor);
        struct vec providers = {0};
        MAP_EACH(struct entry, entry, &workloads->cache->tables[KIND_FLAVOR].entries)
            if (flavor_if_provisions(workloads, job, entry->object->name))
                step_push(workloads->step, &providers, entry->object);
        vec_sort(&providers, flavor_order);
        VEC_EACH(struct object, flavor, &providers)
            add_account(workloads->step, &accounts, job, flavor->name);
    } else {
        LIST_EACH(struct quota, quota, queue->quotas)
            add_account(workloads->step, &accounts, job, quota->flavor);
    }
    return accounts;
}
