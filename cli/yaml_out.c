#include "yaml_out.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "util/str.h"
#include "util/yaml_scalar.h"

/* Dates, times and numbers in base 60 or beyond 64 bits, which other readers than ours give a type. */
static bool looks_numeric(const char *text)
{
    const char *digits = text + (*text == '+' || *text == '-');
    if (str_starts(digits, "0x"))
        return true;
    return isdigit((unsigned char)*digits) && !digits[strspn(digits, "0123456789_:.+-eEtTZ ")];
}

static yaml_scalar_style_t style_of(const char *text)
{
    if (strchr(text, '\n'))
        return YAML_LITERAL_SCALAR_STYLE;
    const char *problem = NULL;
    cJSON *unquoted = yaml_scalar_to_json(text, NULL, true, &problem);
    bool plain =
        cJSON_IsString(unquoted) && !looks_numeric(text) && !str_eq(text, "<<") && !str_eq(text, "=");
    cJSON_Delete(unquoted);
    return plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

/* The emitter picks quotes by itself where the syntax rules the style out. False if it is not UTF-8. */
static bool emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;
    if (!yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1, style))
        return false;
    yaml_emitter_emit(emitter, &event);
    return true;
}

static void emit_string(yaml_emitter_t *emitter, const char *text)
{
    if (emit_scalar(emitter, text, style_of(text)))
        return;
    struct arena *arena = arena_new();
    emit_scalar(emitter, str_tidy(arena, text, 4 * strlen(text)), YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    arena_free(arena);
}

static void emit_value(yaml_emitter_t *emitter, const cJSON *value)
{
    yaml_event_t event;
    const cJSON *child = NULL;
    if (cJSON_IsObject(value)) {
        yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE);
        yaml_emitter_emit(emitter, &event);
        cJSON_ArrayForEach(child, value) {
            emit_string(emitter, child->string);
            emit_value(emitter, child);
        }
        yaml_mapping_end_event_initialize(&event);
        yaml_emitter_emit(emitter, &event);
    } else if (cJSON_IsArray(value)) {
        yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE);
        yaml_emitter_emit(emitter, &event);
        cJSON_ArrayForEach(child, value)
            emit_value(emitter, child);
        yaml_sequence_end_event_initialize(&event);
        yaml_emitter_emit(emitter, &event);
    } else if (cJSON_IsString(value)) {
        emit_string(emitter, value->valuestring);
    } else {
        char *text = json_print(value);
        emit_scalar(emitter, text, YAML_PLAIN_SCALAR_STYLE);
        free(text);
    }
}

static bool text_has_control(const char *text)
{
    for (uint32_t code; text && *text; text++)
        if (str_character(text, &code) > 1 && str_is_control(code))
            return true;
    return false;
}

static bool has_control(const cJSON *value)
{
    const cJSON *child;
    cJSON_ArrayForEach(child, value)
        if (text_has_control(child->string) || has_control(child))
            return true;
    return text_has_control(cJSON_GetStringValue(value));
}

void yaml_print(FILE *out, const cJSON *value)
{
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!yaml_emitter_initialize(&emitter))
        abort();
    yaml_emitter_set_output_file(&emitter, out);
    yaml_emitter_set_unicode(&emitter, !has_control(value)); /* or it escapes all but ASCII */
    yaml_emitter_set_width(&emitter, -1);
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    yaml_emitter_emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1);
    yaml_emitter_emit(&emitter, &event);
    emit_value(&emitter, value);
    yaml_document_end_event_initialize(&event, 1);
    yaml_emitter_emit(&emitter, &event);
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
}
