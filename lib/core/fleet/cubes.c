#include "core/fleet/cubes.h"

#include <stdlib.h>

#include "core/types/keys.h"
#include "util/str.h"

/* An id that some host or some Slice has. A cube keeps its ids when it loses its hosts. */
struct partition {
    char *id;
    struct unit *cube; /* or NULL */
    struct vec slices;
};

static struct partition *partition_of(struct fleet *fleet, const char *id)
{
    struct partition *partition = map_get(&fleet->partitions, id);
    if (!partition) {
        partition = xcalloc(1, sizeof *partition);
        partition->id = xstrdup(id);
        map_put(&fleet->partitions, id, partition);
    }
    return partition;
}

static void tidy_partition(struct fleet *fleet, struct partition *partition)
{
    if (partition->cube || partition->slices.len)
        return;
    map_remove(&fleet->partitions, partition->id);
    vec_fini(&partition->slices);
    free(partition->id);
    free(partition);
}

int known_slice_order(const void *a, const void *b)
{
    return str_order((*(struct known_slice *const *)a)->name, (*(struct known_slice *const *)b)->name);
}

static void link_cube(struct unit *cube, struct known_slice *known)
{
    if (cube && !vec_has(&cube->gke_slices, known))
        vec_insert_sorted(&cube->gke_slices, known, known_slice_order);
}

static void unlink_slice(struct fleet *fleet, struct known_slice *known)
{
    VEC_EACH(struct partition, partition, &known->partitions) {
        vec_remove(&partition->slices, known);
        if (partition->cube)
            vec_remove(&partition->cube->gke_slices, known);
        tidy_partition(fleet, partition);
    }
    vec_fini(&known->partitions);
}

static void link_slice(struct fleet *fleet, struct known_slice *known, text_list ids)
{
    unlink_slice(fleet, known);
    LIST_EACH(const char *, id, ids) {
        struct partition *partition = partition_of(fleet, *id);
        if (vec_has(&partition->slices, known))
            continue;
        vec_push(&partition->slices, known);
        vec_push(&known->partitions, partition);
        link_cube(partition->cube, known);
    }
}

static void requeue_slice(struct fleet *fleet, struct known_slice *known)
{
    map_put(&fleet->due_gke_slices, known->name, known);
}

static void outdate_cubes(struct fleet *fleet, struct known_slice *known)
{
    requeue_slice(fleet, known);
    VEC_EACH(struct partition, partition, &known->partitions)
        if (partition->cube)
            fleet_outdate(fleet, partition->cube);
}

static struct known_slice *find_or_add(struct fleet *fleet, const char *name)
{
    struct known_slice *known = cubes_slice_named(fleet, name);
    if (!known) {
        known = xcalloc(1, sizeof *known);
        known->name = xstrdup(name);
        map_put(&fleet->gke_slices, name, known);
    }
    return known;
}

struct known_slice *cubes_expect_slice(struct fleet *fleet, const char *name, text_list partitions)
{
    struct known_slice *known = find_or_add(fleet, name);
    link_slice(fleet, known, partitions);
    return known;
}

void cubes_forget_slice(struct fleet *fleet, struct known_slice *known)
{
    unlink_slice(fleet, known);
    cubes_settle_slice(fleet, known);
    map_remove(&fleet->gke_slices, known->name);
    backoff_reset(&known->creation);
    free(known->name);
    free(known);
}

void cubes_requeue_slices(struct fleet *fleet, const struct unit *cube)
{
    VEC_EACH(struct known_slice, known, &cube->gke_slices)
        requeue_slice(fleet, known);
}

void cubes_settle_slice(struct fleet *fleet, const struct known_slice *known)
{
    map_remove(&fleet->due_gke_slices, known->name);
}

void cubes_slice_changed(struct fleet *fleet, struct entry *entry)
{
    struct known_slice *known = find_or_add(fleet, entry->object->name);
    outdate_cubes(fleet, known);
    known->entry = entry;
    known->may_exist = known->may_go = false;
    backoff_reset(&known->creation);
    link_slice(fleet, known, known_slice_object(known)->partitions);
    outdate_cubes(fleet, known);
}

void cubes_slice_gone(struct fleet *fleet, const char *name)
{
    struct known_slice *known = cubes_slice_named(fleet, name);
    known->entry = NULL;
    outdate_cubes(fleet, known);
}

static void release_partition(struct fleet *fleet, struct partition *partition)
{
    VEC_EACH(struct known_slice, known, &partition->slices) {
        vec_remove(&partition->cube->gke_slices, known);
        requeue_slice(fleet, known);
    }
    partition->cube = NULL;
}

void cubes_note_host(struct fleet *fleet, const struct host *host)
{
    fleet->has_cubes = true;
    LIST_EACH(struct label, label, host->node->labels) {
        if (!str_starts(label->key, LABEL_PARTITION_PREFIX) || !str_ends(label->key, "-id") ||
            !str_or(label->value, NULL))
            continue;
        struct partition *partition = partition_of(fleet, label->value);
        if (partition->cube == host->unit)
            continue;
        if (partition->cube) {
            fleet_outdate(fleet, partition->cube);
            vec_remove(&partition->cube->partitions, partition);
            release_partition(fleet, partition);
        }
        partition->cube = host->unit;
        vec_push(&host->unit->partitions, partition);
        VEC_EACH(struct known_slice, known, &partition->slices)
            link_cube(host->unit, known);
    }
}

void cubes_forget_unit(struct fleet *fleet, struct unit *unit)
{
    VEC_EACH(struct partition, partition, &unit->partitions) {
        release_partition(fleet, partition);
        tidy_partition(fleet, partition);
    }
    vec_fini(&unit->partitions);
    vec_fini(&unit->gke_slices);
}

void cubes_review_api(struct fleet *fleet)
{
    if (fleet->lacks_slice_api == fleet->cache->tables[KIND_GKE_SLICE].absent)
        return;
    fleet->lacks_slice_api = !fleet->lacks_slice_api;
    MAP_EACH(struct unit, unit, &fleet->units)
        if (unit->summary.needs_forming)
            fleet_outdate(fleet, unit);
}

bool cubes_are_watched(struct fleet *fleet)
{
    const struct table *table = &fleet->cache->tables[KIND_GKE_SLICE];
    if (!table->listed || table->interrupted)
        requeue_next_step(fleet->step);
    return table->listed && !table->interrupted;
}

void cubes_note_sent(struct fleet *fleet, const struct write *write)
{
    struct known_slice *known = cubes_slice_named(fleet, write->name);
    known->may_exist |= write->type == WRITE_CREATE_GKE_SLICE;
    known->may_go |= write->type == WRITE_DELETE_GKE_SLICE;
}

/* For a creation, or the read that follows one whose outcome is not known. */
static void note_creation(struct known_slice *known, bool is_read, const struct outcome *outcome)
{
    enum result result = outcome->result;
    bool is_open = result == RESULT_UNKNOWN || result == (is_read ? RESULT_RETRY : RESULT_CONFLICT);
    backoff_set_in_flight(&known->creation, false);
    known->may_exist &= is_open;
    if (is_open || (!is_read && result != RESULT_APPLIED))
        backoff_fail(&known->creation, outcome);
}

void cubes_note_outcome(struct fleet *fleet, const struct in_flight *sent, const struct outcome *outcome)
{
    struct known_slice *known = cubes_slice_named(fleet, sent->key);
    if (!known)
        return;
    if (!sent->uid)
        note_creation(known, sent->type == WRITE_READ, outcome);
    else if (sent->type == WRITE_READ &&
             (outcome->result == RESULT_APPLIED || outcome->result == RESULT_REFUSED))
        known->read_for = sent->token;
    outdate_cubes(fleet, known);
}

/* The whole cube, unless the Slice is known to take only a part. */
static struct unit *part_in(struct unit *cube, const struct known_slice *known)
{
    const struct partition *first = known->partitions.at[0];
    for (size_t i = 0; known->partitions.len == 1 && i < cube->subslices.len; i++)
        if (str_eq(((struct unit *)cube->subslices.at[i])->summary.partition, first->id))
            return cube->subslices.at[i];
    return cube;
}

bool known_slice_is_reusable(const struct known_slice *known)
{
    const struct gke_slice *slice = known_slice_object(known);
    if (!slice || !slice->claim || !slice->is_ready || known_slice_is_leaving(known))
        return false;
    VEC_EACH(struct partition, partition, &known->partitions)
        if (!partition->cube || !str_eq(part_in(partition->cube, known)->summary.gke_slice, known->name))
            return false;
    return true;
}

struct vec cubes_units_of(struct fleet *fleet, const struct known_slice *known)
{
    struct vec units = {0};
    VEC_EACH(struct partition, partition, &known->partitions)
        if (partition->cube)
            step_push(fleet->step, &units, part_in(partition->cube, known));
    return units;
}

const struct known_slice *cubes_slice_on(const struct unit *unit)
{
    VEC_EACH(struct known_slice, known, &unit->parent->gke_slices)
        if ((known->entry || known->may_exist) && vec_has(&unit->overlapping, part_in(unit->parent, known)))
            return known;
    return NULL;
}

bool cubes_host_is_in_slice(const struct host *host)
{
    VEC_EACH(struct known_slice, known, &host->unit->gke_slices)
        if ((known->entry || known->may_exist) && vec_has(&part_in(host->unit, known)->hosts, host))
            return true;
    return false;
}

const struct known_slice *cubes_reusable_slice(const struct unit *unit, const struct shape *shape)
{
    VEC_EACH(struct known_slice, known, &unit->parent->gke_slices)
        if (known->entry && str_eq(known_slice_object(known)->topology, shape->topology) &&
            part_in(unit->parent, known) == unit && known_slice_is_reusable(known))
            return known;
    return NULL;
}

void cubes_fini(struct fleet *fleet)
{
    MAP_EACH(struct known_slice, known, &fleet->gke_slices)
        cubes_forget_slice(fleet, known);
}
