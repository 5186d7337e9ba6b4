/* The variables that workers are given. */
#include <inttypes.h>

#include "api/read.h"
#include "api/report.h"
#include "api/worker.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "util/buf.h"
#include "util/str.h"

#define SLICE_INDEX "SLICEGATE_SLICE_INDEX"
#define SLICE_INDEX_FIELD "metadata.labels['" LABEL_JOB_INDEX "']"
#define WORKER_INDEX_FIELD "metadata.annotations['" ANNOTATION_POD_INDEX "']"

struct variables {
    struct arena *arena;
    const cJSON *theirs;
    cJSON *before, *after; /* ours */
};

static void add(const struct variables *variables, cJSON *list, const char *name, const char *key,
                cJSON *value)
{
    if (find_named(variables->theirs, name))
        cJSON_Delete(value);
    else
        json_push(list, JSON_OBJECT({"name", json_string(name)}, {key, value}));
}

/* The kubelet would expand "$(NAME)" and halve "$$". */
static void add_text(const struct variables *variables, const char *name, const char *text)
{
    struct buf escaped = {0};
    for (const char *c = str_or(text, ""); *c; c++) {
        if (c[0] == '$' && (c[1] == '$' || c[1] == '('))
            buf_puts(&escaped, "$");
        buf_add(&escaped, c, 1);
    }
    add(variables, variables->before, name, "value", json_string(buf_text(&escaped)));
    buf_fini(&escaped);
}

static void add_number(const struct variables *variables, const char *name, int64_t number)
{
    add_text(variables, name, arena_printf(variables->arena, "%" PRId64, number));
}

static void add_field(const struct variables *variables, const char *name, const char *path)
{
    add(variables, variables->before, name, "valueFrom",
        JSON_OBJECT({"fieldRef", JSON_OBJECT({"fieldPath", json_string(path)})}));
}

static const char *first_worker(struct arena *arena, const struct launch *launch)
{
    return arena_printf(arena, "%s-0.%s", names_batch_job(arena, launch->job, launch->jobset_name, 0),
                        launch->jobset_name);
}

static const char *coordinator(struct arena *arena, const struct launch *launch)
{
    LIST_EACH(struct companion, companion, launch->job->companions)
        if (companion->leader)
            return arena_printf(arena, "%s-0.%s", names_companion_job(arena, companion, launch->jobset_name),
                                launch->jobset_name);
    return first_worker(arena, launch);
}

static void add_ours(const struct variables *variables, const struct rendering *rendering, bool is_companion)
{
    const struct launch *launch = rendering->launch;
    const struct tpu_job *job = launch->job;
    add_text(variables, "SLICEGATE_JOB", job->object.name);
    add_number(variables, "SLICEGATE_ATTEMPT", launch->attempt);
    add_text(variables, "SLICEGATE_RESTART_CAUSE", cause_names[launch->previous_cause]);
    add_text(variables, "SLICEGATE_CHECKPOINT_DIR", job->checkpoint_dir);
    add_text(variables, "SLICEGATE_RESUME_FROM", launch->resume_from);
    if (launch->is_rolled_back)
        add_text(variables, "SLICEGATE_ROLLED_BACK", "true");
    if (!is_companion)
        add_field(variables, SLICE_INDEX, SLICE_INDEX_FIELD);
    add_number(variables, "SLICEGATE_SLICE_COUNT", launch->slices);
    if (!is_companion)
        add_field(variables, "SLICEGATE_WORKER_INDEX", WORKER_INDEX_FIELD);
    add_number(variables, "SLICEGATE_WORKER_COUNT", launch->hosts);
    add_text(variables, "SLICEGATE_COORDINATOR", coordinator(variables->arena, launch));
    add_text(variables, "SLICEGATE_PROGRESS_URL",
             arena_printf(variables->arena, "%s" REPORT_ROUTE "%s", rendering->settings->progress_url,
                          job->object.key));
    add_text(variables, "SLICEGATE_TOKEN", rendering->token);
}

/* All slices share one template, so the kubelet fills in the slice's index. */
static void add_hostnames(const struct variables *variables, const struct launch *launch)
{
    const char *slice = launch->slices > 1 ? "$(" SLICE_INDEX ")" : "0";
    struct buf names = {0};
    for (int64_t host = 0; host < launch->hosts; host++)
        buf_printf(&names, "%s%s-%s-%s-%" PRId64 ".%s", host ? "," : "", launch->jobset_name,
                   launch->job->replicated_job, slice, host, launch->jobset_name);
    /* A variable can refer only to earlier ones. */
    cJSON *list = find_named(variables->theirs, SLICE_INDEX) ? variables->after : variables->before;
    add(variables, list, "TPU_WORKER_HOSTNAMES", "value", json_string(buf_text(&names)));
    buf_fini(&names);
}

/* What GKE's webhook would add. */
static void add_libtpu(const struct variables *variables, const struct launch *launch)
{
    add_field(variables, "TPU_WORKER_ID", WORKER_INDEX_FIELD);
    add_hostnames(variables, launch);
    if (launch->slices > 1) {
        add_number(variables, "MEGASCALE_NUM_SLICES", launch->slices);
        add_field(variables, "MEGASCALE_SLICE_ID", SLICE_INDEX_FIELD);
        add_text(variables, "MEGASCALE_COORDINATOR_ADDRESS", first_worker(variables->arena, launch));
    }
}

static void move_items(cJSON *from, cJSON *to)
{
    while (from->child)
        json_push(to, cJSON_DetachItemViaPointer(from, from->child));
}

void worker_add_variables(const struct rendering *rendering, cJSON *container, bool is_companion)
{
    cJSON *theirs = json_edit_list(container, "env");
    struct variables variables = {rendering->arena, theirs, json_array(), json_array()};
    add_ours(&variables, rendering, is_companion);
    if (rendering->settings->tpu_env && container_wants_chips(container))
        add_libtpu(&variables, rendering->launch);
    move_items(theirs, variables.before);
    move_items(variables.after, variables.before);
    cJSON_Delete(variables.after);
    json_set(container, "env", variables.before);
}
