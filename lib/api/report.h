/* Workers' progress reports: the address, the token and the body. */
#pragma once

#include "core/core.h"

#define REPORT_ROUTE "/progress/"
enum { MOST_REPORT_BYTES = 8 * 1024, MOST_CHECKPOINT_BYTES = 1024 };

/* "<job UID>.<attempt>.<HMAC-SHA256>", good for one attempt of the job "namespace/name". */
const char *report_token(struct arena *arena, const char *key, const char *job_key, const char *job_uid,
                         int64_t attempt) NEVER_NULL;

/* Whether `token`, which may be NULL, is one for that job. If so it fills in whom `report` is from. */
bool report_verify(struct arena *arena, const char *key, const char *job_key, const char *token,
                   struct report *report);

/* Fills in the step and the checkpoint. Returns NULL, or what is wrong. A NUL must follow the bytes. */
const char *report_parse(struct arena *arena, const char *body, size_t length, struct report *report);
