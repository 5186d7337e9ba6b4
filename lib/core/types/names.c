#include "core/types/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/hash.h"
#include "util/str.h"

enum {
    LONGEST_LABEL = 63,
    HASH_LENGTH = 8,
    SHORTEST_HASHED = 2 + HASH_LENGTH, /* a letter, a dash and the hash */
    POD_SUFFIX_LENGTH = 6,             /* "-abcde" */
    ATTEMPT_DIGITS = 9,
    LONGEST_STEM = 32, /* of the name of a request or placeholder */
};

static int digits(int64_t number)
{
    return snprintf(NULL, 0, "%" PRId64, number);
}

static uint32_t short_hash(const char *text)
{
    uint64_t hash = str_hash(0, text);
    return (uint32_t)(hash ^ (hash >> 32));
}

static bool is_plain(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

/* A DNS-1035 label of at most `room` characters. */
static const char *hashed(struct arena *arena, const char *name, int room)
{
    char *stem = arena_printf(arena, "%s%s", isalpha((unsigned char)*name) ? "" : "j", name);
    for (char *c = stem; *c; c++) {
        *c = (char)tolower((unsigned char)*c);
        if (!is_plain(*c))
            *c = '-';
    }
    return arena_printf(arena, "%.*s-%08" PRIx32, room - 1 - HASH_LENGTH, stem, short_hash(name));
}

static int batch_job_suffix_length(const struct tpu_job *job)
{
    return 2 + (int)strlen(job->replicated_job) + digits(job->slices - 1);
}

static int room_in_pin(const struct tpu_job *job)
{
    return LONGEST_LABEL - (int)strlen(job->object.namespace) - 1 - batch_job_suffix_length(job);
}

const char *names_jobset(struct arena *arena, const struct tpu_job *job, int64_t hosts)
{
    const char *name = job->object.name;
    bool valid = islower((unsigned char)*name) && !strchr(name, '.');
    int length = (int)strlen(name);
    int room = LONGEST_LABEL - batch_job_suffix_length(job) - 1 - digits(hosts - 1) - POD_SUFFIX_LENGTH;
    LIST_EACH(struct companion, companion, job->companions)
        room = MIN(room, LONGEST_LABEL - (int)(strlen(companion->name) + strlen("--0-")) -
                             digits(companion->pods - 1) - POD_SUFFIX_LENGTH);
    if (room_in_pin(job) >= SHORTEST_HASHED)
        room = MIN(room, room_in_pin(job));
    return valid && length <= room ? arena_strdup(arena, name)
                                   : hashed(arena, name, MAX(room, SHORTEST_HASHED));
}

const char *names_batch_job(struct arena *arena, const struct tpu_job *job, const char *jobset, int64_t index)
{
    return arena_printf(arena, "%s-%s-%" PRId64, jobset, job->replicated_job, index);
}

const char *names_companion_job(struct arena *arena, const struct companion *companion, const char *jobset)
{
    return arena_printf(arena, "%s-%s-0", jobset, companion->name);
}

bool names_is_jobset_of(const struct object *job, const char *name)
{
    char suffix[2 + HASH_LENGTH];
    snprintf(suffix, sizeof suffix, "-%08" PRIx32, short_hash(job->name));
    return name && (str_eq(name, job->name) || str_eq(strrchr(name, '-'), suffix));
}

/* The length without a final dash and number, or 0 if there is none. */
static size_t before_index(const char *name, size_t length)
{
    size_t end = length;
    while (end && isdigit((unsigned char)name[end - 1]))
        end--;
    return end && end < length && name[end - 1] == '-' ? end - 1 : 0;
}

static bool starts_batch_job(const char *jobset, const char *name, size_t length)
{
    size_t stem = strlen(jobset);
    return before_index(name, length) > stem + 1 && str_starts(name, jobset) && name[stem] == '-';
}

bool names_is_batch_job_of(const char *jobset, const char *name)
{
    return name && starts_batch_job(jobset, name, strlen(name));
}

bool names_is_pod_of(const char *jobset, const char *name)
{
    const char *suffix = strrchr(name, '-');
    return suffix && strlen(suffix) == POD_SUFFIX_LENGTH &&
           starts_batch_job(jobset, name, before_index(name, (size_t)(suffix - name)));
}

const char *names_request(struct arena *arena, const struct object *job, int64_t serial, int64_t index)
{
    const char *stem = hashed(arena, arena_printf(arena, "%s-%s", job->name, job->uid),
                              MIN((int)strlen(job->name), LONGEST_STEM) + 1 + HASH_LENGTH);
    return arena_printf(arena, "%s-%" PRId64 "-%" PRId64, stem, serial, index);
}

const char *names_gke_slice(struct arena *arena, const char *topology, text_list partitions)
{
    uint64_t sum = 0;
    LIST_EACH(const char *, id, partitions)
        sum += hash_fold(str_hash(0, *id), 0);
    return arena_printf(arena, "slicegate-%s-%012" PRIx64, topology, sum >> 16);
}

const char *names_pin(struct arena *arena, const struct tpu_job *job, const char *jobset, int64_t index)
{
    if (!jobset || (int)strlen(jobset) > room_in_pin(job))
        return NULL;
    return arena_printf(arena, "%s_%s", job->object.namespace, names_batch_job(arena, job, jobset, index));
}

const char *names_claim_prefix(struct arena *arena, const struct object *job)
{
    int room = LONGEST_LABEL - 3 - HASH_LENGTH - ATTEMPT_DIGITS;
    int namespace_room = MIN((int)strlen(job->namespace), MAX(room - (int)strlen(job->name), room / 3));
    return arena_printf(arena, "%.*s_%.*s_%08" PRIx32 "_", namespace_room, job->namespace,
                        room - namespace_room, job->name, short_hash(job->uid));
}

const char *names_claim(struct arena *arena, const struct object *job, int64_t attempt)
{
    return arena_printf(arena, "%s%" PRId64, names_claim_prefix(arena, job), attempt);
}

const char *names_object(struct arena *arena, const char *name)
{
    for (const char *c = name; *c; c++) {
        bool inside = c > name && c[1];
        bool fits =
            is_plain(*c) || (inside && (*c == '-' || (*c == '.' && is_plain(c[-1]) && is_plain(c[1]))));
        if (!fits)
            return hashed(arena, name, LONGEST_LABEL);
    }
    return name;
}

const char *names_gang(struct arena *arena, enum kind kind, const char *name)
{
    static const char *const prefixes[KIND_COUNT] = {[KIND_JOBSET] = "jobset",
                                                     [KIND_BATCH_JOB] = "job",
                                                     [KIND_POD] = "pod",
                                                     [KIND_RAY_JOB] = "rayjob",
                                                     [KIND_RAY_CLUSTER] = "raycluster",
                                                     [KIND_LEADER_WORKER_SET] = "leaderworkerset"};
    const char *whole = arena_printf(arena, "%s-%s", prefixes[kind], name);
    return strlen(whole) <= LONGEST_LABEL ? names_object(arena, whole) : hashed(arena, whole, LONGEST_LABEL);
}
