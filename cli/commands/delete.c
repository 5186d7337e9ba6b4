#include "cluster/selection.h"
#include "commands/commands.h"

static int delete_subject(struct subject *subject)
{
    struct cli *cli = subject->cli;
    const struct workload_ref *workload = subject_job(subject)->workload;
    if (workload && workload->group)
        return cli_fail(cli, "job %s is one group of %s %s; scale or delete that", subject->name,
                        api_kinds[workload->kind].name, workload->name);
    /* A job that stands for a workload would only be made again. */
    enum kind kind = workload ? workload->kind : KIND_JOB;
    const char *path =
        api_path(cli->arena, kind, subject->namespace, workload ? workload->name : subject->name);
    cJSON *options = JSON_OBJECT(
        {"propagationPolicy", json_string("Background")},
        {"preconditions", JSON_OBJECT({"uid", json_string(workload ? workload->uid : subject->uid)})});
    struct reply reply = cluster_send(cli, cluster_request(cli, "DELETE", path, options));
    if (!reply_is_ok(reply) && reply.code != 404)
        return cli_fail(cli, "%s", reply.message);
    if (workload)
        cli_print_line(cli, textf(cli, "%s %s deleted", api_kinds[kind].name, workload->name));
    else
        cli_print_line(cli, textf(cli, "tpuslicejob.slicegate.dev/%s deleted", subject->name));
    return subject_expect(subject, (struct goal){.is_gone = true});
}

static int run(struct cli *cli)
{
    return selection_run(cli, (struct action){delete_subject, .question = "Delete", .takes_all = true});
}

const struct command delete_command = {
    .name = "delete",
    .operand = "[JOB...]",
    .summary = "Stop jobs and remove them",
    .details = "Workers get SIGTERM and their grace period. For a job that stands for a JobSet or another "
               "workload, that is "
               "deleted. What they used stays in the usage history.",
    .examples = EXAMPLES("# Two jobs", "kubectl tpu delete llama vit", "# A whole sweep",
                         "kubectl tpu delete --sweep tune"),
    .flags = FLAGS(WAIT_FLAGS("they are gone"), SELECTION_FLAGS, {"all", 0, NULL, "Every job"},
                   {"yes", 'y', NULL, "Do not ask before deleting what flags select"}),
    .run = run,
};
