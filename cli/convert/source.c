#include "source.h"

#include <string.h>

#include "api/read.h"
#include "core/types/keys.h"
#include "misspelt.h"
#include "util/str.h"

enum { MOST_OBJECTS = 10000, MOST_LINE_BYTES = 1000 };

static enum role role_of(const char *version, const char *kind)
{
    static const struct {
        const char *group, *kind; /* NULL is any kind */
        enum role role;
    } roles[] = {
        {OUR_PREFIX, NULL, ROLE_OURS},
        {"v1", "Service", ROLE_SERVICE},
        {"scheduling.k8s.io/", "PriorityClass", ROLE_PRIORITY_CLASS},
        {"batch/", "Job", ROLE_JOB},
        {"jobset.x-k8s.io/", "JobSet", ROLE_JOBSET},
        {KUEUE_GROUP, "LocalQueue", ROLE_LOCAL_QUEUE},
        {KUEUE_GROUP, "ClusterQueue", ROLE_CLUSTER_QUEUE},
        {KUEUE_GROUP, "Cohort", ROLE_COHORT},
        {KUEUE_GROUP, "ResourceFlavor", ROLE_FLAVOR},
        {KUEUE_GROUP, "AdmissionCheck", ROLE_CHECK},
        {KUEUE_GROUP, "ProvisioningRequestConfig", ROLE_PROVISIONING_CONFIG},
        {KUEUE_GROUP, "WorkloadPriorityClass", ROLE_WORKLOAD_PRIORITY},
        {KUEUE_GROUP, NULL, ROLE_OTHER_KUEUE},
        {"config." KUEUE_GROUP, NULL, ROLE_OTHER_KUEUE},
    };
    for (size_t i = 0; i < ARRAY_LEN(roles); i++)
        if (str_starts(version, roles[i].group) && (!roles[i].kind || str_eq(kind, roles[i].kind)))
            return roles[i].role;
    return ROLE_OTHER;
}

/* Generators leave keys without values, which mean nothing to Kubernetes. */
static void remove_nulls(cJSON *json)
{
    for (cJSON *child = json->child, *next; child; child = next) {
        next = child->next;
        if (cJSON_IsNull(child))
            cJSON_Delete(cJSON_DetachItemViaPointer(json, child));
        else
            remove_nulls(child);
    }
}

static void read_identity(struct source *source)
{
    source->name = read_name(&source->reader, source->json, "metadata.name");
    if (source->role < ROLE_CLUSTER_QUEUE)
        source->namespace = read_name(&source->reader, source->json, "metadata.namespace");
    const char *prefix = read_name(&source->reader, source->json, "metadata.generateName");
    if (!source->name && prefix)
        source->name =
            arena_printf(source->arena, "%.*s", (int)strlen(prefix) - str_ends(prefix, "-"), prefix);
    if (!str_or(source->name, NULL) && source->role >= ROLE_JOB && source->role != ROLE_OTHER_KUEUE)
        REFUSE(source, "metadata.name is missing");
    source->name = str_or(source->name, "");
}

static void add_source(struct input *input, const cJSON *json, const char *version, const char *kind)
{
    struct arena *arena = input->arena;
    struct source *source = arena_alloc(arena, 1, sizeof *source);
    *source = (struct source){.input = input,
                              .arena = arena,
                              .role = role_of(version, kind),
                              .kind = kind,
                              .json = json_copy(json),
                              .reader = {.arena = arena}};
    if (!json_text_at(json, "apiVersion") || !json_text_at(json, "kind")) {
        json_set(source->json, "apiVersion", json_string(version));
        json_set(source->json, "kind", json_string(kind));
    }
    if (source->role >= ROLE_JOB)
        remove_nulls(source->json);
    read_identity(source);
    const char *mistake = misspelt_kind(arena, version, kind);
    if (mistake)
        REFUSE(source, "%s", mistake);

    struct vec *namesakes = map_get(&input->by_name[source->role], source->name);
    if (!namesakes) {
        namesakes = arena_alloc(arena, 1, sizeof *namesakes);
        map_put(&input->by_name[source->role], source->name, namesakes);
    }
    vec_push_in(arena, namesakes, source);
    vec_push_in(arena, &input->by_role[source->role], source);
    vec_push_in(arena, &input->sources, source);
}

/* The items of a typed list, such as a JobList, may leave their version and kind to it. */
static const char *add_document(struct input *input, const cJSON *json, const char *version, const char *kind)
{
    version = str_or(json_text_at(json, "apiVersion"), version);
    kind = str_or(json_text_at(json, "kind"), kind);
    const cJSON *items = json_get(json, "items"), *item;
    if (cJSON_IsArray(json)) {
        items = json;
    } else if (!cJSON_IsObject(json) || !version || !str_or(kind, NULL)) {
        return arena_printf(input->arena,
                            "object %zu is no Kubernetes object: it needs an apiVersion and a kind",
                            input->sources.len + 1);
    } else if (str_eq(kind, "List") || (str_ends(kind, "List") && cJSON_IsArray(items))) {
        kind = arena_printf(input->arena, "%.*s", (int)(strlen(kind) - strlen("List")), kind);
    } else if (input->sources.len == MOST_OBJECTS) {
        return arena_printf(input->arena, "the input has more than %d objects; convert it in parts",
                            MOST_OBJECTS);
    } else {
        add_source(input, json, version, kind);
        return NULL;
    }
    if (items && !cJSON_IsArray(items))
        return "the items of a List must be a list";
    cJSON_ArrayForEach(item, items) {
        const char *problem = cJSON_IsNull(item) ? NULL : add_document(input, item, version, kind);
        if (problem)
            return problem;
    }
    return NULL;
}

const char *input_init(struct input *input, const cJSON *documents, struct arena *arena)
{
    *input = (struct input){.arena = arena};
    return add_document(input, documents, NULL, NULL);
}

void input_fini(struct input *input)
{
    VEC_EACH(struct source, source, &input->sources) {
        cJSON_Delete(source->json);
        cJSON_Delete(source->result);
    }
    for (size_t role = 0; role < ROLE_COUNT; role++)
        map_fini(&input->by_name[role]);
    map_fini(&input->tpu_flavors);
}

/* An object without a namespace is applied wherever kubectl points. Of equals, the last one counts. */
struct source *source_find(const struct source *from, enum role role, const char *name)
{
    const struct vec *namesakes = name ? map_get(&from->input->by_name[role], name) : NULL;
    if (!namesakes)
        return NULL;
    struct source *same = NULL, *possible = NULL;
    VEC_EACH(struct source, source, namesakes) {
        if (str_eq(str_or(source->namespace, "default"), str_or(from->namespace, "default")))
            same = source;
        else if (!source->namespace || (!from->namespace && namesakes->len == 1))
            possible = source;
    }
    return same ? same : possible;
}

void note(struct source *source, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vec_push_in(source->arena, &source->notes, arena_vprintf(source->arena, format, args));
    va_end(args);
}

char *source_line(const struct source *source, const char *text)
{
    return str_tidy(source->arena,
                    arena_printf(source->arena, "%.63s %.63s%s%.253s: %s", source->kind,
                                 str_or(source->namespace, ""), source->namespace ? "/" : "",
                                 str_or(source->name, "without a name"), text),
                    MOST_LINE_BYTES);
}

static bool has_word(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strncmp(words, word, length) == 0 && !word[length])
            return true;
    }
    return false;
}

void note_other_fields(struct source *source, const cJSON *json, const char *path, const char *known)
{
    if (json && !cJSON_IsObject(json)) {
        REFUSE(source, "%s must be a map", path);
        return;
    }
    const cJSON *member;
    cJSON_ArrayForEach(member, json) {
        bool is_empty = (cJSON_IsObject(member) || cJSON_IsArray(member)) && !member->child;
        if (!is_empty && !has_word(known, member->string))
            note(source, "%s.%s is dropped: Slicegate has nothing like it", path, member->string);
    }
}

int64_t read_count(struct source *source, const cJSON *item, int64_t fallback)
{
    if (!item)
        return fallback;
    const char *text = cJSON_IsString(item) ? item->valuestring : read_as_text(&source->reader, item);
    int64_t count;
    if (str_to_int(text, &count) == 0 && count >= 0 && count <= INT32_MAX)
        return count;
    REFUSE(source, "%s must be a whole number, 0 or more, not %.40s", str_or(item->string, "each item"),
           text);
    return fallback;
}

bool lists(const cJSON *list, const char *text)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, list)
        if (cJSON_IsString(item) && str_eq(item->valuestring, text))
            return true;
    return false;
}

/* Builds the path on the way back, so that a search that finds nothing allocates nothing. */
static const char *path_to(struct arena *arena, const cJSON *json, const char *part)
{
    if (str_contains(json->string, part) || str_contains(cJSON_GetStringValue(json), part))
        return "";
    size_t index = 0;
    for (const cJSON *child = json->child; child; child = child->next, index++) {
        const char *rest = path_to(arena, child, part);
        if (rest && cJSON_IsArray(json))
            return arena_printf(arena, "[%zu]%s", index, rest);
        if (rest)
            return arena_printf(arena, ".%.100s%s", child->string, rest);
    }
    return NULL;
}

const char *find_mention(struct arena *arena, const cJSON *json, const char *path, const char *part)
{
    const char *rest = json ? path_to(arena, json, part) : NULL;
    return rest ? arena_printf(arena, "%s%s", path, rest) : NULL;
}
