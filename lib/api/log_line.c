#include "api/log_line.h"

#include <ctype.h>
#include <string.h>

#include "api/report.h"
#include "core/types/record.h"
#include "util/str.h"

#define STEP "{step}"
#define PATH "{path}"
#define BLANKS " \t"
#define PATH_ENDS BLANKS "`'\",\033"
#define ORBAX_COMMIT "Finished saving checkpoint (finalized tmp dir) to `" PATH "`"
#define ORBAX_PROCESS "[process=" STEP "]"
enum { MOST_DIGITS = 15, WORK_PER_BYTE = 8, SPARE_WORK = 512 };

static const struct format {
    const char *step, *checkpoint, *process;
} formats[LOGS_BY_PATTERNS + 1] = {
    [LOGS_MAXTEXT] = {"completed step: " STEP ",", ORBAX_COMMIT, ORBAX_PROCESS},
    [LOGS_ORBAX] = {NULL, ORBAX_COMMIT, ORBAX_PROCESS},
    [LOGS_AXLEARN] = {"process * step " STEP "]", "Serialization of " PATH " completed in",
                      "process " STEP " step "},
    [LOGS_LEVANTER] = {NULL, "Saved checkpoint to " PATH " for step " STEP, NULL},
};

struct match {
    int64_t number, work_left;
    const char *path;
    size_t path_length;
};

/* Each returns how many bytes it matches. */
static size_t take_number(struct match *match, const char *text)
{
    size_t length = 0;
    for (match->number = 0; isdigit((unsigned char)text[length]); length++) {
        if (length == MOST_DIGITS)
            return 0;
        match->number = match->number * 10 + (text[length] - '0');
    }
    return length;
}

static size_t take_path(struct match *match, const char *text)
{
    size_t length = strcspn(text, PATH_ENDS);
    match->path = text;
    match->path_length = length - (length && text[length - 1] == '.');
    return match->path_length;
}

/* Matches the pattern up to its next star at the start of the text. Returns the rest of the text, or NULL. */
static const char *match_part(struct match *match, const char *pattern, const char *text)
{
    while (*pattern && *pattern != '*') {
        size_t length = *pattern == *text, skipped = 1;
        if (*pattern == ' ') {
            length = strspn(text, BLANKS);
            skipped = strspn(pattern, " ");
        } else if (*pattern == '{' && (str_starts(pattern, STEP) || str_starts(pattern, PATH))) {
            length = str_starts(pattern, STEP) ? take_number(match, text) : take_path(match, text);
            skipped = strlen(STEP);
        }
        match->work_left -= 1 + (int64_t)length;
        if (!length)
            return NULL;
        pattern += skipped;
        text += length;
    }
    return text;
}

/* Each part takes its first match, and none is tried again. */
static bool matches(struct match *match, const char *pattern, const char *text, size_t length)
{
    *match = (struct match){UNSET, .work_left = SPARE_WORK + WORK_PER_BYTE * (int64_t)length};
    while (pattern && *(pattern += strspn(pattern, "*"))) {
        const char *rest = NULL;
        bool is_literal = *pattern != ' ' && *pattern != '{';
        for (; !rest; text++) {
            text = is_literal ? strchrnul(text, *pattern) : text;
            if (!*text || match->work_left <= 0)
                return false;
            rest = match_part(match, pattern, text);
        }
        text = rest;
        pattern += strcspn(pattern, "*");
    }
    return pattern != NULL;
}

/* The number with which a path ends, or UNSET. Orbax also commits each item, one level below the step. */
static int64_t step_of(const char *path, const char *dir)
{
    path += path_is_under(path, dir) ? strlen(dir) - str_ends(dir, "/") : 0;
    const char *end = path + strlen(path) - str_ends(path, "/"), *digits = end, *name = end;
    while (digits > path && isdigit((unsigned char)digits[-1]))
        digits--;
    while (name > path && name[-1] != '/')
        name--;
    const char *parent = name > path ? name - 1 : name;
    while (parent > path && isdigit((unsigned char)parent[-1]))
        parent--;
    bool is_item = name < digits && parent < name - 1 && parent > path && parent[-1] == '/';
    struct match match;
    return !is_item && take_number(&match, digits) ? match.number : UNSET;
}

/* Without a directory to go by, only a bucket is known to outlast the host. */
static bool is_durable(const char *path, const char *dir)
{
    bool is_remote = str_contains(path, "://") && !str_starts(path, "file:");
    return (dir ? path_is_under(path, dir) : is_remote) && !str_contains(path, "/../") &&
           !str_contains(path, ".orbax-checkpoint-tmp") && str_is_printable(path);
}

static void read_commit(struct log_finding *finding, const struct match *match, const char *dir,
                        bool needs_step)
{
    char path[MOST_CHECKPOINT_BYTES + 1] = "";
    if (!match->path || match->path_length >= sizeof path)
        return;
    memcpy(path, match->path, match->path_length);
    int64_t step = match->number == UNSET ? step_of(path, dir) : match->number;
    if (!is_durable(path, dir) || (needs_step && step == UNSET))
        return;
    finding->step = step;
    finding->checkpoint = match->path;
    finding->checkpoint_length = match->path_length;
}

static struct format format_of(const struct log_settings *settings)
{
    return settings->format == LOGS_BY_PATTERNS
               ? (struct format){settings->step_pattern, settings->checkpoint_pattern, NULL}
               : formats[settings->format];
}

struct log_finding log_line_read(const struct log_settings *settings, const char *dir, const char *line)
{
    struct format format = format_of(settings);
    struct log_finding finding = {UNSET, .process = UNSET};
    struct match match;
    size_t length = strlen(line);
    if (matches(&match, format.process, line, length))
        finding.process = match.number;
    if (matches(&match, format.checkpoint, line, length))
        read_commit(&finding, &match, dir, settings->format != LOGS_BY_PATTERNS);
    if (finding.step == UNSET && matches(&match, format.step, line, length))
        finding.step = match.number;
    return finding;
}

bool log_settings_find_checkpoints(const struct log_settings *settings)
{
    return format_of(settings).checkpoint != NULL;
}
