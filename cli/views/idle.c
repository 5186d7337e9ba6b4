#include "views/idle.h"

#include "core/types/record.h"
#include "views/data.h"
#include "views/fleet.h"
#include "views/job.h"

/* Where several apply to a free slice, the first does. */
enum idleness {
    WORKS,
    BROKEN,
    HELD,
    STARTING,
    RESERVED,
    SAVED_UP,
    TOO_FEW,
    NO_QUOTA,
    LIMITED,
    UNWANTED,
    FREE,
    IDLENESSES
};

static const struct {
    const char *name, *text;
    const char *reasons[2]; /* of the jobs that wait for such slices */
} causes[IDLENESSES] = {
    [BROKEN] = {"broken", "Unhealthy or quarantined", {0}},
    [HELD] = {"held", "Held by an administrator", {0}},
    [STARTING] = {"starting", "Their jobs are starting or recovering", {0}},
    [RESERVED] = {"reserved", "Reserved for a job that waits for the rest of its slices", {0}},
    [SAVED_UP] = {"turn", "Jobs for them wait behind an older one", {"WaitingForTurn"}},
    [TOO_FEW] = {"few",
                 "Too few, or unsuitable, for the jobs that wait",
                 {"WaitingForSlices", NO_MATCHING_SLICES}},
    [NO_QUOTA] = {"quota", "Jobs for them lack quota", {"WaitingForQuota", EXCEEDS_QUOTA}},
    [LIMITED] = {"limit",
                 "Jobs for them are at a limit, or their queue is stopped",
                 {JOB_LIMIT, "QueueStopped"}},
    [UNWANTED] = {"unwanted", "No job is waiting for this shape", {0}},
    [FREE] = {"free", "Free", {0}},
};

struct demand {
    struct arena *arena;
    struct map by_name; /* an enum idleness for each slice, shape or generation that is wanted */
};

static void note(struct demand *demand, const char *name, enum idleness cause)
{
    enum idleness *known = map_get(&demand->by_name, name);
    if (!known)
        map_put(&demand->by_name, name, known = arena_copy(demand->arena, &cause, 1, sizeof cause));
    *known = MIN(*known, cause);
}

/* Without a topology for cubes, which serve them all. */
static const char *shape_key(struct arena *arena, const char *accelerator, const char *topology)
{
    return arena_printf(arena, "%s %s", str_or(accelerator, ""), str_or(topology, ""));
}

static void note_job(struct demand *demand, const struct tpu_job *job)
{
    const struct record *status = job->status;
    const struct condition *situation = job_situation(job);
    LIST_EACH(const char *, name, status->reservation.slices)
        note(demand, *name, RESERVED);
    for (enum idleness cause = SAVED_UP; situation && cause <= LIMITED; cause++) {
        if (!str_eq(situation->reason, causes[cause].reasons[0]) &&
            !str_eq(situation->reason, causes[cause].reasons[1]))
            continue;
        note(demand, shape_key(demand->arena, status->accelerator, status->topology), cause);
        note(demand, shape_key(demand->arena, status->accelerator, NULL), cause);
    }
}

static enum idleness idleness_of(const struct demand *demand, const struct shelf *jobs,
                                 const struct tpu_slice *slice)
{
    const struct slice_status *status = &slice->status;
    if (status->state == STATE_UNHEALTHY || status->state == STATE_QUARANTINED)
        return BROKEN;
    LIST_EACH(const char *, key, status->holders) {
        const struct item *holder = map_get(&jobs->items, *key);
        if (!holder || ((const struct tpu_job *)holder->object)->status->phase == PHASE_RUNNING)
            return WORKS;
    }
    if (status->state != STATE_FREE)
        return status->holders.len ? STARTING : status->state == STATE_HELD ? HELD : WORKS;
    const enum idleness *cause = map_get(&demand->by_name, slice->object.name);
    if (!cause)
        cause = map_get(&demand->by_name, shape_key(demand->arena, status->accelerator,
                                                    status->block ? NULL : status->topology));
    return cause ? *cause : jobs->loaded && !jobs->query.namespace ? UNWANTED : FREE;
}

cJSON *idle_to_json(struct arena *arena, const struct store *store)
{
    struct demand demand = {.arena = arena};
    MAP_EACH(struct item, item, &store->shelves[KIND_JOB].items)
        note_job(&demand, (const struct tpu_job *)item->object);
    text_list names[IDLENESSES] = {0};
    int64_t chips[IDLENESSES] = {0};
    MAP_EACH(struct item, item, &store->shelves[KIND_SLICE].items) {
        const struct tpu_slice *slice = (const struct tpu_slice *)item->object;
        enum idleness cause = idleness_of(&demand, &store->shelves[KIND_JOB], slice);
        words_add(arena, &names[cause], slice->object.name);
        chips[cause] += fleet_chips(arena, &slice->status);
    }
    map_fini(&demand.by_name);
    cJSON *list = json_array();
    for (enum idleness cause = BROKEN; cause < IDLENESSES; cause++)
        if (chips[cause])
            json_push(list,
                      JSON_OBJECT({"name", json_string(causes[cause].name)},
                                  {"text", json_string(causes[cause].text)},
                                  {"chips", json_int(chips[cause])}, {"slices", data_texts(names[cause])}));
    return list;
}
