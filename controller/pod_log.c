#include "pod_log.h"

#include <stdlib.h>
#include <string.h>

#include "api/kinds.h"
#include "api/log_line.h"
#include "kube/stream.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"

#define BURST_MS (4 * SECOND_MS)
/* The client drops all its connections after a timeout, so the owner decides when a quiet log is opened anew.
 */
#define LONGEST_SILENCE_MS (24 * HOUR_MS)
enum { TAIL_LINES = 1000, SHORT_TAIL_LINES = 50 };

/* Returns the text after the kubelet's time stamp. */
static const char *take_time(struct pod_log *log, char *line)
{
    char *blank = strchrnul(line, ' '), ending = *blank;
    *blank = 0;
    bool is_time = time_parse(line, &log->line_ms) == 0;
    *blank = ending;
    if (!is_time)
        return line;
    if (log->awaits_first_line &&
        (log->last_line_ms ? log->line_ms > log->last_line_ms : log->line_ms < log->opened_ms))
        log->note_gap(log->user, log);
    log->awaits_first_line = false;
    return blank + (ending != 0);
}

/* Progress bars end their lines with a carriage return, which the kubelet does not take for an end. */
static void end_line(struct pod_log *log, char ending)
{
    const char *text = !log->line.len     ? ""
                       : log->is_mid_line ? log->line.data
                                          : take_time(log, log->line.data);
    if (*text && log->line_ms >= log->last_line_ms)
        log->take_line(log->user, log, text, log->line_ms);
    log->last_line_ms = MAX(log->last_line_ms, log->line_ms);
    log->is_mid_line = ending == '\r';
    buf_drop_front(&log->line, log->line.len);
}

static void take_bytes(struct pod_log *log, const char *bytes, size_t count)
{
    for (const char *end = bytes + count; bytes < end;) {
        size_t length = MIN(strcspn(bytes, "\r\n"), (size_t)(end - bytes));
        buf_add(&log->line, bytes, MIN(length, LONGEST_LOG_LINE - log->line.len));
        bytes += length;
        if (bytes < end && *bytes)
            end_line(log, *bytes);
        bytes += bytes < end;
    }
    if (!log->line.len)
        buf_fini(&log->line);
}

static void on_data(void *user, const char *bytes, size_t count)
{
    struct pod_log *log = user;
    log->has_answered = true;
    log->heard_ms = clock_now_ms();
    log->credit_spent_ms = MAX(log->credit_spent_ms, log->heard_ms);
    int64_t credit_ms = MAX(log->heard_ms + BURST_MS - log->credit_spent_ms, 0);
    size_t taken = MIN(count, (size_t)(credit_ms * LOG_BYTES_PER_SECOND / SECOND_MS));
    log->credit_spent_ms += ((int64_t)taken * SECOND_MS + LOG_BYTES_PER_SECOND - 1) / LOG_BYTES_PER_SECOND;
    take_bytes(log, bytes, taken);
    if (taken == count)
        return;
    pod_log_close(log);
    log->cut_off_ms = log->heard_ms;
    log->note_gap(log->user, log);
    log->ended(log->user, log, "it is too long");
}

static void on_reply(void *user, const struct kube_response *response)
{
    struct pod_log *log = user;
    bool is_whole = kube_succeeded(response);
    log->call = NULL;
    pod_log_close(log);
    if (is_whole && log->awaits_first_line && log->last_line_ms) { /* it has been rotated */
        log->last_line_ms = log->line_ms = 0;
        log->note_gap(log->user, log);
    }
    log->ended(log->user, log, is_whole ? NULL : response->message);
}

void pod_log_choose(struct pod_log *log, const struct pod *pod)
{
    struct arena *arena = arena_new();
    struct buf path = {0};
    pod_log_close(log);
    buf_printf(&path, "%s/log?timestamps=true",
               api_path(arena, KIND_POD, pod->object.namespace, pod->object.name));
    if (pod->main_container) {
        buf_puts(&path, "&container=");
        kube_escape(&path, pod->main_container);
    }
    str_set(&log->pod, pod->object.name);
    str_set(&log->path, buf_move_to(&path, arena));
    log->last_line_ms = log->line_ms = 0;
    arena_free(arena);
}

void pod_log_open(struct pod_log *log, struct kube_client *client, bool follows)
{
    pod_log_close(log);
    log->opened_ms = log->heard_ms = clock_now_ms();
    log->follows = follows;
    log->awaits_first_line = true;
    log->has_answered = log->is_mid_line = false;
    struct buf path = {0};
    buf_printf(&path, "%s&tailLines=%d%s", log->path,
               log->opened_ms < log->cut_off_ms + MINUTE_MS ? SHORT_TAIL_LINES : TAIL_LINES,
               follows ? "&follow=true" : "");
    if (log->last_line_ms)
        buf_printf(&path, "&sinceTime=%s", time_text(whole_seconds(log->last_line_ms)).text);
    struct kube_request request = {.path = path.data,
                                   .accept = "application/json, */*",
                                   .timeout_ms = LONGEST_SILENCE_MS,
                                   .shares_connection = true};
    log->call = kube_stream(client, &request, on_data, on_reply, log);
    buf_fini(&path);
}

void pod_log_close(struct pod_log *log)
{
    kube_cancel(log->call);
    log->call = NULL;
    buf_fini(&log->line);
}

void pod_log_give_up(struct pod_log *log)
{
    kube_give_up(log->call);
    log->call = NULL;
    pod_log_close(log);
}

void pod_log_fini(struct pod_log *log)
{
    pod_log_close(log);
    free(log->pod);
    free(log->path);
}
