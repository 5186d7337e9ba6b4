#include "cluster/selection.h"
#include "commands/commands.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

/* NULL for none, and for what cannot be a checkpoint. */
static const char *checkpoint_of(const struct subject *subject, const char *from)
{
    const char *dir = subject_job(subject)->checkpoint_dir;
    if (!*from || !str_is_printable(from) || str_eq(from, "none"))
        return NULL;
    if (*from == '/' || str_contains(from, "://"))
        return from;
    return dir ? textf(subject->cli, "%s%s%s", dir, str_ends(dir, "/") ? "" : "/", from) : NULL;
}

/* One that has yet to be carried out still holds for a plain restart. */
static cJSON *rollback(const struct subject *subject, const char *from, const char *request)
{
    const struct tpu_job *job = subject_job(subject);
    if (!from)
        return job->rolls_back && !str_eq(job->restart_request, job->status->restart_request)
                   ? JSON_OBJECT({"restartRequest", json_string(request)})
                   : cJSON_CreateNull();
    const char *checkpoint = checkpoint_of(subject, from);
    return JSON_OBJECT({"restartRequest", json_string(request)},
                       {"checkpoint", checkpoint ? json_string(checkpoint) : cJSON_CreateNull()});
}

static int restart(struct subject *subject)
{
    const struct tpu_job *job = subject_job(subject);
    const struct record *status = job->status;
    if (status->phase == PHASE_SUCCEEDED)
        return cli_fail(subject->cli, "job %s has succeeded and cannot run again; submit a new one",
                        subject->name);
    if (job->workload && (status->phase == PHASE_FAILED || job->workload->kind == KIND_POD))
        return cli_fail(subject->cli, "%s %s cannot run again; delete it and submit it anew",
                        api_kinds[job->workload->kind].name, job->workload->name);
    const char *from = args_text(&subject->cli->args, "from");
    if (from && job->workload)
        return cli_fail(subject->cli,
                        "--from needs a TpuSliceJob: the pods of %s %s are not told where to resume",
                        api_kinds[job->workload->kind].name, job->workload->name);
    if (from && !checkpoint_of(subject, from) && !str_eq(from, "none"))
        return cli_fail(
            subject->cli,
            "--from: \"%s\" is no checkpoint; give a whole path such as gs://bucket/run/1200, a name "
            "within spec.checkpoint.dir, or none",
            str_tidy(subject->cli->arena, from, 100));
    if (job->suspend && status->phase != PHASE_FAILED && !from)
        return cli_fail(subject->cli, "job %s is suspended; 'kubectl tpu resume' queues it again",
                        subject->name);
    struct time_text request = time_text(clock_now_ms());
    cJSON *spec = JSON_OBJECT({"restartRequest", json_string(request.text)},
                              {"suspend", job->suspend ? json_bool(false) : NULL},
                              {"rollback", rollback(subject, from, request.text)});
    bool waits = status->phase == PHASE_QUEUED || !status->phase;
    /* An attempt that is only claimed may be withdrawn, and its number used again. */
    return subject_change(
        subject, spec,
        from    ? "rolled back"
        : waits ? "is still queued"
                : "restarted",
        (struct goal){PHASE_RUNNING, .attempt = status->attempt + (status->stage != STAGE_CLAIMED)});
}

static bool has_not_succeeded(const struct tpu_job *job)
{
    return job->status->phase != PHASE_SUCCEEDED;
}

static int run(struct cli *cli)
{
    return selection_run(cli, (struct action){restart, .suits = has_not_succeeded});
}

const struct command restart_command = {
    .name = "restart",
    .operand = "[JOB...]",
    .summary = "Restart a job on its slices, or queue a failed one again",
    .details =
        "The new attempt takes the job's present template. A failed job gets a fresh budget of restarts.",
    .examples = EXAMPLES(
        "# Roll out a new image", "kubectl edit tsj llama", "kubectl tpu restart llama --wait",
        "# Go back to an earlier checkpoint", "kubectl tpu restart llama --from gs://bucket/llama/1200",
        "# Run the failed jobs of a sweep again", "kubectl tpu restart --sweep tune --failed"),
    .flags = FLAGS({"from", 0, "CHECKPOINT",
                    "Resume from this path, or name in the job's directory; none starts afresh"},
                   WAIT_FLAGS("the new attempt runs"), SELECTION_FLAGS),
    .formats = "json|yaml",
    .run = run,
};
