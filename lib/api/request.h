/* The core's writes as HTTP requests, and the replies as outcomes. */
#pragma once

#include "api/headroom.h"
#include "core/core.h"
#include "util/json_cut.h"

struct api_settings {
    const char *progress_url; /* the base, without a final slash */
    const char *token_key, *placeholder_image;
    bool tpu_env; /* set TPU_WORKER_* and MEGASCALE_* */
};

/* Borrows nothing from the write. */
struct api_request {
    enum write_type type;
    enum kind kind;
    const char *method, *path;
    const char *content_type;      /* NULL: JSON */
    const char *body;              /* NULL: none */
    struct headroom headroom;      /* that a dry run of the namespace looks for */
    text_list template_paths;      /* where the job has each of the body's pod templates */
    text_list lookalikes;          /* as in the write */
    const char *token;             /* in the body, and to be kept out of messages; or NULL */
    const struct json_cut *unread; /* the parts of a successful reply that api_outcome() does not read */
};

/* For every type but WRITE_USAGE. The result lives in `arena`. */
struct api_request api_render(struct arena *arena, const struct api_settings *settings,
                              const struct write *write, int64_t now_ms);

/* The fields of a WRITE_USAGE for the log. The caller deletes the result. */
cJSON *api_usage_record(const struct write *write) NEVER_NULL;

struct api_reply {
    int code; /* 0: none came */
    bool maybe_applied;
    const char *message;
    int64_t retry_after_ms;
    const cJSON *body;
};

/* The outcome's message lives in `arena`, and the caller owns its object. */
struct outcome api_outcome(struct arena *arena, const struct api_request *request,
                           const struct api_reply *reply);

/* Whether api_outcome() looks at the body of a successful reply. */
bool api_reads_body(const struct api_request *request);
