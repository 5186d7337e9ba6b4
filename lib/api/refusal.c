#include "api/refusal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/buf.h"
#include "util/str.h"

#define REPLICATED_JOBS "spec.replicatedJobs"
#define POD_IN_JOB "spec.template"
#define POD_IN_REPLICATED_JOB ".template." POD_IN_JOB

/* What comes before these names an object that never existed. */
static const char *skip_preamble(const char *message)
{
    static const char *const ends[] = {"strict decoding error: ", "\" is invalid: "};
    for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
        const char *end = strstr(message, ends[i]);
        if (end)
            return end + strlen(ends[i]);
    }
    return message;
}

/* If a path into a pod's template starts at `text`, adds the job's own path to it and returns the rest. */
static const char *reword_path(struct buf *out, const struct api_request *request, const char *text)
{
    size_t index = 0;
    const char *rest = text;
    if (request->kind == KIND_JOBSET && str_starts(text, REPLICATED_JOBS)) {
        char *end = strchr(text, 'J') + strlen("Jobs");
        if (*end == '[')
            index = strtoul(end + 1, &end, 10);
        rest = end + (*end == ']');
        if (!str_starts(rest, POD_IN_REPLICATED_JOB))
            return text;
        rest += strlen(POD_IN_REPLICATED_JOB);
    } else if (request->kind == KIND_BATCH_JOB && str_starts(text, POD_IN_JOB ".")) {
        rest += strlen(POD_IN_JOB);
    } else if (request->kind != KIND_POD || !(str_starts(text, "spec.") || str_starts(text, "metadata."))) {
        return text;
    }
    if (index >= request->template_paths.len)
        return text;
    buf_printf(out, "%s%s", request->template_paths.at[index], rest == text ? "." : "");
    return rest;
}

const char *refusal_reword(struct arena *arena, const struct api_request *request, const char *message)
{
    if (!request->template_paths.len || !*message)
        return message;
    struct buf out = {0};
    const char *start = skip_preamble(message);
    for (const char *c = start; *c; c++) {
        bool starts_path = c == start || !(isalnum((unsigned char)c[-1]) || c[-1] == '.') ||
                           (request->kind == KIND_JOBSET && c[-1] == '.');
        if (starts_path && str_starts(c, REPLICATED_JOBS) && c > start && c[-1] == '.')
            out.data[out.len - 1] = ' '; /* after the name of a Go type */
        c = starts_path ? reword_path(&out, request, c) : c;
        if (!*c)
            break;
        buf_add(&out, c, 1);
    }
    return str_or(buf_move_to(&out, arena), message);
}
