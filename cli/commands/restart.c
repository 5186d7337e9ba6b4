#include "cluster/subject.h"
#include "commands/commands.h"
#include "util/clock.h"
#include "util/timefmt.h"

static int restart(struct subject *subject)
{
    const struct tpu_job *job = subject_job(subject);
    const struct record *status = &job->status;
    if (status->phase == PHASE_SUCCEEDED)
        return cli_fail(subject->cli, "job %s has succeeded and cannot run again; submit a new one",
                        subject->name);
    if (job->workload && (status->phase == PHASE_FAILED || job->workload->kind == KIND_POD))
        return cli_fail(subject->cli, "%s %s cannot run again; delete it and submit it anew",
                        api_kinds[job->workload->kind].name, job->workload->name);
    if (job->suspend && status->phase != PHASE_FAILED)
        return cli_fail(subject->cli, "job %s is suspended; 'kubectl tpu resume' queues it again",
                        subject->name);
    cJSON *spec = JSON_OBJECT({"restartRequest", json_string(time_text(clock_now_ms()).text)},
                              {"suspend", job->suspend ? json_bool(false) : NULL});
    bool waits = status->phase == PHASE_QUEUED || !status->phase;
    /* An attempt that is only claimed may be withdrawn, and its number used again. */
    return subject_change(subject, spec, waits ? "is still queued" : "restarted", PHASE_RUNNING,
                          status->attempt + (status->stage != STAGE_CLAIMED));
}

static int run(struct cli *cli)
{
    return subject_run(cli, cli->args.operand, restart);
}

const struct command restart_command = {
    .name = "restart",
    .operand = "JOB",
    .summary = "Restart a job on its slices, or queue a failed one again",
    .details =
        "The new attempt takes the job's present template. A failed job gets a fresh budget of restarts.",
    .examples =
        EXAMPLES("# Roll out a new image", "kubectl edit tsj llama", "kubectl tpu restart llama --wait"),
    .flags = WAIT_FLAGS("the new attempt runs"),
    .formats = "json|yaml",
    .run = run,
};
