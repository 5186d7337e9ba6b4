/* Readers for the parts that several kinds share. */
#pragma once

#include "core/types/objects.h"
#include "util/json.h"

#define MOST_SECONDS (INT64_C(100) * 365 * 24 * 3600)
enum { MOST_POD_MESSAGE_BYTES = 1024, MOST_PROBLEM_BYTES = 500 };

extern const char *const effect_names[EFFECT_COUNT];

/* Points `list` at room for one item for each child of `json`, to be filled with LIST_ADD(). */
#define LIST_RESERVE(reader, list, json)                                                                     \
    ((list).at = arena_alloc((reader)->arena, (size_t)cJSON_GetArraySize(json), sizeof *(list).at))
#define LIST_ADD(type, list) ((type *)&(list).at[(list).len++])

/* If the reader's error has appeared since it was `before`, puts the path of the enclosing field in front. */
void read_locate(struct json_reader *reader, const char *before, const char *format, ...) PRINTF_LIKE(3, 4);

/* NULL for an empty string too. */
const char *read_name(struct json_reader *reader, const cJSON *json, const char *path);

/* The value's position among `names`, or 0 if it is absent. */
int read_choice(struct json_reader *reader, const cJSON *json, const char *path, const char *const *names,
                size_t count);
#define READ_CHOICE(reader, json, path, names) read_choice(reader, json, path, names, ARRAY_LEN(names))

int64_t read_seconds_as_ms(struct json_reader *reader, const cJSON *json, const char *path,
                           int64_t fallback_ms);

/* One resource of a map of quantities, in thousandths, or UNSET. */
int64_t read_quantity(struct json_reader *reader, const cJSON *json, const char *path, const char *resource);

text_list read_texts(struct json_reader *reader, const cJSON *json, const char *path);

/* A map of strings, less the keys for which `skip`, which may be NULL, is true. */
label_list read_labels(struct json_reader *reader, const cJSON *json, const char *path,
                       bool (*skip)(const char *key));

/* The same, for labels that many objects have in common. */
label_list read_shared_labels(struct json_reader *reader, const cJSON *json, const char *path,
                              bool (*skip)(const char *key));

requirement_list read_requirements(struct json_reader *reader, const cJSON *json, const char *path);
requirement_list read_selector(struct json_reader *reader, const cJSON *json, const char *path);
toleration_list read_tolerations(struct json_reader *reader, const cJSON *json, const char *path);
struct ownership read_ownership(struct json_reader *reader, const cJSON *json);

/* Compact JSON in the reader's arena; NULL for NULL. */
const char *read_as_text(struct json_reader *reader, const cJSON *json);

/* These borrow from a whole object, and give NULL for what it lacks. */
const char *find_label(const cJSON *object, const char *key);
const char *find_annotation(const cJSON *object, const char *key);
const cJSON *find_condition(const cJSON *object, const char *type);
bool condition_says(const cJSON *condition, const char *status);

/* "reason: message" of a status, condition or container state, or whichever it has, or NULL. */
const char *read_reason(struct arena *arena, const cJSON *json);

/* The item of `list` with that name, or NULL. */
const cJSON *find_named(const cJSON *list, const char *name);

/* Whether a container's limits or requests name TPU chips; whether they name more than 0. */
bool container_mentions_chips(const cJSON *container);
bool container_wants_chips(const cJSON *container);
bool any_container_wants_chips(const cJSON *containers);
bool container_is_sidecar(const cJSON *init_container);

/* The decoders that have files of their own. */
void read_template(struct arena *arena, const cJSON *json, const char *path, struct template *template);
void read_gke_slice(struct json_reader *reader, const cJSON *json, struct object *object);
void read_node(struct json_reader *reader, const cJSON *json, struct object *object);
void read_pod(struct json_reader *reader, const cJSON *json, struct object *object);
void read_disruption(struct json_reader *reader, const cJSON *json, struct pod *pod);
bool pod_matters(const cJSON *json);
