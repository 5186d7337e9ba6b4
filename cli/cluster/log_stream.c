#include "cluster/log_stream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kube/stream.h"
#include "util/clock.h"
#include "util/timefmt.h"

enum { HEAD_BYTES = 4096, LONGEST_LINE = 64 * 1024 };
#define LONGEST_SILENCE_MS (HOUR_MS * 24 * 365) /* a quiet worker is no fault; TCP notices a dead peer */

static void flush_line(struct log_stream *stream)
{
    if (!stream->line.len)
        return;
    fputs(stream->prefix, stdout);
    fwrite(stream->line.data, 1, stream->line.len, stdout);
    if (stream->line.data[stream->line.len - 1] != '\n')
        putchar('\n');
    buf_drop_front(&stream->line, stream->line.len);
}

static void print(struct log_stream *stream, const char *bytes, size_t count)
{
    buf_add(&stream->head, bytes, MIN(count, HEAD_BYTES - stream->head.len));
    stream->printed += count;
    if (!stream->prefix)
        fwrite(bytes, 1, count, stdout);
    while (stream->prefix && count) {
        const char *end = memchr(bytes, '\n', count);
        size_t length = end ? (size_t)(end - bytes) + 1 : count;
        buf_add(&stream->line, bytes, length);
        if (end || stream->line.len > LONGEST_LINE)
            flush_line(stream);
        bytes += length;
        count -= length;
    }
    fflush(stdout);
}

/* A log that starts otherwise than before has been rotated, and is printed from its start. */
static void start_over(struct log_stream *stream)
{
    struct buf matched = stream->head;
    stream->head = (struct buf){0};
    stream->printed = 0;
    print(stream, buf_text(&matched), stream->received);
    buf_fini(&matched);
}

/* A second request starts at the beginning again, so what has been printed is skipped. */
static void on_data(void *user, const char *bytes, size_t count)
{
    struct log_stream *stream = user;
    size_t at = stream->received;
    stream->active_ms = clock_now_ms();
    if (!count)
        return;
    if (at < stream->head.len &&
        memcmp(bytes, stream->head.data + at, MIN(count, stream->head.len - at)) != 0)
        start_over(stream);
    size_t known = MIN(stream->printed - at, count);
    stream->received += count;
    print(stream, bytes + known, count - known);
}

static void on_reply(void *user, const struct kube_response *response)
{
    struct log_stream *stream = user;
    stream->call = NULL;
    stream->code = response->code;
    stream->active_ms = clock_now_ms();
    str_set(&stream->message, response->message);
}

void log_stream_open(struct cli *cli, struct log_stream *stream)
{
    const char *path = stream->path;
    /* A tail has no fixed start to count from, so after a break it goes on with new lines only. */
    if (stream->tail != UNSET) {
        stream->tail = stream->printed ? 0 : stream->tail;
        path = textf(cli, "%s&tailLines=%" PRId64, path, stream->tail);
        stream->printed = 0;
        buf_fini(&stream->head);
    }
    stream->received = 0;
    stream->active_ms = clock_now_ms();
    struct kube_request request = {
        .path = path, .accept = "application/json, */*", .timeout_ms = LONGEST_SILENCE_MS};
    stream->call = kube_stream(cluster_client(cli), &request, on_data, on_reply, stream);
}

void log_stream_close(struct log_stream *stream)
{
    kube_cancel(stream->call);
    stream->call = NULL;
    flush_line(stream);
}

void log_stream_fini(struct log_stream *stream)
{
    log_stream_close(stream);
    buf_fini(&stream->line);
    buf_fini(&stream->head);
    free(stream->path);
    free(stream->prefix);
    free(stream->message);
}
