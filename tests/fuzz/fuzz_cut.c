/* Cutting text gives what cutting its tree would, and any text is safe to cut. */
#include "api/unread.h"
#include "fuzz.h"

static void cut_tree(cJSON *json, const struct json_cut *cuts)
{
    for (cJSON *item = json->child, *next; item; item = next) {
        next = item->next;
        const struct json_cut *cut = cuts;
        while (item->string && cut->key && strcmp(cut->key, item->string) != 0)
            cut++;
        if (!item->string) {
            cut_tree(item, cuts);
        } else if (cut->inside) {
            cut_tree(item, cut->inside);
        } else if (cut->key && (cJSON_IsObject(item) || cJSON_IsArray(item) || cJSON_IsString(item))) {
            cJSON *null = json_null();
            null->string = xstrdup(item->string);
            cJSON_ReplaceItemViaPointer(json, item, null);
        }
    }
}

static void compare(const char *text, const struct json_cut *cuts)
{
    cJSON *tree = json_parse(text, strlen(text));
    struct buf cut = {0};
    json_cut(&cut, text, strlen(text), cuts);
    cut_tree(tree, cuts);
    char *expected = json_finish(tree), *actual = json_finish(json_parse(cut.data, cut.len));
    assert(strcmp(expected, actual) == 0);
    free(expected);
    free(actual);
    buf_fini(&cut);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct json_cut *cuts[] = {JSON_CUTS({.key = "x"}, {"a", JSON_CUTS({.key = "y"})}),
                                     api_unread(KIND_POD)};
    char *text = fuzz_text(data, size);
    struct arena *arena = arena_new();
    const cJSON *value = json_parse_in(arena, text, size);
    for (size_t i = 0; i < ARRAY_LEN(cuts); i++) {
        json_parse_cut(arena, text, size, cuts[i]);
        /* Printed, since keys are matched as they are spelled and cJSON takes any control byte for a space.
         */
        char *printed = value ? must(i ? cJSON_PrintUnformatted(value) : cJSON_Print(value)) : NULL;
        if (printed)
            compare(printed, cuts[i]);
        free(printed);
    }
    arena_free(arena);
    free(text);
    return 0;
}
