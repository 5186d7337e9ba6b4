/* The objects of the input, and what is said about each. Private to cli/convert. */
#pragma once

#include "util/json.h"
#include "util/map.h"
#include "util/vec.h"

#define KUEUE_GROUP "kueue.x-k8s.io/"
#define KUEUE_QUEUE_LABEL KUEUE_GROUP "queue-name"
#define KUEUE_PRIORITY_LABEL KUEUE_GROUP "priority-class"
#define KUEUE_TIME_LABEL KUEUE_GROUP "max-exec-time-seconds"
#define KUEUE_DURATION_ANNOTATION "provreq." KUEUE_GROUP "maxRunDurationSeconds"

enum role {
    ROLE_OTHER,
    ROLE_OURS,
    ROLE_SERVICE,
    ROLE_PRIORITY_CLASS,
    ROLE_JOB, /* from here on, null fields are removed */
    ROLE_JOBSET,
    ROLE_LOCAL_QUEUE,
    ROLE_CLUSTER_QUEUE, /* from here on, there is no namespace */
    ROLE_COHORT,
    ROLE_FLAVOR,
    ROLE_CHECK,
    ROLE_PROVISIONING_CONFIG,
    ROLE_WORKLOAD_PRIORITY,
    ROLE_OTHER_KUEUE,
    ROLE_COUNT,
};

struct input {
    struct arena *arena;
    struct vec sources; /* in order */
    struct vec by_role[ROLE_COUNT];
    struct map by_name[ROLE_COUNT]; /* of struct vec */
    struct map tpu_flavors;         /* the names that some quota of chips can use */
};

struct source {
    struct input *input;
    struct arena *arena;
    enum role role;
    const char *kind, *name, *namespace; /* the last may be NULL */
    cJSON *json;                         /* a copy of its own */
    cJSON *result;                       /* what is printed in its place, if anything */
    struct vec notes;
    struct json_reader reader; /* its error says why it cannot be converted */

    bool became_job;
    const struct source *provisioned_by; /* a flavor's ProvisioningRequestConfig */
    bool is_used;                        /* of that config: some flavor is provisioned by it */
};

/* Opens lists. Returns NULL, or what is wrong. The caller calls input_fini() either way. */
const char *input_init(struct input *input, const cJSON *documents, struct arena *arena);
void input_fini(struct input *input);

/* The object that `from` means by that name, or NULL. */
struct source *source_find(const struct source *from, enum role role, const char *name);

void note(struct source *source, const char *format, ...) PRINTF_LIKE(2, 3);
#define REFUSE(source, ...) json_complain(&(source)->reader, __VA_ARGS__)

/* A note or a refusal as it is printed. */
char *source_line(const struct source *source, const char *text);

/* Names as dropped each member of the map `json`, which stands at `path`, that is not among the words of
 * `known`. So a field that a later version of an API adds is never lost in silence. */
void note_other_fields(struct source *source, const cJSON *json, const char *path, const char *known);

/* A whole number from 0 to INT32_MAX, quoted or not. `item` may be NULL. */
int64_t read_count(struct source *source, const cJSON *item, int64_t fallback);

/* Whether a list of strings has that one. */
bool lists(const cJSON *list, const char *text);

/* The path of the first string or key below `json` that contains `part`, or NULL. */
const char *find_mention(struct arena *arena, const cJSON *json, const char *path, const char *part);
