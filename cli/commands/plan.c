#include <inttypes.h>
#include <string.h>

#include "commands/commands.h"
#include "core/types/record.h"
#include "misspelt.h"
#include "plan/rehearsal.h"
#include "views/job.h"
#include "views/quotas.h"

enum forecast {
    FORECAST_STARTS,
    FORECAST_PREEMPTED,
    FORECAST_STOPS,
    FORECAST_WAITS,
    FORECAST_REFUSED,
    FORECAST_UNCHANGED,
    FORECAST_COUNT
};

static const struct {
    const char *name, *style, *tally;
} forecasts[FORECAST_COUNT] = {
    [FORECAST_STARTS] = {"starts", GREEN, "to start"}, [FORECAST_PREEMPTED] = {"preempted", RED, "preempted"},
    [FORECAST_STOPS] = {"stops", YELLOW, "to stop"},   [FORECAST_WAITS] = {"waits", YELLOW, "to wait"},
    [FORECAST_REFUSED] = {"refused", RED, "refused"},  [FORECAST_UNCHANGED] = {"unchanged", DIM, "unchanged"},
};

struct change {
    enum forecast forecast;
    const struct tpu_job *job;   /* as it would be */
    const struct attempt *ended; /* the one that is running now, if it would end */
};

struct plan {
    struct rehearsal rehearsal;
    struct vec before, after, cohorts, queues; /* own their objects */
    struct vec changes;
    bool has_quotas;
};

static const char *reason_of(const struct tpu_job *job)
{
    const struct condition *situation = job ? job_situation(job) : NULL;
    return situation ? situation->reason : NULL;
}

/* `before` is NULL for a new job. FORECAST_COUNT: it is not worth a word. */
static struct change change_of(const struct tpu_job *before, const struct tpu_job *after, bool applied)
{
    const struct record *status = after->status;
    bool ran = before && record_is_live(before->status);
    struct change change = {applied ? FORECAST_UNCHANGED : FORECAST_COUNT, after, NULL};
    LIST_EACH(struct attempt, attempt, status->history)
        if (ran && attempt->number == before->status->attempt && attempt->cause &&
            attempt->cause != CAUSE_COMPLETED)
            change.ended = attempt;
    if (change.ended)
        change.forecast = change.ended->cause == CAUSE_PREEMPTED ? FORECAST_PREEMPTED : FORECAST_STOPS;
    else if (record_is_live(status))
        change.forecast = ran ? change.forecast : FORECAST_STARTS;
    else if (!job_is_finished(after) && (applied || !str_eq(reason_of(before), reason_of(after))))
        change.forecast =
            condition_is_true(status->conditions, "Accepted") ? FORECAST_WAITS : FORECAST_REFUSED;
    return change;
}

static int change_order(const void *left, const void *right)
{
    const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;
    return a->forecast != b->forecast ? COMPARE(a->forecast, b->forecast)
                                      : strverscmp(a->job->object.key, b->job->object.key);
}

static void compare(struct cli *cli, struct plan *plan)
{
    struct map before = {0};
    VEC_EACH(struct object, job, &plan->before)
        map_put(&before, job->key, job);
    VEC_EACH(struct tpu_job, job, &plan->after) {
        const char *key = job->object.key;
        struct change change = change_of(map_get(&before, key), job, map_get(&plan->rehearsal.applied, key));
        if (change.forecast != FORECAST_COUNT && !job->object.deleted_ms)
            vec_push_in(cli->arena, &plan->changes, arena_copy(cli->arena, &change, 1, sizeof change));
    }
    vec_sort(&plan->changes, change_order);
    map_fini(&before);
}

/* Where it would be in the end. */
static const char *prospect_of(struct cli *cli, const struct change *change)
{
    const struct tpu_job *job = change->job;
    const struct condition *situation = job_situation(job);
    if (record_is_live(job->status))
        return textf(cli, "on %s (%s, flavor %s)", words_slices(cli->arena, job_slices(cli->arena, job), 8),
                     job_shape_text(cli->arena, job), str_or(job->status->flavor, ""));
    return situation ? textf(cli, "%s: %s", situation->reason, str_or(situation->message, "")) : "";
}

static cJSON *change_to_json(const struct change *change)
{
    const struct tpu_job *job = change->job;
    const struct condition *situation = record_is_live(job->status) ? NULL : job_situation(job);
    cJSON *slices = json_array();
    LIST_EACH(struct holding, holding, job->status->slices)
        json_push(slices, json_string(holding->name));
    return JSON_OBJECT(
        {"namespace", json_string(job->object.namespace)}, {"name", json_string(job->object.name)},
        {"outcome", json_string(forecasts[change->forecast].name)},
        {"queue", json_string(job->status->queue)}, {"flavor", json_string(job->status->flavor)},
        {"slices", slices}, {"ended", json_string(change->ended ? change->ended->message : NULL)},
        {"reason", json_string(situation ? situation->reason : NULL)},
        {"message", json_string(situation ? situation->message : NULL)});
}

static int key_order(const void *a, const void *b)
{
    return strverscmp((*(struct object *const *)a)->key, (*(struct object *const *)b)->key);
}

static void draw_quotas(struct plan *plan, struct page *page)
{
    replica_decode(&plan->rehearsal.replica, KIND_COHORT, &plan->cohorts);
    replica_decode(&plan->rehearsal.replica, KIND_QUEUE, &plan->queues);
    vec_sort(&plan->cohorts, key_order);
    vec_sort(&plan->queues, key_order);
    page_gap(page);
    quotas_draw(page, &plan->cohorts, &plan->queues);
}

static void draw(struct cli *cli, struct plan *plan, struct page *page)
{
    struct grid grid = GRID(page, "JOB", "OUTCOME", "DETAIL");
    size_t counts[FORECAST_COUNT] = {0};
    VEC_EACH(struct change, change, &plan->changes) {
        const char *prospect = prospect_of(cli, change);
        counts[change->forecast]++;
        GRID_ROW(&grid, change->job->object.key,
                 textf(cli, "%s%s", forecasts[change->forecast].style, forecasts[change->forecast].name),
                 change->ended ? change->ended->message : prospect);
        if (change->ended)
            GRID_ROW(&grid, NULL, record_is_live(change->job->status) ? DIM "then starts" : DIM "then waits",
                     prospect);
    }
    grid_draw(&grid, "");
    if (plan->has_quotas)
        draw_quotas(plan, page);
    text_list tallies = {0};
    for (enum forecast forecast = 0; forecast < FORECAST_COUNT; forecast++)
        if (counts[forecast])
            words_add(cli->arena, &tallies,
                      textf(cli, "%zu %s", counts[forecast], forecasts[forecast].tally));
    page_gap(page);
    page_wrap(page, "",
              textf(cli, BOLD "Plan: %s. " PLAIN "Nothing was changed.",
                    str_or(words_list(cli->arena, tallies, FORECAST_COUNT), "no job is affected")));
}

static int apply(struct cli *cli, struct plan *plan, const cJSON *documents)
{
    static const enum kind kinds[] = {KIND_JOB,   KIND_QUEUE,          KIND_COHORT, KIND_FLAVOR,
                                      KIND_SLICE, KIND_PRIORITY_CLASS, KIND_JOBSET, KIND_BATCH_JOB,
                                      KIND_POD,   KIND_RAY_JOB};
    const cJSON *document;
    int failures = 0;
    cJSON_ArrayForEach(document, documents) {
        const char *name = json_text_at(document, "kind");
        const char *mistake =
            name ? misspelt_kind(cli->arena, json_text_at(document, "apiVersion"), name) : NULL;
        size_t i = 0;
        while (i < ARRAY_LEN(kinds) && !str_eq(name, api_kinds[kinds[i]].name))
            i++;
        if (i < ARRAY_LEN(kinds) && rehearsal_takes(&plan->rehearsal, kinds[i], document)) {
            plan->has_quotas = plan->has_quotas || kinds[i] == KIND_QUEUE || kinds[i] == KIND_COHORT;
            failures += rehearsal_apply(&plan->rehearsal, kinds[i], document);
        } else if (str_ends(name, "List") && cJSON_IsArray(json_get(document, "items"))) {
            failures += apply(cli, plan, json_get(document, "items"));
        } else if (mistake) {
            failures += cli_fail(cli, "%s %s: %s", name,
                                 str_or(json_text_at(document, "metadata.name"), "without a name"), mistake);
        } else if (name) {
            cli_note(cli, "%s %s is left out of the plan%s.", name,
                     str_or(json_text_at(document, "metadata.name"), ""),
                     str_eq(name, "JobSet")
                         ? "; its namespace is not managed, and 'kubectl tpu convert' turns it into a job"
                         : "");
        } else {
            failures += cli_fail(cli, "a document has no kind");
        }
    }
    return failures ? EXIT_FAILED : EXIT_OK;
}

static int make_plan(struct cli *cli, struct plan *plan, const cJSON *documents)
{
    if (rehearsal_open(cli, &plan->rehearsal))
        return EXIT_FAILED;
    replica_decode(&plan->rehearsal.replica, KIND_JOB, &plan->before);
    if (apply(cli, plan, documents) || rehearsal_finish(&plan->rehearsal))
        return EXIT_FAILED;
    replica_decode(&plan->rehearsal.replica, KIND_JOB, &plan->after);
    compare(cli, plan);
    if (cli_format(cli)) {
        cJSON *items = json_array();
        VEC_EACH(struct change, change, &plan->changes)
            json_push(items, change_to_json(change));
        return cli_print_data(cli, JSON_OBJECT({"items", items}));
    }
    struct page page = page_for(cli->arena, stdout);
    draw(cli, plan, &page);
    page_print(&page, stdout);
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    const cJSON *documents = NULL;
    int status = cli_read_files(cli, &documents);
    if (status)
        return status;
    struct plan plan = {0};
    status = make_plan(cli, &plan, documents);
    struct vec *lists[] = {&plan.before, &plan.after, &plan.cohorts, &plan.queues};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        VEC_EACH(struct object, object, lists[i])
            object_free(object);
        vec_fini(lists[i]);
    }
    rehearsal_fini(&plan.rehearsal);
    return status;
}

const struct command plan_command = {
    .name = "plan",
    .summary = "Show what applying these jobs or quotas would do",
    .details = "It runs the controller's own logic on a copy of the cluster, taking the objects in order, "
               "and writes "
               "nothing. It needs the right to read the whole cluster.",
    .examples = EXAMPLES("# Would it start, and who would be preempted?", "kubectl tpu plan -f job.yaml",
                         "# What a change of quota would set off", "kubectl tpu plan -f queues.yaml"),
    .flags = FLAGS({"filename", 'f', "FILE", "YAML or JSON, or - for standard input; may be repeated"},
                   {"fair-sharing", 0, NULL, "As the controller's flag (default: as in its pod)"},
                   {"maintenance-lead", 0, "TIME", "Likewise"}),
    .formats = "json|yaml",
    .run = run,
};
