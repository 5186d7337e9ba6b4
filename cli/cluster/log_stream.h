/* One container's log, copied to standard output as it is. It can be opened again after a break. */
#pragma once

#include "cluster/cluster.h"

struct log_stream {
    /* Set by the owner. The stream frees the strings. */
    char *path;   /* with a query */
    char *prefix; /* for each line, or NULL */
    int64_t tail; /* lines, or UNSET for all */

    struct kube_call *call; /* NULL unless it is open */
    int code;               /* of the last reply; 0 for a break */
    char *message;
    int64_t active_ms; /* when it last opened, got bytes or closed */

    struct buf line; /* incomplete, while there is a prefix */
    struct buf head; /* the first bytes of the log, by which it is known again */
    size_t printed;  /* bytes of the log, over all requests */
    size_t received; /* in this request */
};

void log_stream_open(struct cli *cli, struct log_stream *stream);

/* Prints the rest of an incomplete line. Closing twice does no harm. */
void log_stream_close(struct log_stream *stream);
void log_stream_fini(struct log_stream *stream);
