/* One pod's log, read line by line at a bounded rate, over any number of requests. */
#pragma once

#include "core/types/objects.h"
#include "kube/client.h"

enum { LOG_BYTES_PER_SECOND = 64 * 1024 };

struct pod_log {
    /* Set by the owner. None of the callbacks may close or free it. */
    void *user;
    void (*take_line)(void *user, struct pod_log *log, const char *line, int64_t written_ms);
    void (*note_gap)(void *user, struct pod_log *log); /* lines may have been missed */
    void (*ended)(void *user, struct pod_log *log, const char *error /* NULL at the end of the log */);

    char *pod, *path;
    struct kube_call *call; /* NULL unless it is open */
    bool follows, has_answered;
    int64_t opened_ms, heard_ms; /* the latter: when it last opened or got bytes */
    int64_t cut_off_ms;          /* when it last passed its rate */

    int64_t credit_spent_ms; /* a token bucket */
    int64_t last_line_ms;    /* by the host's clock; each request must begin with that line again */
    int64_t line_ms;
    bool awaits_first_line, is_mid_line;
    struct buf line;
};

/* Closes it, and forgets any other pod. */
void pod_log_choose(struct pod_log *log, const struct pod *pod);
void pod_log_open(struct pod_log *log, struct kube_client *client, bool follows);
void pod_log_close(struct pod_log *log);
void pod_log_give_up(struct pod_log *log); /* closes one that is open and has had no answer */
void pod_log_fini(struct pod_log *log);
