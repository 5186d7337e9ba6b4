#include <string.h>
#include <unistd.h>

#include "api/decode.h"
#include "api/selector.h"
#include "cluster/subject.h"
#include "commands/commands.h"
#include "submission.h"
#include "sweep.h"
#include "tally.h"
#include "views/job.h"
#include "views/shapes.h"

enum { FIRST_PAUSE_MS = 25, LAST_PAUSE_MS = 1600 /* about 3 s in all */ };

static bool are_labels(struct arena *arena, const char *text)
{
    bool are_valid = true;
    for (char *rest = arena_strdup(arena, text), *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");
        are_valid &= value && label_key_is_valid(key) && label_value_is_valid(value);
    }
    return are_valid;
}

static const char *check_flags(struct cli *cli)
{
    if (!job_name_is_valid(cli->args.operand))
        return textf(cli,
                     "\"%s\" cannot name a job: use up to %d lower-case letters, digits and inner dashes",
                     cli->args.operand, LONGEST_JOB_NAME);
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
    text_list labels = args_all(cli->arena, &cli->args, "label");
    LIST_EACH(const char *, label, labels)
        if (!are_labels(cli->arena, *label))
            return textf(
                cli,
                "--label takes KEY=VALUE in letters, digits and inner dashes, such as team=nlp, not \"%s\"",
                *label);
    return NULL;
}

static const char *check_sweep(struct cli *cli, const struct sweep *sweep)
{
    if (args_text(&cli->args, "max-running") && (!sweep->count || !args_number(&cli->args, "max-running", 0)))
        return "--max-running limits a sweep to at least 1, as in --sweep seed=1..100 --max-running 8";
    if (sweep->count && args_on(&cli->args, "follow"))
        return "--follow needs one job; 'kubectl tpu list --sweep NAME' shows how a sweep is getting on";
    if (sweep->count && !job_name_is_valid(textf(cli, "%s-%zu", cli->args.operand, sweep->count)))
        return textf(cli, "the name leaves no room for the variants' numbers within %d characters",
                     LONGEST_JOB_NAME);
    text_list settings = args_all(cli->arena, &cli->args, "env");
    label_list values = sweep_variant(cli->arena, sweep, 0);
    LIST_EACH(struct label, value, values)
        LIST_EACH(const char *, setting, settings)
            if (str_starts(*setting, textf(cli, "%s=", value->key)))
                return textf(cli, "--env and --sweep both set %s; leave out one", value->key);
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
    bool has_verdict = !job || condition_find(job->status->conditions, "Admitted"), urgent = false;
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

/* For the usage history. Where the admission policies are installed, they set it too. */
static const char *own_name(struct cli *cli)
{
    cJSON *review = JSON_OBJECT({"apiVersion", json_string("authentication.k8s.io/v1")},
                                {"kind", json_string("SelfSubjectReview")});
    struct reply reply = cluster_send(
        cli, cluster_request(cli, "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review));
    return json_text_at(reply.body, "status.userInfo.username");
}

static struct submission variant(struct cli *cli, const struct sweep *sweep, size_t index, const char *user)
{
    const char *name = cli->args.operand;
    return (struct submission){sweep->count ? textf(cli, "%s-%zu", name, index + 1) : name,
                               sweep_variant(cli->arena, sweep, index), user};
}

/* Returns the reply's code. */
static int create_one(struct cli *cli, const struct submission *job, cJSON *created, bool dry)
{
    const char *namespace = cluster_namespace(cli);
    const char *path = textf(cli, "%s?fieldValidation=Strict%s",
                             api_path(cli->arena, KIND_JOB, namespace, NULL), dry ? "&dryRun=All" : "");
    struct reply reply = cluster_send(cli, cluster_request(cli, "POST", path, submission_render(cli, job)));
    if (reply.code == 409)
        cli_fail(cli, "namespace %s already has a job \"%s\"; choose another name, or delete that one",
                 namespace, job->name);
    else if (reply.code == 404 && !str_starts(reply.message, "namespaces "))
        cluster_fail(cli, (struct query){.kind = KIND_JOB}, reply);
    else if (!reply_is_ok(reply))
        cli_fail(cli, "%s", reply.message);
    else if (dry || cli_format(cli))
        json_push(created, json_copy(reply.body));
    else
        job_print_result(cli, reply.body, "created");
    return reply.code;
}

/* Takes over the jobs. */
static int print_jobs(struct cli *cli, const struct sweep *sweep, cJSON *jobs)
{
    if (sweep->count && jobs->child)
        return cli_print_objects(cli, jobs);
    if (jobs->child)
        cli_print_data(cli, json_copy(jobs->child));
    cJSON_Delete(jobs);
    return EXIT_OK;
}

/* One after the other, so that they queue in order. `*first` is the first that was created. */
static int create_all(struct cli *cli, const struct sweep *sweep, bool dry, const char **first)
{
    const char *user = dry ? NULL : own_name(cli);
    struct tally tally = {cli, .noun = "job", .count = MAX(sweep->count, 1)};
    cJSON *created = json_array();
    for (size_t i = 0; i < tally.count; i++) {
        struct submission job = variant(cli, sweep, i, user);
        tally_hide(&tally);
        int code = create_one(cli, &job, created, dry);
        bool is_created = reply_is_ok((struct reply){.code = code});
        *first = *first || !is_created ? *first : job.name;
        if (!i && !is_created && code != 409 && code < 500) { /* the others would fail in the same way */
            cJSON_Delete(created);
            return EXIT_FAILED;
        }
        tally_add(&tally, job.name, !is_created);
    }
    tally_hide(&tally);
    print_jobs(cli, sweep, created);
    return tally_finish(&tally);
}

static int create(struct cli *cli, const struct sweep *sweep, bool dry)
{
    const char *first = NULL, *name = cli->args.operand, *namespace = cluster_namespace(cli);
    int status = create_all(cli, sweep, dry, &first);
    if (!first)
        return status;
    bool warned = warn_if_missing(cli, "queue", KIND_QUEUE);
    warned |= warn_if_missing(cli, "priority-class", KIND_PRIORITY_CLASS);
    if (!dry && !warned && !args_on(&cli->args, "follow"))
        await_verdict(cli, namespace, first);
    if (!dry && args_on(&cli->args, "follow"))
        return subject_run(cli, textf(cli, "tsj/%s", name), logs_follow_to_end);
    if (!dry && terminal_of(stdout).interactive)
        cli_note(cli,
                 sweep->count ? DIM "See how it goes with 'kubectl tpu list --sweep %s -n %s'."
                              : DIM "Watch it with 'kubectl tpu status %s -n %s --watch'.",
                 name, namespace);
    return status;
}

static int run(struct cli *cli)
{
    const char *dry_run = args_text(&cli->args, "dry-run"), *problem = check_flags(cli);
    bool offline = str_eq(dry_run, "client");
    struct sweep sweep = {0};
    problem = problem ? problem : sweep_read(cli->arena, args_all(cli->arena, &cli->args, "sweep"), &sweep);
    problem = problem ? problem : check_sweep(cli, &sweep);
    if (!problem && !str_eq(args_text(&cli->args, "validate"), "false"))
        problem = check_shape(cli, offline);
    if (problem)
        return cli_misuse(cli, "%s", problem);
    if (!offline)
        return create(cli, &sweep, str_eq(dry_run, "server"));
    cJSON *jobs = json_array();
    for (size_t i = 0; i < MAX(sweep.count, 1); i++) {
        struct submission job = variant(cli, &sweep, i, NULL);
        json_push(jobs, submission_render(cli, &job));
    }
    return print_jobs(cli, &sweep, jobs);
}

const struct command submit_command = {
    .name = "submit",
    .operand = "NAME",
    .takes_program = true,
    .summary = "Create a job, or a sweep of them",
    .details =
        "The command runs on every host of every slice. For what the flags do not cover, edit the output of "
        "--dry-run and apply that.",
    .examples = EXAMPLES("# Train on two slices, and print the log until it ends",
                         "kubectl tpu submit llama --accelerator v5e --topology 4x4 --slices 2 \\",
                         "  --image example.com/train:1 --follow -- python train.py", "# Start a manifest",
                         "kubectl tpu submit llama --accelerator v5p-128 --image train:1 --dry-run",
                         "# 200 variants, eight at a time",
                         "kubectl tpu submit tune --accelerator v5e-4 --image train:1 --max-running 8 \\",
                         "  --sweep lr=1e-3,3e-4 --sweep seed=1..100 -- train '--lr=$(lr)'"),
    .flags = FLAGS(
        {"accelerator", 0, "ACCELERATOR", "A generation such as v5e, or a size such as v5p-128"},
        {"topology", 0, "TOPOLOGY", "The shape of one slice, such as 4x4"},
        {"slices", 0, "N", "How many slices (default: 1)"}, {"image", 0, "IMAGE", "The workers' image"},
        {"env", 'e', "NAME=VALUE", "A variable; may be repeated"},
        {"label", 'l', "KEY=VALUE", "A label, to select or charge it by; may be repeated"},
        {"sweep", 0, "NAME=VALUES", "A job for each value of a variable; repeated, for each combination"},
        {"max-running", 0, "N", "How many jobs of the sweep run at a time"},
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
