#include "api/report.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <string.h>

#include "util/buf.h"
#include "util/json.h"
#include "util/str.h"

const char *report_token(struct arena *arena, const char *key, const char *job_key, const char *job_uid,
                         int64_t attempt)
{
    /* No name or UID holds a line break, so no two attempts sign the same text. */
    const char *text = arena_printf(arena, "%s\n%s\n%" PRId64, job_key, job_uid, attempt);
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    must(HMAC(EVP_sha256(), key, (int)strlen(key), (const unsigned char *)text, strlen(text), mac, &length));
    struct buf token = {0};
    buf_printf(&token, "%s.%" PRId64 ".", job_uid, attempt);
    for (unsigned i = 0; i < length; i++)
        buf_printf(&token, "%02x", mac[i]);
    return buf_move_to(&token, arena);
}

/* Ends `text` at its last dot, and returns what followed, or NULL. */
static const char *cut_last_part(char *text)
{
    char *dot = strrchr(text, '.');
    if (dot)
        *dot++ = '\0';
    return dot;
}

bool report_verify(struct arena *arena, const char *key, const char *job_key, const char *token,
                   struct report *report)
{
    if (!token)
        return false;
    char *uid = arena_strdup(arena, token);
    int64_t attempt;
    if (!cut_last_part(uid) || str_to_int(cut_last_part(uid), &attempt) < 0)
        return false;
    const char *right = report_token(arena, key, job_key, uid, attempt);
    if (strlen(right) != strlen(token) || CRYPTO_memcmp(right, token, strlen(right)) != 0)
        return false;
    report->job_key = job_key;
    report->job_uid = uid;
    report->attempt = attempt;
    return true;
}

/* cJSON would silently end a string there. */
static bool holds_nul(const char *body, size_t length)
{
    for (const char *escape = strchr(body, '\\'); escape && escape[1]; escape = strchr(escape + 2, '\\'))
        if (str_starts(escape, "\\u0000"))
            return true;
    return strlen(body) != length;
}

static const char *read_fields(struct arena *arena, const cJSON *json, struct report *report)
{
    struct json_reader reader = {.arena = arena};
    if (!cJSON_IsObject(json))
        return "the body must be a JSON object such as {\"step\": 1200, \"checkpoint\": "
               "\"gs://bucket/1200\"}";
    report->step = json_read_int(&reader, json, "step", UNSET);
    if (json_get(json, "step") && report->step < 0)
        return "step must be a whole number from 0 to 2^53";
    const char *checkpoint = str_or(json_read_string(&reader, json, "checkpoint"), NULL);
    if (reader.error ||
        (checkpoint && (strlen(checkpoint) > MOST_CHECKPOINT_BYTES || !str_is_printable(checkpoint))))
        return arena_printf(arena, "checkpoint must be printable text of at most %d bytes",
                            MOST_CHECKPOINT_BYTES);
    report->checkpoint = checkpoint;
    return NULL;
}

const char *report_parse(struct arena *arena, const char *body, size_t length, struct report *report)
{
    if (holds_nul(body, length))
        return "the body must not hold a NUL character";
    cJSON *json = json_parse(body, length);
    const char *problem = read_fields(arena, json, report);
    cJSON_Delete(json);
    return problem;
}
