#include <inttypes.h>

#include "api/decode.h"
#include "cluster/selection.h"
#include "commands/commands.h"
#include "core/types/shape.h"
#include "views/job.h"

/* An elastic job keeps those of its counts that are not too large, and its former most among them. */
static cJSON *elastic_for(const struct tpu_job *job, int64_t slices)
{
    if (!job->slice_counts.len)
        return NULL;
    cJSON *counts = json_array();
    LIST_EACH(int64_t, count, job->slice_counts)
        if (*count < MIN(slices, job->slices))
            json_push(counts, json_int(*count));
    if (job->slices < slices || !counts->child)
        json_push(counts, json_int(MIN(slices, job->slices)));
    return JSON_OBJECT({"sliceCounts", counts});
}

static int resize(struct subject *subject)
{
    struct cli *cli = subject->cli;
    const struct tpu_job *job = subject_job(subject);
    int64_t slices = args_number(&cli->args, "slices", 0);
    struct shape shape;
    if (job->workload)
        return cli_fail(cli, "job %s stands for %s %s, and only that can say how many slices it has",
                        subject->name, api_kinds[job->workload->kind].name, job->workload->name);
    if (job->status->phase == PHASE_SUCCEEDED)
        return cli_fail(cli, "job %s has succeeded and cannot run again; submit a new one", subject->name);
    if (slices > 1 &&
        !shape_resolve(cli->arena, job->accelerator, job->topology, job->template.chips, &shape) &&
        shape_hosts(&shape) == 1)
        return cli_fail(cli, "--slices: more than one needs a multi-host shape, and %s is one host",
                        shape_text(cli->arena, &shape));
    const char *count = words_count(cli->arena, slices, "slice");
    return subject_change(
        subject, JSON_OBJECT({"slices", json_int(slices)}, {"elastic", elastic_for(job, slices)}),
        textf(cli, slices == job->slices ? "already asks for %s" : "now asks for %s", count),
        (struct goal){PHASE_RUNNING, .slices = slices});
}

static int run(struct cli *cli)
{
    int64_t slices = args_number(&cli->args, "slices", 0);
    if (slices < 1 || slices > MOST_SLICES)
        return cli_misuse(cli, "--slices needs a count from 1 to %d, as in --slices 4", MOST_SLICES);
    return selection_run(cli, (struct action){resize, .suits = selection_is_unfinished});
}

const struct command resize_command = {
    .name = "resize",
    .operand = "[JOB...]",
    .summary = "Change how many slices a job runs on",
    .details =
        "A running job goes on until the new slices are free and it has committed a checkpoint, and then "
        "restarts. That spends none of its restarts.",
    .examples = EXAMPLES("# Return once it runs on four", "kubectl tpu resize llama --slices 4 --wait"),
    .flags = FLAGS({"slices", 0, "N", "The new count; for an elastic job, the most"},
                   WAIT_FLAGS("it runs on that many"), SELECTION_FLAGS),
    .formats = "json|yaml",
    .run = run,
};
