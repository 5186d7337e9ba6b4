/* Reads progress from the logs of the jobs that the core names. Each job has one pod whose log is followed.
 * Often only one process prints commits, and it may run in any pod, so until that is found the logs of the
 * other pods are searched, one at a time. */
#include <stdlib.h>

#include "api/log_line.h"
#include "controller.h"
#include "kube/timer.h"
#include "pod_log.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

enum {
    TICK_MS = 100,
    OPENS_PER_TICK = 8, /* each is a request to a kubelet */
    MOST_READERS = 2000,
    FAILURES_FOR_TROUBLE = 3,
    FIRST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 10 * SECOND_MS,
    SEARCH_PAUSE_MS = 500,
    BLIND_SEARCH_PAUSE_MS = 10 * SECOND_MS, /* while the followed pod may yet turn out to be the right one */
    ANSWER_MS = 20 * SECOND_MS,
    QUIET_MS = 2 * MINUTE_MS, /* a stream may go silent for good, as when the log is rotated */
};

/* How much a pod's log has shown. */
enum use { USE_NONE, USE_STEPS, USE_COMMITS };

struct reader {
    struct arena *arena; /* holds this struct and the strings of `job` */
    struct controller *controller;
    struct log_job job;
    bool is_listed, is_other_process;

    struct pod_log followed, searched;
    enum use followed_use, searched_use;
    int64_t follow_ms, search_ms;  /* when each may next be opened */
    int64_t round_ms, searched_ms; /* when this round of the search began, and the last complete one */
    int pauses, failures;          /* in a row */
    int64_t step;
    char *error;

    int64_t gap_ms, read_ms;
    struct log_state told; /* what the core knows; owns its text */
};

static void take_line(void *user, struct pod_log *log, const char *line, int64_t written_ms)
{
    struct reader *reader = user;
    const struct log_job *job = &reader->job;
    struct log_finding finding = log_line_read(&job->settings, job->checkpoint_dir, line);
    enum use *use = log == &reader->followed ? &reader->followed_use : &reader->searched_use;
    if (finding.checkpoint || finding.process == 0)
        *use = USE_COMMITS;
    else if (finding.step != UNSET)
        *use = MAX(*use, USE_STEPS);
    if (log == &reader->followed && finding.process > 0 && !reader->is_other_process) {
        reader->is_other_process = true;
        reader->search_ms = 0;
    }
    if (!finding.checkpoint && finding.step <= reader->step)
        return;
    reader->step = MAX(reader->step, finding.step);
    reader->pauses = 0;
    char *checkpoint =
        finding.checkpoint ? xasprintf("%.*s", (int)finding.checkpoint_length, finding.checkpoint) : NULL;
    struct report report = {job->key, job->uid, job->attempt, finding.step, checkpoint, written_ms};
    core_report(reader->controller->core, &report, clock_now_ms());
    reader->controller->stale = true;
    free(checkpoint);
}

static void note_gap(void *user, struct pod_log *log)
{
    struct reader *reader = user;
    if (log == &reader->followed)
        reader->gap_ms = clock_now_ms();
}

static bool awaits_search(const struct reader *reader)
{
    return reader->job.check_after_ms && !reader->followed_use &&
           reader->searched_ms < reader->job.check_after_ms;
}

static void note_end(void *user, struct pod_log *log, const char *error)
{
    struct reader *reader = user;
    int64_t now_ms = clock_now_ms();
    if (log == &reader->searched) {
        reader->search_ms =
            now_ms +
            (reader->is_other_process || awaits_search(reader) ? SEARCH_PAUSE_MS : BLIND_SEARCH_PAUSE_MS);
        return;
    }
    reader->failures = error && !log->has_answered ? reader->failures + 1 : 0;
    str_set(&reader->error, error);
    if (!error && !log->follows) {
        reader->read_ms = log->opened_ms;
        return;
    }
    int64_t pause_ms = MIN(FIRST_PAUSE_MS << MIN(reader->pauses, 10), LONGEST_PAUSE_MS);
    reader->follow_ms = MAX(now_ms + pause_ms, log->credit_spent_ms);
    reader->pauses++;
}

static struct reader *reader_new(struct controller *controller, const struct log_job *job)
{
    struct arena *arena = arena_new();
    struct reader *reader = arena_alloc(arena, 1, sizeof *reader);
    struct pod_log log = {reader, take_line, note_gap, .ended = note_end};
    *reader = (struct reader){arena,
                              controller,
                              *job,
                              .followed = log,
                              .searched = log,
                              .step = UNSET,
                              .search_ms = clock_now_ms() + BLIND_SEARCH_PAUSE_MS};
    const char **texts[] = {&reader->job.key, &reader->job.uid, &reader->job.checkpoint_dir,
                            &reader->job.settings.step_pattern, &reader->job.settings.checkpoint_pattern};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);
    map_put(&controller->log_readers.by_job, job->key, reader);
    return reader;
}

static void reader_free(struct reader *reader)
{
    map_remove(&reader->controller->log_readers.by_job, reader->job.key);
    pod_log_fini(&reader->followed);
    pod_log_fini(&reader->searched);
    free(reader->error);
    free((char *)reader->told.trouble);
    arena_free(reader->arena);
}

/* The directory is left out: the attempt goes on writing to the one that it started with. */
static bool is_same(const struct log_job *a, const struct log_job *b)
{
    return str_eq(a->uid, b->uid) && a->attempt == b->attempt && a->settings.format == b->settings.format &&
           str_eq(a->settings.step_pattern, b->settings.step_pattern) &&
           str_eq(a->settings.checkpoint_pattern, b->settings.checkpoint_pattern);
}

static void open_log(struct reader *reader, struct pod_log *log, bool follows)
{
    reader->controller->log_readers.opens_left--;
    pod_log_open(log, reader->controller->client, follows);
}

static void end_if_unanswered(struct reader *reader, struct pod_log *log, int64_t now_ms)
{
    if (!log->call || (log->follows && log->has_answered) || now_ms < log->heard_ms + ANSWER_MS)
        return;
    pod_log_give_up(log);
    note_end(reader, log, "its host does not answer");
}

static void follow(struct reader *reader, int64_t now_ms)
{
    struct pod_log *log = &reader->followed;
    bool checks = reader->read_ms < reader->job.check_after_ms;
    if (log->call ? !log->follows || !log->has_answered || !(checks || now_ms >= log->heard_ms + QUIET_MS)
                  : now_ms < reader->follow_ms)
        return;
    if (!log->pod || reader->failures >= FAILURES_FOR_TROUBLE) {
        /* A pod that has been replaced is not coming back, and any other shows at least the steps. */
        const struct core *core = reader->controller->core;
        const struct pod *pod = core_next_log_pod(core, reader->job.key, log->pod);
        pod = pod ? pod : core_next_log_pod(core, reader->job.key, NULL);
        if (!pod || pod->phase == POD_PENDING) {
            reader->follow_ms = now_ms + TICK_MS;
            return;
        }
        if (log->pod)
            reader->gap_ms = now_ms;
        pod_log_choose(log, pod);
        reader->followed_use = USE_NONE;
    }
    open_log(reader, log, !checks);
}

static void follow_searched_pod(struct reader *reader, int64_t now_ms)
{
    struct pod_log *from = &reader->searched, *to = &reader->followed;
    pod_log_close(to);
    str_set(&to->pod, from->pod);
    str_set(&to->path, from->path);
    to->last_line_ms = from->last_line_ms;
    reader->followed_use = reader->searched_use;
    reader->is_other_process = false;
    reader->follow_ms = reader->failures = 0;
    reader->gap_ms = now_ms;
}

static void search(struct reader *reader, int64_t now_ms)
{
    struct pod_log *log = &reader->searched;
    if (log->call || !reader->followed.pod)
        return;
    if (reader->searched_use > reader->followed_use)
        follow_searched_pod(reader, now_ms);
    reader->searched_use = USE_NONE;
    if (awaits_search(reader) && reader->round_ms < reader->job.check_after_ms) {
        str_set(&log->pod, NULL);
        reader->search_ms = 0;
    }
    enum use best = log_settings_find_checkpoints(&reader->job.settings) ? USE_COMMITS : USE_STEPS;
    if (reader->followed_use >= best || now_ms < MAX(reader->search_ms, log->credit_spent_ms))
        return;
    const struct core *core = reader->controller->core;
    const struct pod *pod = core_next_log_pod(core, reader->job.key, log->pod);
    reader->round_ms = log->pod ? reader->round_ms : now_ms;
    if (pod && str_eq(pod->object.name, reader->followed.pod))
        pod = core_next_log_pod(core, reader->job.key, reader->followed.pod);
    if (pod) {
        pod_log_choose(log, pod);
        open_log(reader, log, false);
    } else {
        str_set(&log->pod, NULL);
        reader->searched_ms = reader->round_ms;
        reader->search_ms = now_ms + BLIND_SEARCH_PAUSE_MS;
    }
}

static char *describe_trouble(const struct reader *reader, int64_t now_ms)
{
    const struct pod_log *log = &reader->followed;
    if (map_len(&reader->controller->log_readers.by_job) > MOST_READERS && !log->pod)
        return xasprintf("the controller reads the logs of at most %d jobs", MOST_READERS);
    if (reader->failures >= FAILURES_FOR_TROUBLE && !(log->call && log->has_answered))
        return xasprintf("no worker's log can be read: %.500s", reader->error);
    if (now_ms < log->cut_off_ms + MINUTE_MS)
        return xasprintf("pod %s logs more than %d KiB a second, so lines are skipped", log->pod,
                         LOG_BYTES_PER_SECOND / 1024);
    return NULL;
}

static void tell_core(struct reader *reader, int64_t now_ms)
{
    char *trouble = describe_trouble(reader, now_ms);
    struct log_state *told = &reader->told;
    int64_t checked_ms = awaits_search(reader) ? told->checked_ms : reader->read_ms;
    /* The server's words may differ each time, which is not worth a write. */
    if (told->gap_ms == reader->gap_ms && told->checked_ms == checked_ms && !told->trouble == !trouble) {
        free(trouble);
        return;
    }
    if (told->trouble && trouble) {
        free(trouble);
        trouble = (char *)told->trouble;
    } else {
        free((char *)told->trouble);
    }
    *told = (struct log_state){reader->gap_ms, checked_ms, trouble};
    core_note_logs(reader->controller->core, reader->job.key, told);
    reader->controller->stale = true;
}

static void serve_job(void *user, const struct log_job *job)
{
    struct controller *controller = user;
    struct log_readers *all = &controller->log_readers;
    struct reader *reader = map_get(&all->by_job, job->key);
    int64_t now_ms = clock_now_ms();
    if (reader && !is_same(&reader->job, job)) {
        reader_free(reader);
        reader = NULL;
    }
    reader = reader ? reader : reader_new(controller, job);
    reader->is_listed = true;
    reader->job.check_after_ms = job->check_after_ms;
    end_if_unanswered(reader, &reader->followed, now_ms);
    end_if_unanswered(reader, &reader->searched, now_ms);
    if (all->served++ < MOST_READERS && all->opens_left > 0) {
        search(reader, now_ms);
        follow(reader, now_ms);
    }
    tell_core(reader, now_ms);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct controller *controller = timer->data;
    struct log_readers *all = &controller->log_readers;
    all->opens_left = OPENS_PER_TICK;
    all->served = 0;
    core_each_log_job(controller->core, serve_job, controller);
    MAP_EACH(struct reader, reader, &all->by_job) {
        if (reader->is_listed)
            reader->is_listed = false;
        else
            reader_free(reader);
    }
    if (all->served)
        kube_timer_set(loop, timer, TICK_MS);
}

static void note_any(void *found, const struct log_job *job)
{
    (void)job;
    *(bool *)found = true;
}

void log_readers_wake(struct controller *controller)
{
    ev_timer *tick = &controller->log_readers.tick;
    bool has_jobs = false;
    if (!ev_is_active(tick) && !ev_is_pending(tick))
        core_each_log_job(controller->core, note_any, &has_jobs);
    if (!has_jobs)
        return;
    kube_timer_init(tick, on_tick, controller);
    kube_timer_set(controller->loop, tick, TICK_MS);
}

void log_readers_stop(struct controller *controller)
{
    ev_timer_stop(controller->loop, &controller->log_readers.tick);
    MAP_EACH(struct reader, reader, &controller->log_readers.by_job)
        reader_free(reader);
}
