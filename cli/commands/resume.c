#include "cluster/selection.h"
#include "commands/commands.h"
#include "views/job.h"

static int resume(struct subject *subject)
{
    const struct tpu_job *job = subject_job(subject);
    if (job_is_finished(job))
        return cli_fail(subject->cli, "job %s has already ended: it is %s%s", subject->name,
                        phase_names[job->status->phase],
                        job->status->phase == PHASE_FAILED && !job->workload
                            ? "; 'kubectl tpu restart' queues it again"
                            : "");
    if (job->workload && !job->suspend && job->status->phase == PHASE_SUSPENDED)
        return cli_fail(subject->cli, "%s %s is suspended by its own spec.suspend; set that to false",
                        api_kinds[job->workload->kind].name, job->workload->name);
    return subject_change(subject, JSON_OBJECT({"suspend", json_bool(false)}),
                          job->suspend ? "resumed" : "is not suspended",
                          (struct goal){.phase = PHASE_RUNNING});
}

static int run(struct cli *cli)
{
    return selection_run(cli, (struct action){resume, .suits = selection_is_unfinished});
}

const struct command resume_command = {
    .name = "resume",
    .operand = "[JOB...]",
    .summary = "Queue a suspended job again",
    .details = "Its next attempt is told the last checkpoint that was reported.",
    .examples = EXAMPLES("# Show why it waits, until it runs", "kubectl tpu resume llama --wait"),
    .flags = FLAGS(WAIT_FLAGS("it runs"), SELECTION_FLAGS),
    .formats = "json|yaml",
    .run = run,
};
