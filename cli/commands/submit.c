#include <string.h>
#include <unistd.h>

#include "api/decode.h"
#include "cluster/subject.h"
#include "commands/commands.h"
#include "core/types/keys.h"
#include "util/timefmt.h"
#include "views/job.h"
#include "views/shapes.h"

enum { LONGEST_NAME = 63, FIRST_PAUSE_MS = 25, LAST_PAUSE_MS = 1600 /* about 3 s in all */ };

static cJSON *text_flag(const struct cli *cli, const char *name)
{
    return json_string(args_text(&cli->args, name));
}

static cJSON *number_flag(const struct cli *cli, const char *name)
{
    int64_t number = args_number(&cli->args, name, UNSET);
    return number == UNSET ? NULL : json_int(number);
}

/* NULL if there are none. */
static cJSON *array_of(text_list texts)
{
    cJSON *array = texts.len ? json_array() : NULL;
    LIST_EACH(const char *, text, texts)
        json_push(array, json_string(*text));
    return array;
}

static cJSON *wrapped(const char *key, cJSON *value)
{
    return value ? JSON_OBJECT({key, value}) : NULL;
}

static cJSON *variables(struct cli *cli)
{
    text_list settings = args_all(cli->arena, &cli->args, "env");
    cJSON *array = settings.len ? json_array() : NULL;
    LIST_EACH(const char *, setting, settings) {
        char *value = arena_strdup(cli->arena, *setting), *name = strsep(&value, "=");
        json_push(array, JSON_OBJECT({"name", json_string(name)}, {"value", json_string(value)}));
    }
    return array;
}

static cJSON *render(struct cli *cli)
{
    cJSON *container = JSON_OBJECT(
        {"name", json_string("main")}, {"image", text_flag(cli, "image")},
        {"command", array_of(cli->args.program)}, {"env", variables(cli)},
        {"resources", wrapped("limits", wrapped(RESOURCE_TPU, number_flag(cli, "chips-per-host")))});
    cJSON *containers = json_array();
    json_push(containers, container);
    cJSON *pod =
        JSON_OBJECT({"serviceAccountName", text_flag(cli, "service-account")}, {"containers", containers});
    int64_t run_ms = args_duration_ms(&cli->args, "max-run", 0);
    cJSON *spec = JSON_OBJECT(
        {"accelerator", text_flag(cli, "accelerator")}, {"topology", text_flag(cli, "topology")},
        {"slices", number_flag(cli, "slices")},
        {"allowSubslice", args_on(&cli->args, "allow-subslice") ? json_bool(true) : NULL},
        {"queue", text_flag(cli, "queue")}, {"flavors", array_of(args_all(cli->arena, &cli->args, "flavor"))},
        {"priorityClassName", text_flag(cli, "priority-class")},
        {"maxRunSeconds", run_ms ? json_int((run_ms + SECOND_MS - 1) / SECOND_MS) : NULL},
        {"checkpoint", wrapped("dir", text_flag(cli, "checkpoint-dir"))},
        {"restart", wrapped("maxRestarts", number_flag(cli, "max-restarts"))},
        {"template", wrapped("spec", pod)});
    return api_object(
        KIND_JOB,
        JSON_OBJECT({"name", json_string(cli->args.operand)}, {"namespace", text_flag(cli, "namespace")}),
        spec);
}

static bool is_job_name(const char *name)
{
    size_t length = strlen(name);
    return length <= LONGEST_NAME && strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == length &&
           !strchr("-.", name[0]) && !strchr("-.", name[length - 1]);
}

static const char *check_flags(struct cli *cli)
{
    if (!is_job_name(cli->args.operand))
        return textf(cli,
                     "\"%s\" cannot name a job: use up to %d lower-case letters, digits and inner dashes",
                     cli->args.operand, LONGEST_NAME);
    if (!args_text(&cli->args, "accelerator"))
        return "submit needs --accelerator, such as v5e with --topology 4x4, or v5e-16";
    if (!args_text(&cli->args, "image"))
        return "submit needs --image";
    if (!args_number(&cli->args, "slices", 1) || !args_number(&cli->args, "chips-per-host", 1))
        return "--slices and --chips-per-host must be at least 1";
    if (args_on(&cli->args, "all-namespaces"))
        return "a job is submitted to one namespace; leave out --all-namespaces";
    text_list settings = args_all(cli->arena, &cli->args, "env");
    LIST_EACH(const char *, setting, settings)
        if (**setting == '=' || !strchr(*setting, '='))
            return textf(cli, "--env takes NAME=VALUE, not \"%s\"", *setting);
    return NULL;
}

/* The fleet may have a shape that no table lists. */
static bool fleet_has(struct cli *cli, const struct shape *shape)
{
    struct store store = {0};
    bool found = false;
    store_load(cli, &store, (struct query){.kind = KIND_SLICE}, false);
    MAP_EACH(struct item, item, &store.shelves[KIND_SLICE].items) {
        const struct slice_status *status = &((const struct tpu_slice *)item->object)->status;
        if (str_eq(status->accelerator, shape->generation) && str_eq(status->topology, shape->topology) &&
            status->hosts == shape_hosts(shape))
            found = true;
    }
    store_fini(&store);
    return found;
}

static const char *check_shape(struct cli *cli, bool offline)
{
    struct shape shape = {0};
    const char *problem =
        shapes_read(cli->arena, args_text(&cli->args, "accelerator"), args_text(&cli->args, "topology"),
                    args_number(&cli->args, "chips-per-host", 0), &shape);
    if (problem && (offline || !shape.topology || !fleet_has(cli, &shape)))
        return problem;
    if (shape_hosts(&shape) == 1 && args_number(&cli->args, "slices", 1) > 1)
        return textf(cli, "--slices above 1 needs a shape of several hosts, and %s %s has one",
                     shape.generation, shape.topology);
    return NULL;
}

/* It may be about to be created, so the job is submitted all the same. Returns whether it warned. */
static bool warn_if_missing(struct cli *cli, const char *flag, enum kind kind)
{
    const char *name = args_text(&cli->args, flag);
    text_list names = name ? cluster_names(cli, (struct query){.kind = kind}) : (text_list){0};
    bool is_missing = names.len && str_index(name, names.at, names.len) < 0;
    if (is_missing)
        cli_note(cli, YELLOW "warning: " PLAIN "the job will wait, since there is no %s \"%s\"%s",
                 api_kinds[kind].name, name, words_suggest(cli->arena, name, names));
    return is_missing;
}

/* Returns whether there was a verdict. */
static bool tell_verdict(struct cli *cli, const cJSON *json)
{
    struct object *object = json ? api_decode(KIND_JOB, json) : NULL;
    const struct tpu_job *job = (const struct tpu_job *)object;
    bool has_verdict = !job || condition_find(job->status.conditions, "Admitted"), urgent = false;
    const char *advice = job ? job_advice(cli->arena, job, &urgent) : NULL;
    if (urgent)
        cli_note(cli, YELLOW "warning: " PLAIN "the job cannot start (%s): %s. %s",
                 job_situation(job)->reason, str_or(job_situation(job)->message, ""), advice);
    object_free(object);
    return has_verdict;
}

static void await_verdict(struct cli *cli, const char *namespace, const char *name)
{
    for (useconds_t pause_ms = FIRST_PAUSE_MS; pause_ms <= LAST_PAUSE_MS; pause_ms *= 2) {
        usleep(pause_ms * 1000);
        struct reply reply = cluster_get(cli, api_path(cli->arena, KIND_JOB, namespace, name));
        if (tell_verdict(cli, reply_is_ok(reply) ? reply.body : NULL))
            return;
    }
    cli_note(cli, DIM "The controller has not answered yet. If that lasts, run 'kubectl tpu doctor'.");
}

static int create(struct cli *cli, bool dry)
{
    const char *name = cli->args.operand, *namespace = cluster_namespace(cli);
    const char *path = textf(cli, "%s?fieldValidation=Strict%s",
                             api_path(cli->arena, KIND_JOB, namespace, NULL), dry ? "&dryRun=All" : "");
    struct reply reply = cluster_send(cli, cluster_request(cli, "POST", path, render(cli)));
    if (reply.code == 409)
        return cli_fail(cli, "namespace %s already has a job \"%s\"; choose another name, or delete that one",
                        namespace, name);
    if (reply.code == 404 && !str_starts(reply.message, "namespaces "))
        return cluster_fail(cli, (struct query){.kind = KIND_JOB}, reply);
    if (!reply_is_ok(reply))
        return cli_fail(cli, "%s", reply.message);
    if (dry)
        cli_print_data(cli, json_copy(reply.body));
    else
        job_print_result(cli, reply.body, "created");
    bool warned = warn_if_missing(cli, "queue", KIND_QUEUE);
    warned |= warn_if_missing(cli, "priority-class", KIND_PRIORITY_CLASS);
    if (!dry && !warned && !args_on(&cli->args, "follow"))
        await_verdict(cli, namespace, name);
    if (!dry && args_on(&cli->args, "follow"))
        return subject_run(cli, textf(cli, "tsj/%s", name), logs_follow_to_end);
    if (!dry && terminal_of(stdout).interactive)
        cli_note(cli, DIM "Watch it with 'kubectl tpu status %s -n %s --watch'.", name, namespace);
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    const char *dry_run = args_text(&cli->args, "dry-run"), *problem = check_flags(cli);
    bool offline = str_eq(dry_run, "client");
    if (!problem && !str_eq(args_text(&cli->args, "validate"), "false"))
        problem = check_shape(cli, offline);
    if (problem)
        return cli_misuse(cli, "%s", problem);
    return offline ? cli_print_data(cli, render(cli)) : create(cli, str_eq(dry_run, "server"));
}

const struct command submit_command = {
    .name = "submit",
    .operand = "NAME",
    .takes_program = true,
    .summary = "Create a job",
    .details =
        "The command runs on every host of every slice. For what the flags do not cover, edit the output of "
        "--dry-run and apply that.",
    .examples = EXAMPLES("# Train on two slices, and print the log until it ends",
                         "kubectl tpu submit llama --accelerator v5e --topology 4x4 --slices 2 \\",
                         "  --image example.com/train:1 --follow -- python train.py", "# Start a manifest",
                         "kubectl tpu submit llama --accelerator v5p-128 --image train:1 --dry-run"),
    .flags =
        FLAGS({"accelerator", 0, "ACCELERATOR", "A generation such as v5e, or a size such as v5p-128"},
              {"topology", 0, "TOPOLOGY", "The shape of one slice, such as 4x4"},
              {"slices", 0, "N", "How many slices (default: 1)"}, {"image", 0, "IMAGE", "The workers' image"},
              {"env", 'e', "NAME=VALUE", "A variable; may be repeated"},
              {"queue", 0, "QUEUE", "The queue (default: the namespace's)"},
              {"flavor", 0, "FLAVOR", "A flavor to try; may be repeated"},
              {"priority-class", 0, "CLASS", "The PriorityClass"},
              {"checkpoint-dir", 0, "URL", "Given to workers as SLICEGATE_CHECKPOINT_DIR"},
              {"max-restarts", 0, "N", "After the job's own failures (default: 4)"},
              {"max-run", 0, "TIME", "A limit such as 2h, which lets it backfill"},
              {"service-account", 0, "NAME", "The workers' ServiceAccount"},
              {"chips-per-host", 0, "N", "8 picks the one-host 2x4"},
              {"allow-subslice", 0, NULL, "It may take a part of a larger slice"},
              {"follow", 'f', NULL, "Print its log until it ends; fail if it fails"},
              {"dry-run", 0, "[client|server|none]", "Only print it; =server checks it and adds defaults"},
              {"validate", 0, NULL, "=false takes a shape that is not known"}),
    .formats = "json|yaml",
    .run = run,
};
