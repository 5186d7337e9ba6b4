#include "util/yaml.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "util/json_scan.h"
#include "util/map.h"
#include "util/str.h"
#include "util/yaml_cause.h"
#include "util/yaml_scalar.h"
#include <stdint.h>

struct size {
    size_t values, bytes;
};

struct anchor {
    cJSON *value; /* NULL while it is being read */
    struct size size;
    size_t height;
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the latest */
    const char *text;
    size_t length;
    struct map anchors;
    struct size built; /* the documents so far */
    struct size kept;  /* the copies that anchors have held */
    size_t deepest;    /* within the value being read */
    struct json_reader problems;
};

static cJSON *read_value(struct reader *reader, size_t depth);

static void complain(struct reader *reader, const char *problem)
{
    json_complain(&reader->problems, "line %zu: %s", reader->event.start_mark.line + 1, problem);
}

static size_t line_at(const char *text, size_t offset)
{
    size_t line = 1;
    while (offset--)
        line += text[offset] == '\n';
    return line;
}

static void complain_of_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    bool bad_bytes = parser->error == YAML_READER_ERROR;
    size_t line = bad_bytes ? line_at(reader->text, parser->problem_offset) : parser->problem_mark.line + 1;
    const char *problem = str_or(parser->problem, "not YAML");
    const char *cause = yaml_cause_of_failure(reader->problems.arena, reader->text, reader->length, line);
    if (cause)
        json_complain(&reader->problems, "%s", cause);
    else if (parser->context)
        json_complain(&reader->problems, "line %zu: %s (%s from line %zu)", line, problem, parser->context,
                      parser->context_mark.line + 1);
    else
        json_complain(&reader->problems, "line %zu: %s", line, problem);
}

/* Moves to the next event. False if that is `end`, or if anything has failed. */
static bool next_before(struct reader *reader, yaml_event_type_t end)
{
    if (reader->problems.error)
        return false;
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        complain_of_syntax(reader);
    return !reader->problems.error && reader->event.type != end;
}

static bool spend(struct reader *reader, struct size *total, struct size more)
{
    total->values += more.values;
    total->bytes += more.bytes;
    if (total->values > YAML_MAX_VALUES || total->bytes > YAML_MAX_BYTES)
        complain(reader, "more than a million values or 16 MiB, counting what aliases repeat");
    return !reader->problems.error;
}

static bool reach(struct reader *reader, size_t depth)
{
    reader->deepest = MAX(reader->deepest, depth);
    if (depth > YAML_MAX_DEPTH)
        complain(reader, "nested more than 100 levels deep");
    return !reader->problems.error;
}

static cJSON *read_scalar(struct reader *reader)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    const char *problem = "a string holds a NUL character";
    size_t length = reader->event.data.scalar.length;
    cJSON *value = NULL;
    if (!spend(reader, &reader->built, (struct size){1, length}))
        return NULL;
    bool is_plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    const char *cause = is_plain ? yaml_cause_in_scalar(reader->problems.arena, text) : NULL;
    if (cause)
        problem = cause;
    else if (strlen(text) == length)
        value = yaml_scalar_to_json(text, (const char *)reader->event.data.scalar.tag, is_plain, &problem);
    if (!value)
        complain(reader, problem);
    return value;
}

static cJSON *read_alias(struct reader *reader, size_t depth)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct anchor *anchor = map_get(&reader->anchors, name);
    if (!anchor || !anchor->value) {
        const char *fault = anchor ? "is inside its own anchor" : "has no anchor before it";
        complain(reader, arena_printf(reader->problems.arena, "the alias *%.64s %s", name, fault));
        return NULL;
    }
    if (!reach(reader, depth + anchor->height) || !spend(reader, &reader->built, anchor->size))
        return NULL;
    return json_copy(anchor->value);
}

static cJSON *read_sequence(struct reader *reader, size_t depth)
{
    cJSON *array = json_array();
    while (next_before(reader, YAML_SEQUENCE_END_EVENT))
        json_push(array, read_value(reader, depth));
    return array;
}

/* An object with an index of its members, without which a wide one would take quadratic time. */
struct mapping {
    cJSON *object;
    struct map members;
};

static void mapping_set(struct mapping *mapping, const char *key, cJSON *value)
{
    cJSON_Delete(cJSON_DetachItemViaPointer(mapping->object, map_get(&mapping->members, key)));
    map_put(&mapping->members, key, value);
    if (!cJSON_AddItemToObject(mapping->object, key, value))
        must(NULL);
}

static void merge(struct reader *reader, struct mapping *mapping, const cJSON *source, struct map *merged)
{
    cJSON *member;
    if (!cJSON_IsObject(source)) {
        complain(reader, "<< takes a map or a list of maps");
        return;
    }
    cJSON_ArrayForEach(member, source) {
        if (!map_get(merged, member->string)) {
            map_put(merged, member->string, member);
            mapping_set(mapping, member->string, json_copy(member));
        }
    }
}

/* Earlier maps of a list win. Against YAML's own rule, kubectl lets them replace the keys above the <<. */
static void read_merge(struct reader *reader, struct mapping *mapping, size_t depth)
{
    cJSON *sources = next_before(reader, YAML_NO_EVENT) ? read_value(reader, depth) : NULL;
    const cJSON *source;
    struct map merged = {0};
    if (cJSON_IsArray(sources)) {
        cJSON_ArrayForEach(source, sources)
            merge(reader, mapping, source, &merged);
    } else {
        merge(reader, mapping, sources, &merged);
    }
    map_fini(&merged);
    cJSON_Delete(sources);
}

static void read_member(struct reader *reader, struct mapping *mapping, size_t depth)
{
    cJSON *key = read_value(reader, depth);
    if (!key || cJSON_IsNull(key) || cJSON_IsArray(key) || cJSON_IsObject(key)) {
        complain(reader, "a key must be a string, a number or a boolean");
    } else if (next_before(reader, YAML_NO_EVENT)) {
        char *name = cJSON_IsString(key) ? xstrdup(key->valuestring) : json_print(key);
        cJSON *value = read_value(reader, depth);
        if (value)
            mapping_set(mapping, name, value);
        free(name);
    }
    cJSON_Delete(key);
}

static bool is_merge_key(const yaml_event_t *event)
{
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
           str_eq((const char *)event->data.scalar.value, "<<");
}

static cJSON *read_mapping(struct reader *reader, size_t depth)
{
    struct mapping mapping = {.object = json_object()};
    while (next_before(reader, YAML_MAPPING_END_EVENT)) {
        if (is_merge_key(&reader->event))
            read_merge(reader, &mapping, depth);
        else
            read_member(reader, &mapping, depth);
    }
    map_fini(&mapping.members);
    return mapping.object;
}

static cJSON *read_content(struct reader *reader, size_t depth)
{
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth);
    if (reader->event.type == YAML_SCALAR_EVENT)
        return read_scalar(reader);
    if (!reach(reader, depth + 1) || !spend(reader, &reader->built, (struct size){1, 0}))
        return NULL;
    return reader->event.type == YAML_MAPPING_START_EVENT ? read_mapping(reader, depth + 1)
                                                          : read_sequence(reader, depth + 1);
}

static const char *anchor_name(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

static void set_anchor(struct reader *reader, const char *name, struct anchor content)
{
    struct anchor *anchor = map_get(&reader->anchors, name);
    if (!anchor) {
        anchor = xcalloc(1, sizeof *anchor);
        map_put(&reader->anchors, name, anchor);
    }
    cJSON_Delete(anchor->value);
    *anchor = content;
}

static void drop_anchors(struct reader *reader)
{
    MAP_EACH(struct anchor, anchor, &reader->anchors) {
        cJSON_Delete(anchor->value);
        free(anchor);
    }
    map_fini(&reader->anchors);
}

/* Reads the value that starts at the latest event, inside `depth` containers. After a failure the result is
 * NULL or incomplete. */
static cJSON *read_value(struct reader *reader, size_t depth)
{
    char *name = xstrdup(anchor_name(&reader->event));
    if (!name)
        return read_content(reader, depth);

    struct size before = reader->built;
    size_t deepest_before = reader->deepest;
    reader->deepest = depth;
    set_anchor(reader, name, (struct anchor){0});
    cJSON *value = read_content(reader, depth);
    struct size size = {reader->built.values - before.values, reader->built.bytes - before.bytes};
    if (spend(reader, &reader->kept, size))
        set_anchor(reader, name, (struct anchor){json_copy(value), size, reader->deepest - depth});
    reader->deepest = MAX(reader->deepest, deepest_before);
    free(name);
    return value;
}

static cJSON *read_documents(struct reader *reader)
{
    cJSON *documents = json_array();
    while (next_before(reader, YAML_STREAM_END_EVENT)) {
        if (reader->event.type != YAML_DOCUMENT_START_EVENT || !next_before(reader, YAML_NO_EVENT))
            continue;
        cJSON *document = read_value(reader, 0);
        if (cJSON_IsNull(document))
            cJSON_Delete(document);
        else
            json_push(documents, document);
        drop_anchors(reader);
    }
    return documents;
}

/* libyaml takes quadratic time over these, before any of our limits can apply. */
static void refuse_tag_directives(struct reader *reader, size_t length)
{
    static const char directive[] = "%TAG";
    const char *text = reader->text, *end = text + length;
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), directive, strlen(directive))); at++) {
        if (at == text || at[-1] == '\n' || at[-1] == '\r') {
            json_complain(&reader->problems, "line %zu: %s directives are not supported",
                          line_at(text, (size_t)(at - text)), directive);
            return;
        }
    }
}

static cJSON *read_yaml(const char *text, size_t length, char **error)
{
    struct reader reader = {.text = text, .length = length, .problems.arena = arena_new()};
    refuse_tag_directives(&reader, length);
    if (!yaml_parser_initialize(&reader.parser))
        must(NULL);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, length);
    cJSON *documents = read_documents(&reader);
    if (reader.problems.error) {
        *error = xstrdup(reader.problems.error);
        cJSON_Delete(documents);
        documents = NULL;
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    arena_free(reader.problems.arena);
    return documents;
}

/* cJSON keeps both of two equal keys, and finds the first. */
static void keep_last_keys(cJSON *value)
{
    struct map members = {0};
    cJSON *child;
    cJSON_ArrayForEach(child, value) {
        keep_last_keys(child);
        if (child->string) {
            cJSON_Delete(cJSON_DetachItemViaPointer(value, map_get(&members, child->string)));
            map_put(&members, child->string, child);
        }
    }
    map_fini(&members);
}

static bool suits_cjson(const char *text, size_t length)
{
    struct json_scan scan = {0};
    size_t values = 0;
    for (size_t i = 0; i < length; i++) {
        if (scan.escaped && str_starts(text + i, "u0000"))
            return false;
        if (json_scan_next(&scan, text + i, text + i + 1, SIZE_MAX) == text + i && !strchr("}]", text[i]))
            values++;
        if (!text[i] || scan.depth > YAML_MAX_DEPTH || values > YAML_MAX_VALUES)
            return false;
    }
    return true;
}

/* libyaml refuses some JSON: surrogate pairs, long keys, objects in a row. Whatever fails here is left to
 * libyaml, which can say where the fault is. */
static cJSON *read_json(const char *text, size_t length)
{
    static const char mark[] = "\xef\xbb\xbf", spaces[] = " \t\r\n";
    char *copy = memcpy(xcalloc(length + 1, 1), text, length);
    const char *rest = copy + (str_starts(copy, mark) ? strlen(mark) : 0), *end = copy + length;
    cJSON *documents = json_array();

    rest += strspn(rest, spaces);
    bool fine = *rest == '{' && suits_cjson(copy, length);
    while (fine && rest < end) {
        cJSON *document = cJSON_ParseWithLengthOpts(rest, (size_t)(end - rest), &rest, false);
        fine = cJSON_IsObject(document);
        json_push(documents, document);
        rest += strspn(rest, spaces);
    }
    free(copy);
    if (!fine) {
        cJSON_Delete(documents);
        return NULL;
    }
    keep_last_keys(documents);
    return documents;
}

cJSON *yaml_to_json(const char *text, size_t length, char **error)
{
    if (length > YAML_MAX_BYTES) {
        *error = xstrdup("larger than 16 MiB");
        return NULL;
    }
    cJSON *documents = read_json(text, length);
    return documents ? documents : read_yaml(text, length, error);
}
