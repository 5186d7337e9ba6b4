#include <string.h>

#include "api/decode.h"
#include "api/refusal.h"
#include "api/request.h"
#include "util/str.h"

enum { MOST_MESSAGE_BYTES = 1500 };
#define WEBHOOK "admission webhook \""

/* Webhooks and policies may deny with any code, so their words decide. One that could not be reached reads
 * "failed calling webhook", and has denied nothing. */
static enum result result_of_failure(const struct api_request *request, const struct api_reply *reply)
{
    const char *message = reply->message;
    if (reply->maybe_applied)
        return RESULT_UNKNOWN;
    if (str_starts(message, WEBHOOK "vjobset.kb.io\" denied") ||
        str_starts(message, WEBHOOK "mjobset.kb.io\" denied"))
        return RESULT_INVALID;
    if (str_starts(message, WEBHOOK) ||
        (str_contains(message, "ValidatingAdmissionPolicy '") && str_contains(message, "denied request")))
        return RESULT_REFUSED;
    switch (reply->code) {
    case 409:
        return RESULT_CONFLICT;
    case 404:
        return RESULT_GONE;
    case 400:
    case 413:
    case 422:
        return (request->type == WRITE_KEEP_POD || request->type == WRITE_UNTRACK) &&
                       str_contains(message, "metadata.uid")
                   ? RESULT_CONFLICT
                   : RESULT_INVALID;
    case 401:
    case 403:
        return RESULT_REFUSED;
    default:
        return RESULT_RETRY;
    }
}

/* The server may quote what it was sent. */
static const char *safe_message(struct arena *arena, const char *message, const char *token)
{
    char *copy = arena_strdup(arena, str_or(message, ""));
    for (char *found = token ? strstr(copy, token) : NULL; found; found = strstr(found, token))
        memset(found, '*', strlen(token));
    return str_tidy(arena, copy, MOST_MESSAGE_BYTES);
}

static bool has_stopped(const cJSON *json)
{
    struct object *object = api_decode(KIND_POD, json);
    const struct pod *pod = (const struct pod *)object;
    bool stopped = pod && pod_has_stopped(pod);
    object_free(object);
    return stopped;
}

static struct outcome count_pods(const cJSON *list, text_list lookalikes)
{
    const cJSON *pods = json_get(list, "items"), *pod;
    if (!json_at(list, "metadata.resourceVersion"))
        return (struct outcome){.result = RESULT_RETRY, .message = "the reply is not a list of pods"};
    cJSON_ArrayForEach(pod, pods)
        if (!has_stopped(pod) &&
            str_index(json_text_at(pod, "metadata.uid"), lookalikes.at, lookalikes.len) < 0)
            return (struct outcome){.result = RESULT_CONFLICT, .message = "a pod has not stopped"};
    return (struct outcome){.result = RESULT_APPLIED};
}

static bool asks_for_room(const struct api_request *request)
{
    return request->type == WRITE_DRY_RUN && request->kind == KIND_NAMESPACE;
}

bool api_reads_body(const struct api_request *request)
{
    return request->type <= WRITE_CREATE_SLICE || request->type == WRITE_READ ||
           request->type == WRITE_READ_LEASE || request->type == WRITE_COUNT_PODS || asks_for_room(request);
}

struct outcome api_outcome(struct arena *arena, const struct api_request *request,
                           const struct api_reply *reply)
{
    /* Without the right to list them, the dry run of one pod has to do. */
    if (asks_for_room(request) && (reply->code == 200 || reply->code == 403)) {
        const char *shortage = headroom_shortage(arena, &request->headroom, reply->body);
        return (struct outcome){.result = shortage ? RESULT_REFUSED : RESULT_APPLIED, .message = shortage};
    }
    if (reply->code < 200 || reply->code >= 300)
        return (struct outcome){
            .result = result_of_failure(request, reply),
            .message = safe_message(arena, refusal_reword(arena, request, str_or(reply->message, "")),
                                    request->token),
            .retry_after_ms = reply->retry_after_ms,
        };
    if (request->type == WRITE_COUNT_PODS)
        return count_pods(reply->body, request->lookalikes);
    if (request->type == WRITE_READ_LEASE)
        return (struct outcome){.result = RESULT_APPLIED,
                                .renewed_ms = json_read_time(&(struct json_reader){.arena = arena},
                                                             reply->body, "spec.renewTime")};
    if (!api_reads_body(request))
        return (struct outcome){.result = RESULT_APPLIED};
    if (!json_text_at(reply->body, "metadata.name"))
        return (struct outcome){.result = RESULT_UNKNOWN, .message = "the reply is not a Kubernetes object"};
    return (struct outcome){.result = RESULT_APPLIED,
                            .object = api_decode_compact(request->kind, reply->body)};
}
