#include "cluster/selection.h"
#include "commands/commands.h"
#include "views/job.h"

static int suspend(struct subject *subject)
{
    const struct tpu_job *job = subject_job(subject);
    if (job_is_finished(job))
        return cli_fail(subject->cli, "job %s has already ended: it is %s", subject->name,
                        phase_names[job->status->phase]);
    if (job->workload && job->workload->kind == KIND_POD && job->status->attempt)
        return cli_fail(subject->cli,
                        "pod %s has started, and a pod cannot be resumed; suspend its Job, or delete it",
                        job->workload->name);
    return subject_change(subject, JSON_OBJECT({"suspend", json_bool(true)}),
                          job->suspend ? "is already suspended" : "suspended",
                          (struct goal){.phase = PHASE_SUSPENDED});
}

static int run(struct cli *cli)
{
    return selection_run(cli, (struct action){suspend, .suits = selection_is_unfinished});
}

const struct command suspend_command = {
    .name = "suspend",
    .operand = "[JOB...]",
    .summary = "Stop a job gracefully and free its slices",
    .details = "Its workers get SIGTERM and their grace period. It spends none of its restarts.",
    .examples = EXAMPLES("# Return once its slices are free", "kubectl tpu suspend llama --wait"),
    .flags = FLAGS(WAIT_FLAGS("its workers have stopped"), SELECTION_FLAGS),
    .formats = "json|yaml",
    .run = run,
};
