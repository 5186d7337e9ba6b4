#include "cluster/subject.h"

#include <string.h>

#include "cluster/owner.h"
#include "core/types/keys.h"
#include "core/types/names.h"
#include "core/types/record.h"
#include "util/clock.h"
#include "views/job.h"

static int fail_to_find(struct cli *cli, const char *namespace, const char *name)
{
    text_list names = cluster_names(cli, (struct query){.kind = KIND_JOB, .namespace = namespace});
    return cli_fail(cli, "there is no job \"%s\" in %s%s", name, cluster_scope_text(cli, namespace),
                    words_suggest(cli->arena, name, names));
}

/* The job of a workload that is written as KIND/NAME, or NULL. A job in a namespace that is called like a
 * kind comes first. */
static const char *gang_named(struct cli *cli, const char *prefix, const char *name)
{
    static const struct {
        const char *name;
        enum kind kind;
    } kinds[] = {{"jobset", KIND_JOBSET},
                 {"jobsets", KIND_JOBSET},
                 {"jobset.jobset.x-k8s.io", KIND_JOBSET},
                 {"job", KIND_BATCH_JOB},
                 {"jobs", KIND_BATCH_JOB},
                 {"job.batch", KIND_BATCH_JOB},
                 {"pod", KIND_POD},
                 {"pods", KIND_POD},
                 {"rayjob", KIND_RAY_JOB},
                 {"rayjobs", KIND_RAY_JOB},
                 {"rayjob.ray.io", KIND_RAY_JOB}};
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        if (str_eq(prefix, kinds[i].name) &&
            !reply_is_ok(cluster_get(cli, api_path(cli->arena, KIND_JOB, prefix, name))))
            return names_gang(cli->arena, kinds[i].kind, name);
    return NULL;
}

int subject_find(struct subject *subject, const char *written)
{
    struct cli *cli = subject->cli;
    static const char *const kinds[] = {"tsj", "tpuslicejob", "tpuslicejobs", "tpuslicejob.slicegate.dev"};
    const char *slash = strchr(written, '/'), *name = slash ? slash + 1 : written;
    const char *prefix = slash ? str_or(textf(cli, "%.*s", (int)(slash - written), written), NULL) : NULL;
    if (!*name || strpbrk(name, "/,=\\%"))
        return cli_misuse(cli, "\"%s\" is not the name of a job", written);
    if (owner_parse(cli, written).kind)
        return cli_fail(cli,
                        "%s has a job for each group; name one of those that 'kubectl tpu status %s' lists",
                        written, written);
    const char *gang = gang_named(cli, prefix, name);
    name = gang ? gang : name;
    bool names_kind = gang || str_index(prefix, kinds, ARRAY_LEN(kinds)) >= 0;
    struct query query = {.kind = KIND_JOB,
                          .namespace = prefix && !names_kind ? prefix : cluster_scope(cli),
                          .fields = textf(cli, "metadata.name=%s", name)};
    if (store_require(cli, &subject->store, query, true))
        return EXIT_FAILED;

    struct vec jobs = store_objects(cli->arena, &subject->store, KIND_JOB);
    text_list keys = {0};
    VEC_EACH(struct object, job, &jobs)
        words_add(cli->arena, &keys, job->key);
    if (!jobs.len)
        return fail_to_find(cli, query.namespace, name);
    if (jobs.len > 1)
        return cli_fail(cli, "several jobs have that name; name one of %s", words_list(cli->arena, keys, 5));
    const struct object *job = jobs.at[0];
    subject->namespace = arena_strdup(cli->arena, job->namespace);
    subject->name = name;
    subject->uid = arena_strdup(cli->arena, job->uid);
    return EXIT_OK;
}

int subject_adopt(struct subject *subject, const cJSON *job)
{
    struct cli *cli = subject->cli;
    subject->namespace = arena_strdup(cli->arena, json_text_at(job, "metadata.namespace"));
    subject->name = arena_strdup(cli->arena, json_text_at(job, "metadata.name"));
    subject->uid = arena_strdup(cli->arena, json_text_at(job, "metadata.uid"));
    store_seed(&subject->store,
               (struct query){.kind = KIND_JOB,
                              .namespace = subject->namespace,
                              .fields = textf(cli, "metadata.name=%s", subject->name)},
               job);
    return subject_job(subject) ? EXIT_OK : cli_fail(cli, "job %s cannot be read", subject->name);
}

int subject_run(struct cli *cli, const char *written, int (*act)(struct subject *subject))
{
    struct subject subject = {.cli = cli};
    int status = subject_find(&subject, written);
    if (status == EXIT_OK)
        status = act(&subject);
    store_fini(&subject.store);
    return status;
}

struct query subject_pods(const struct subject *subject)
{
    return (struct query){.kind = KIND_POD,
                          .namespace = subject->namespace,
                          .labels = textf(subject->cli, LABEL_JOB_UID "=%s", subject->uid)};
}

const struct item *subject_item(const struct subject *subject)
{
    MAP_EACH(struct item, item, &subject->store.shelves[KIND_JOB].items)
        if (str_eq(item->object->uid, subject->uid))
            return item;
    return NULL;
}

const struct tpu_job *subject_job(const struct subject *subject)
{
    const struct item *item = subject_item(subject);
    return item ? (const struct tpu_job *)item->object : NULL;
}

void subject_show_progress(const struct subject *subject, struct spinner *spinner)
{
    struct cli *cli = subject->cli;
    const char *trouble = store_trouble(&subject->store);
    const struct tpu_job *job = subject_job(subject);
    if (trouble)
        spinner_show(spinner, cli->arena, textf(cli, "reconnecting: %s", trouble));
    else if (job)
        spinner_show(spinner, cli->arena, job_headline(cli->arena, job));
}

struct waiting {
    struct subject *subject;
    struct spinner spinner;
};

static int await_change(void *user)
{
    struct waiting *waiting = user;
    const struct subject *subject = waiting->subject;
    struct cli *cli = subject->cli;
    const struct tpu_job *job = subject_job(subject);
    const struct goal *goal = &subject->goal;
    bool seen = job && job->status->generation >= subject->generation && !goal->is_gone;
    bool reached = seen && job->status->phase == goal->phase && job->status->attempt >= goal->attempt &&
                   (goal->phase != PHASE_RUNNING || job->status->stage == STAGE_STARTED) &&
                   (!goal->slices || record_granted(job->status) == goal->slices);
    bool finished = seen && job_is_finished(job);
    if (job && !reached && !finished && clock_now_ms() < subject->deadline_ms) {
        subject_show_progress(subject, &waiting->spinner);
        return FOLLOW_ON;
    }
    spinner_hide(&waiting->spinner);
    const char *which = subject->waits_later ? textf(cli, "%s: ", subject->name) : "";
    if (!job)
        return goal->is_gone ? EXIT_OK : cli_fail(cli, "%sthe job was deleted", which);
    if (reached || (finished && job->status->phase == PHASE_SUCCEEDED)) {
        cli_note(cli, "%s%s", which, job_headline(cli->arena, job));
        return EXIT_OK;
    }
    return cli_fail(cli, "%s%s%s", which, finished ? "" : "timed out; ", job_headline(cli->arena, job));
}

int subject_await(struct subject *subject)
{
    if (!subject->deadline_ms)
        return EXIT_OK;
    if (subject->waits_later)
        store_freeze(subject->cli, &subject->store, KIND_JOB);
    struct waiting waiting = {.subject = subject};
    int status = store_follow(subject->cli, &subject->store, false, await_change, &waiting);
    spinner_hide(&waiting.spinner);
    return status;
}

int subject_expect(struct subject *subject, struct goal goal)
{
    const struct args *args = &subject->cli->args;
    int64_t timeout_ms = args_duration_ms(args, "timeout", 0);
    subject->goal = goal;
    subject->deadline_ms = timeout_ms ? clock_now_ms() + timeout_ms : args_on(args, "wait") ? INT64_MAX : 0;
    return !subject->waits_later && subject_await(subject) ? EXIT_FAILED : EXIT_OK;
}

int subject_change(struct subject *subject, cJSON *spec, const char *done, struct goal goal)
{
    struct cli *cli = subject->cli;
    /* The UID keeps the patch off a successor of the same name. */
    cJSON *patch = JSON_OBJECT({"metadata", JSON_OBJECT({"uid", json_string(subject->uid)})}, {"spec", spec});
    const char *path = api_path(cli->arena, KIND_JOB, subject->namespace, subject->name);
    struct reply reply = cluster_send(cli, cluster_request(cli, "PATCH", path, patch));
    if (!reply_is_ok(reply))
        return cli_fail(cli, "%s", reply.message);
    job_print_result(cli, reply.body, done);
    subject->generation =
        json_read_int(&(struct json_reader){.arena = cli->arena}, reply.body, "metadata.generation", 0);
    return subject_expect(subject, goal);
}
