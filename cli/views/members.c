#include "views/members.h"

#include <inttypes.h>

#include "core/types/keys.h"
#include "core/types/names.h"

static const char *slice_of(const struct tpu_job *job, const struct pod *pod, const char *pool)
{
    LIST_EACH(struct attempt, attempt, job->status->history) {
        if (attempt->number != pod->ownership.attempt)
            continue;
        /* A gang may have several replicatedJobs with chips, each of which counts from 0. */
        if (job->workload)
            return attempt->slices.len == 1 ? attempt->slices.at[0] : pool;
        return (size_t)pod->slice_index < attempt->slices.len ? attempt->slices.at[pod->slice_index] : NULL;
    }
    return NULL;
}

static const char *selected(const cJSON *pod, const char *key)
{
    return cJSON_GetStringValue(json_get(json_at(pod, "spec.nodeSelector"), key));
}

/* Labels alone may have been copied. */
static bool is_owned(const struct tpu_job *job, const struct ownership *ownership)
{
    if (job->workload) /* the admission policies guard its labels */
        return true;
    return str_eq(ownership->owner_uid, job->object.uid) ||
           (names_is_jobset_of(&job->object, ownership->jobset) &&
            names_is_batch_job_of(ownership->jobset, ownership->owner_name));
}

static struct member *read_member(struct arena *arena, const struct tpu_job *job, const struct item *item)
{
    const struct pod *pod = (const struct pod *)item->object;
    const cJSON *index = json_get(json_at(item->json, "metadata.annotations"), ANNOTATION_POD_INDEX);
    if (!pod->ownership.attempt || !(pod->replicated_job || job->workload) || !is_owned(job, &pod->ownership))
        return NULL;
    struct member *member = arena_alloc(arena, 1, sizeof *member);
    member->pod = pod;
    member->json = item->json;
    str_to_int(cJSON_GetStringValue(index), &member->index);
    if (pod->group)
        member->index = pod->group->position;
    if (pod->wants_chips) {
        member->name =
            arena_printf(arena, "%" PRId64 "/%" PRId64,
                         job->workload && job->workload->group ? 0 : MAX(pod->slice_index, 0), member->index);
        member->slice = slice_of(
            job, pod, str_or(selected(item->json, LABEL_GKE_SLICE), selected(item->json, LABEL_POOL)));
    } else {
        member->companion = pod->replicated_job;
        member->name = arena_printf(arena, "%s/%" PRId64, pod->replicated_job, member->index);
    }
    return member;
}

static int member_order(const void *left, const void *right)
{
    const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;
    if (a->pod->ownership.attempt != b->pod->ownership.attempt)
        return COMPARE(a->pod->ownership.attempt, b->pod->ownership.attempt);
    if (!str_eq(a->companion, b->companion))
        return str_order(a->companion, b->companion);
    if (a->pod->slice_index != b->pod->slice_index)
        return COMPARE(a->pod->slice_index, b->pod->slice_index);
    if (a->index != b->index)
        return COMPARE(a->index, b->index);
    return str_order(a->pod->object.name, b->pod->object.name);
}

struct vec members_of(const struct subject *subject)
{
    struct arena *arena = subject->cli->arena;
    const struct tpu_job *job = subject_job(subject);
    struct vec members = {0};
    MAP_EACH(struct item, item, &subject->store.shelves[KIND_POD].items) {
        struct member *member = job ? read_member(arena, job, item) : NULL;
        if (member)
            vec_push_in(arena, &members, member);
    }
    vec_sort(&members, member_order);
    return members;
}

struct vec members_latest(const struct subject *subject)
{
    struct vec all = members_of(subject), latest = {0};
    const struct member *last = vec_get(&all, all.len - 1);
    VEC_EACH(struct member, member, &all)
        if (last && member->pod->ownership.attempt == last->pod->ownership.attempt)
            vec_push_in(subject->cli->arena, &latest, member);
    return latest;
}

struct state {
    const char *style, *name;
};

static struct state state_of(const struct pod *pod)
{
    if (pod->phase == POD_FAILED || pod->failures.len)
        return (struct state){RED, "Failed"};
    if (pod->phase == POD_SUCCEEDED)
        return (struct state){GREEN, "Succeeded"};
    if (pod->object.deleted_ms)
        return (struct state){YELLOW, "Stopping"};
    if (pod->phase == POD_RUNNING)
        return pod->ready ? (struct state){GREEN, "Running"} : (struct state){CYAN, "NotReady"};
    return (struct state){CYAN, pod->node ? "Starting" : "Pending"};
}

void members_draw(struct page *page, const struct vec *members)
{
    struct arena *arena = page->arena;
    struct grid grid = GRID(page, "WORKER", "?SLICE", "HOST", "STATE", "?POD");
    VEC_EACH(struct member, member, members) {
        const struct pod *pod = member->pod;
        struct state state = state_of(pod);
        const char *code =
            pod->failures.len ? arena_printf(arena, " (%" PRId64 ")", pod->failures.at->exit_code) : "";
        GRID_ROW(&grid, member->name, member->slice ? words_slice(arena, member->slice) : DIM "-",
                 str_or(pod->node, DIM "-"), arena_printf(arena, "%s%s%s", state.style, state.name, code),
                 arena_printf(arena, DIM "%s", pod->object.name));
    }
    grid_draw(&grid, "  ");
}

cJSON *members_to_json(const struct vec *members)
{
    cJSON *list = json_array();
    VEC_EACH(struct member, member, members) {
        const struct pod *pod = member->pod;
        json_push(list, JSON_OBJECT({"worker", json_string(member->name)},
                                    {"companion", json_string(member->companion)},
                                    {"attempt", json_int(pod->ownership.attempt)},
                                    {"slice", json_string(member->slice)}, {"host", json_string(pod->node)},
                                    {"pod", json_string(pod->object.name)},
                                    {"state", json_string(state_of(pod).name)}));
    }
    return list;
}
