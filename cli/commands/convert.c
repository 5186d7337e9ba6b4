#include "convert/convert.h"

#include <string.h>

#include "commands/commands.h"

static int run(struct cli *cli)
{
    const cJSON *documents = NULL;
    int status = cli_read_files(cli, &documents);
    if (status)
        return status;
    struct vec notes = {0};
    const char *error = "";
    cJSON *objects = convert_documents(documents, cli->arena, &notes, &error);
    VEC_EACH(char, note, &notes)
        cli_note(cli, "%s", note);
    if (!objects) {
        for (char *lines = arena_strdup(cli->arena, error); str_or(lines, NULL);)
            cli_fail(cli, "%s", strsep(&lines, "\n"));
        return EXIT_FAILED;
    }
    return cli_print_objects(cli, objects);
}

const struct command convert_command = {
    .name = "convert",
    .summary = "Turn JobSets, TPU Jobs and Kueue's objects into Slicegate's",
    .details = "Whatever is dropped or changes its meaning is named on standard error.",
    .examples =
        EXAMPLES("# A JobSet", "kubectl tpu convert -f jobset.yaml > job.yaml", "# A cluster's quotas",
                 "kubectl get clusterqueues,resourceflavors -o yaml | kubectl tpu convert -f -"),
    .flags = FLAGS({"filename", 'f', "FILE", "YAML or JSON, or - for standard input; may be repeated"}),
    .formats = "json|yaml",
    .run = run,
};
