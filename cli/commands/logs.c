#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/kept_log.h"
#include "cluster/log_stream.h"
#include "cluster/selection.h"
#include "commands/commands.h"
#include "core/types/keys.h"
#include "core/types/record.h"
#include "util/clock.h"
#include "views/job.h"
#include "views/members.h"

enum {
    MOST_FOLLOWED = 256, /* each is a connection to the API server */
    RETRY_MS = 1000,
    DRAIN_MS = 3000, /* of silence, after which the log of a pod that is gone counts as complete */
};
#define DEFAULT_CONTAINER "kubectl.kubernetes.io/default-container"

/* One pod's log. */
struct source {
    char *uid;
    struct log_stream stream;
    bool present, done;
};

struct reader {
    struct subject *subject;
    struct map sources; /* by the pod's UID */
    struct spinner spinner;
    int64_t tail_attempt; /* --tail applies up to this one */
    int64_t told_attempt; /* the last one whose end has been reported */
    bool relisted;
};

static bool is_named(struct cli *cli, const struct member *member, const char *name)
{
    return str_eq(member->name, name) || str_eq(member->name, textf(cli, "%s/0", name));
}

/* Of a failed job only the pods that failed are kept, but the others take a moment to go. */
static const char *default_worker(const struct tpu_job *job, const struct vec *members)
{
    if (job && job->status->phase == PHASE_FAILED)
        VEC_EACH(struct member, member, members)
            if (member->pod->phase == POD_FAILED && !member->pod->object.deleted_ms)
                return member->name;
    return "0/0";
}

static struct vec choose(const struct subject *subject, const struct vec *members)
{
    struct cli *cli = subject->cli;
    const char *name = args_text(&cli->args, "worker");
    if (!name)
        name = default_worker(subject_job(subject), members);
    else if (!strchr(name, '/') && strspn(name, "0123456789") == strlen(name))
        name = textf(cli, "0/%s", name);
    struct vec chosen = {0};
    VEC_EACH(struct member, member, members)
        if (args_on(&cli->args, "all") || is_named(cli, member, name))
            vec_push_in(cli->arena, &chosen, member);
    return chosen;
}

static const char *container_of(struct cli *cli, const struct member *member)
{
    const cJSON *containers = json_at(member->json, "spec.containers"), *container;
    const char *name = args_text(&cli->args, "container");
    name = str_or(name, cJSON_GetStringValue(
                            json_get(json_at(member->json, "metadata.annotations"), DEFAULT_CONTAINER)));
    cJSON_ArrayForEach(container, containers)
        if (!name && json_get(json_at(container, "resources.limits"), RESOURCE_TPU))
            name = json_text_at(container, "name");
    return str_or(name, str_or(json_text_at(cJSON_GetArrayItem(containers, 0), "name"), ""));
}

/* "running", "terminated" or "waiting". A container that the pod lacks counts as terminated once the pod has
 * started, so that the server says what is wrong. */
static const char *container_state(struct cli *cli, const struct member *member)
{
    static const char *const lists[] = {"status.containerStatuses", "status.initContainerStatuses"};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        const cJSON *statuses = json_at(member->json, lists[i]), *status;
        cJSON_ArrayForEach(status, statuses) {
            const cJSON *state = cJSON_GetArrayItem(json_get(status, "state"), 0);
            if (state && state->string && str_eq(json_text_at(status, "name"), container_of(cli, member)))
                return state->string;
        }
    }
    return json_at(member->json, lists[0]) ? "terminated" : "waiting";
}

static const char *prefix_of(struct cli *cli, const struct member *member)
{
    static const char *const palette[] = {CYAN, MAGENTA, BLUE, GREEN, YELLOW};
    struct page page = page_for(cli->arena, stdout);
    page_line(&page, "%s[%s]",
              palette[(size_t)(member->pod->slice_index + member->index) % ARRAY_LEN(palette)], member->name);
    const char *line = page_render(&page, false);
    return textf(cli, "%.*s ", (int)strcspn(line, "\n"), line);
}

static struct log_stream stream_of(struct cli *cli, const struct member *member, bool follow, bool tail)
{
    if (!args_on(&cli->args, "all") && !args_text(&cli->args, "worker") && !str_eq(member->name, "0/0"))
        cli_note(cli, DIM "The log of worker %s, which failed:", member->name);
    const struct object *pod = &member->pod->object;
    struct buf path = {0};
    buf_printf(&path,
               "%s/log?follow=%s&container=", api_path(cli->arena, KIND_POD, pod->namespace, pod->name),
               follow ? "true" : "false");
    kube_escape(&path, container_of(cli, member));
    return (struct log_stream){.path = buf_take(&path),
                               .prefix = args_on(&cli->args, "all") ? xstrdup(prefix_of(cli, member)) : NULL,
                               .tail = tail ? args_number(&cli->args, "tail", UNSET) : UNSET};
}

static int fail_to_choose(const struct subject *subject, const struct vec *members)
{
    struct cli *cli = subject->cli;
    text_list names = {0};
    VEC_EACH(struct member, member, members)
        words_add(cli->arena, &names, member->name);
    if (!names.len)
        return cli_fail(cli, "job %s has no pods. It is %s", subject->name,
                        job_headline(cli->arena, subject_job(subject)));
    return cli_fail(cli, "job %s has no pod for worker %s; it has %s", subject->name,
                    str_or(args_text(&cli->args, "worker"), "0/0"), words_list(cli->arena, names, 8));
}

static int print_once(struct subject *subject)
{
    struct cli *cli = subject->cli;
    struct vec members = members_latest(subject), chosen = choose(subject, &members);
    int status = chosen.len ? EXIT_OK : fail_to_choose(subject, &members);
    VEC_EACH(struct member, member, &chosen) {
        if (ferror(stdout))
            break;
        if (str_eq(container_state(cli, member), "waiting")) {
            status = cli_fail(cli, "worker %s has not started: %s", member->name,
                              str_or(member->pod->obstacle, "-f waits for it"));
            continue;
        }
        struct log_stream stream = stream_of(cli, member, false, true);
        log_stream_open(cli, &stream);
        while (stream.call && !ferror(stdout))
            ev_run(EV_DEFAULT, EVRUN_ONCE);
        log_stream_close(&stream);
        if (stream.message && stream.code != 200)
            status = cli_fail(cli, "worker %s: %s", member->name, stream.message);
        log_stream_fini(&stream);
    }
    return status;
}

/* Returns why its log can never be read, or NULL. */
static const char *attend(struct reader *reader, const struct member *member)
{
    struct cli *cli = reader->subject->cli;
    const char *state = container_state(cli, member);
    struct source *source = map_get(&reader->sources, member->pod->object.uid);
    if (str_eq(state, "waiting"))
        return NULL;
    if (!source) {
        spinner_hide(&reader->spinner);
        source = xcalloc(1, sizeof *source);
        source->uid = xstrdup(member->pod->object.uid);
        source->stream = stream_of(cli, member, true, member->pod->ownership.attempt <= reader->tail_attempt);
        map_put(&reader->sources, member->pod->object.uid, source);
    }
    struct log_stream *stream = &source->stream;
    source->present = true;
    if (stream->call || source->done)
        return NULL;
    if (stream->code == 403 || str_contains(stream->message, "is not valid for pod"))
        return stream->message;
    /* After a break, even the log of a container that has ended is asked for again. */
    source->done = str_eq(state, "terminated") && stream->code;
    if (source->done && stream->code != 200)
        cli_note(cli, "worker %s: %s", member->name, stream->message);
    if (source->done) {
        log_stream_close(stream);
    } else if (clock_now_ms() >= stream->active_ms + RETRY_MS) {
        spinner_hide(&reader->spinner);
        log_stream_open(cli, stream);
    }
    return NULL;
}

static void drop_source(struct source *source)
{
    log_stream_fini(&source->stream);
    free(source->uid);
    free(source);
}

/* Returns how many logs may still have more to give. */
static size_t sweep(struct reader *reader)
{
    size_t unfinished = 0;
    MAP_EACH(struct source, source, &reader->sources) {
        bool drained = !source->stream.call || clock_now_ms() >= source->stream.active_ms + DRAIN_MS;
        if (!source->present && drained) {
            map_remove(&reader->sources, source->uid);
            drop_source(source);
        } else {
            unfinished += !source->done;
            source->present = false;
        }
    }
    return unfinished;
}

static void tell_endings(struct reader *reader, const struct tpu_job *job)
{
    LIST_EACH(struct attempt, attempt, job->status->history) {
        if (attempt->number <= reader->told_attempt || !attempt->cause || attempt->cause == CAUSE_COMPLETED)
            continue;
        reader->told_attempt = attempt->number;
        spinner_hide(&reader->spinner);
        cli_note(reader->subject->cli, YELLOW "Attempt %" PRId64 " ended (%s): " PLAIN "%s", attempt->number,
                 cause_names[attempt->cause], str_or(attempt->message, ""));
    }
}

static int finish(struct reader *reader, const struct tpu_job *job)
{
    struct cli *cli = reader->subject->cli;
    spinner_hide(&reader->spinner);
    if (!job)
        return cli_fail(cli, "the job was deleted");
    cli_note(cli, "%s", job_headline(cli->arena, job));
    return EXIT_OK;
}

static int turn(void *user)
{
    struct reader *reader = user;
    struct subject *subject = reader->subject;
    struct cli *cli = subject->cli;
    const struct tpu_job *job = subject_job(subject);
    struct vec members = members_of(subject), chosen = choose(subject, &members);
    bool has_run = job && (job->status->phase == PHASE_RUNNING || job->status->phase == PHASE_SUCCEEDED);
    bool complete = has_run && members.len && (int64_t)members_latest(subject).len >= job->status->workers &&
                    (job->status->phase == PHASE_RUNNING || reader->relisted);
    const char *error = NULL;
    if (chosen.len > MOST_FOLLOWED)
        error = textf(cli, "at most %d logs can be followed at once; name one with --worker", MOST_FOLLOWED);
    VEC_EACH(struct member, member, &chosen)
        error = error ? error : attend(reader, member);
    if (error || (complete && !chosen.len)) {
        spinner_hide(&reader->spinner);
        return error ? cli_fail(cli, "%s", error) : fail_to_choose(subject, &members);
    }
    bool idle = !sweep(reader);
    if (job && (idle || job->status->phase == PHASE_RUNNING))
        tell_endings(reader, job);
    if (!idle)
        return FOLLOW_ON;
    if (job && !job_is_finished(job)) {
        subject_show_progress(subject, &reader->spinner);
        return FOLLOW_ON;
    }
    if (!job || reader->relisted)
        return finish(reader, job);
    /* The watch of a short job's pods may be behind that of the job. */
    reader->relisted = true;
    store_freeze(cli, &subject->store, KIND_POD);
    return FOLLOW_ON;
}

static int follow(struct subject *subject)
{
    const struct record *status = subject_job(subject)->status;
    bool open = status->stage != STAGE_IDLE && status->stage != STAGE_HOLDING;
    struct reader reader = {
        .subject = subject, .tail_attempt = status->attempt, .told_attempt = status->attempt - open};
    int result = store_follow(subject->cli, &subject->store, false, turn, &reader);
    spinner_hide(&reader.spinner);
    MAP_EACH(struct source, source, &reader.sources)
        drop_source(source);
    map_fini(&reader.sources);
    return result;
}

int logs_follow_to_end(struct subject *subject)
{
    if (store_require(subject->cli, &subject->store, subject_pods(subject), true))
        return EXIT_FAILED;
    int status = follow(subject);
    if (status == FOLLOW_INTERRUPTED)
        cli_note(subject->cli, "The job goes on. 'kubectl delete tsj %s -n %s' ends it.", subject->name,
                 subject->namespace);
    return status == EXIT_OK && subject_job(subject)->status->phase == PHASE_SUCCEEDED ? EXIT_OK
                                                                                       : EXIT_FAILED;
}

static const char *last_lines(const char *text, int64_t count)
{
    const char *end = text + strlen(text), *start = end;
    for (; start > text && count; start--)
        if (start < end && start[-1] == '\n' && !--count)
            break;
    return start;
}

static int print_kept(struct subject *subject, int64_t attempt)
{
    struct cli *cli = subject->cli;
    const char *problem = NULL;
    const cJSON *kept = kept_log_find(subject, attempt, &problem);
    if (!kept)
        return cli_fail(cli, "%s", problem);
    const char *text =
        last_lines(str_or(json_text_at(kept, "text"), ""), args_number(&cli->args, "tail", UNSET));
    cli_note(cli, DIM "Attempt %.0f, pod %s on host %s:", cJSON_GetNumberValue(json_get(kept, "attempt")),
             str_or(json_text_at(kept, "pod"), ""), str_or(json_text_at(kept, "host"), ""));
    printf("%s%s", text, !*text || str_ends(text, "\n") ? "" : "\n");
    if (!str_eq(json_text_at(kept, "source"), "Log"))
        cli_note(cli, DIM "That is its termination message. More is kept where the controller can read logs "
                          "(--read-logs).");
    return EXIT_OK;
}

static int show(struct subject *subject)
{
    const struct record *status = subject_job(subject)->status;
    int64_t attempt = args_number(&subject->cli->args, "attempt", 0);
    if (subject->waits_later) /* it is one of several */
        cli_print_line(subject->cli,
                       textf(subject->cli, BOLD "==> %s/%s <==", subject->namespace, subject->name));
    bool is_present =
        attempt == status->attempt && (record_is_live(status) || status->phase == PHASE_SUCCEEDED);
    if (args_on(&subject->cli->args, "previous") || (attempt && !is_present))
        return print_kept(subject, attempt);
    if (store_require(subject->cli, &subject->store, subject_pods(subject), true))
        return EXIT_FAILED;
    if (!args_on(&subject->cli->args, "follow"))
        return print_once(subject);
    int result = follow(subject);
    return result == FOLLOW_INTERRUPTED ? EXIT_OK : result;
}

static int run(struct cli *cli)
{
    if (args_on(&cli->args, "all") && args_text(&cli->args, "worker"))
        return cli_misuse(cli, "--all and --worker rule each other out");
    const struct args *args = &cli->args;
    if (!args_number(args, "attempt", 1))
        return cli_misuse(cli, "--attempt counts from 1, as in --attempt 2");
    if ((args_on(args, "previous") || args_text(args, "attempt")) &&
        (args_on(args, "follow") || args_on(args, "all") || args_text(args, "worker") ||
         args_text(args, "container")))
        return cli_misuse(cli, "--previous and --attempt show the one log that was kept; leave out --follow, "
                               "--all, --worker and --container");
    if (args_on(args, "follow") && (args->operands.len > 1 || selection_has_flags(cli)))
        return cli_misuse(cli, "--follow needs one job, by its name");
    return selection_run(cli, (struct action){.act = show});
}

const struct command logs_command = {
    .name = "logs",
    .operand = "[JOB...]",
    .summary = "Print a worker's log, and follow it across restarts",
    .details = "It is that of worker 0 of slice 0 or, once a job has failed, of the first pod that failed.",
    .examples = EXAMPLES("# Until the job ends, through every attempt", "kubectl tpu logs llama -f",
                         "# Worker 3 of slice 1", "kubectl tpu logs llama --worker 1/3",
                         "# The last line of every worker", "kubectl tpu logs llama --all --tail 1",
                         "# Why it crashed last night", "kubectl tpu logs llama --previous"),
    .flags = FLAGS({"follow", 'f', NULL, "Go on until the job ends"},
                   {"worker", 0, "S/W", "Worker W of slice S, or a companion as NAME or NAME/INDEX"},
                   {"all", 0, NULL, "Every pod, with its name before each line"},
                   {"container", 'c', "NAME", "The container (default: the one that has the chips)"},
                   {"tail", 0, "N", "Start with the last N lines"},
                   {"previous", 'p', NULL, "The end of the log of the worker that failed last"},
                   {"attempt", 0, "N", "Likewise, of that attempt"}, SELECTION_FLAGS),
    .run = run,
};
