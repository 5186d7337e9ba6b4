#include "core/types/record.h"
#include "dashboard/dashboard.h"
#include "util/clock.h"
#include "views/data.h"
#include "views/facts.h"
#include "views/job.h"
#include "views/timeline.h"

/* What stopping it now would cost, or NULL. */
static const char *unsaved_work(struct cli *cli, const struct record *status, int64_t now_ms)
{
    if (!record_is_live(status) || !status->ready_ms)
        return NULL;
    bool has_saved = status->progress.checkpoint_ms > status->ready_ms;
    return textf(
        cli, "It has run for %s %s. That work is lost, unless it saves on SIGTERM.",
        words_duration(cli->arena, now_ms - (has_saved ? status->progress.checkpoint_ms : status->ready_ms)),
        has_saved ? "since its last checkpoint" : "without reporting a checkpoint");
}

/* Each command has the last word on whether it applies. */
static cJSON *actions_of(const struct tpu_job *job)
{
    bool is_suspended = job->status->phase == PHASE_SUSPENDED || job->suspend;
    cJSON *actions = json_array();
    if (!job_is_finished(job))
        json_push(actions, json_string(is_suspended ? "resume" : "suspend"));
    if (job->status->phase == PHASE_FAILED || record_is_live(job->status))
        json_push(actions, json_string("restart"));
    json_push(actions, json_string("delete"));
    return actions;
}

cJSON *job_page_render(struct cli *cli, const struct tpu_job *job)
{
    struct arena *arena = cli->arena;
    const struct progress *progress = &job->status->progress;
    int64_t now_ms = clock_now_ms();
    bool is_urgent = false;
    cJSON *page =
        JSON_OBJECT({"key", json_string(job->object.key)},
                    {"advice", data_text(arena, job_advice(arena, job, &is_urgent))},
                    {"attempts", timeline_to_json(arena, job->status)}, {"actions", actions_of(job)},
                    {"unsaved", data_text(arena, unsaved_work(cli, job->status, now_ms))},
                    {"checkpointAt", data_number(progress->checkpoint_ms)},
                    {"checkpointStep", data_number(progress->checkpoint_step)},
                    {"stepAt", data_number(progress->step_ms)}, {"step", data_number(progress->step)});
    json_set(page, "urgent", json_bool(is_urgent));
    label_list facts = facts_of(cli, job, now_ms);
    LIST_EACH(struct label, fact, facts)
        json_push(json_edit_list(page, "facts"),
                  JSON_ARRAY(json_string(fact->key), data_text(arena, fact->value)));
    return page;
}
