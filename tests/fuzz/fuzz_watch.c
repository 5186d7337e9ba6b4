/* The framing of watches and lists: the pieces must not depend on how the bytes arrive. */
#include "fuzz.h"
#include "kube/split.h"

typedef bool split_fn(struct kube_splitter *splitter, const char **bytes, const char *end);

/* Every piece with its length, then what is left over. The caller releases it. */
static struct buf transcribe(split_fn *split, const char *text, size_t size, size_t step)
{
    struct kube_splitter splitter = {0};
    struct buf transcript = {0};
    for (size_t start = 0; start < size; start += step) {
        const char *at = text + start, *end = text + MIN(start + step, size);
        while (split(&splitter, &at, end)) {
            buf_printf(&transcript, "%zu:", splitter.piece.len);
            buf_add(&transcript, splitter.piece.data, splitter.piece.len);
            struct arena *arena = arena_new();
            kube_split_outline(arena, &splitter.piece);
            arena_free(arena);
        }
        assert(at == end);
    }
    buf_add(&transcript, splitter.piece.data, splitter.piece.len);
    buf_add(&transcript, splitter.envelope.data, splitter.envelope.len);
    kube_splitter_fini(&splitter);
    return transcript;
}

static void compare_arrivals(split_fn *split, const char *text, size_t size)
{
    struct buf whole = transcribe(split, text, size, size), cut = transcribe(split, text, size, size % 7 + 1);
    assert(whole.len == cut.len && memcmp(whole.data, cut.data, whole.len) == 0);
    buf_fini(&whole);
    buf_fini(&cut);
}

/* Any JSON value, listed twice, must come out twice as it went in. */
static void list_twice(const cJSON *value)
{
    char *item = json_print(value), *list = xasprintf("{\"items\":[%s,%s],\"a\":%s}", item, item, item);
    struct kube_splitter splitter = {0};
    const char *at = list, *end = list + strlen(list);
    int count = 0;
    for (; kube_split_item(&splitter, &at, end); count++)
        assert(strcmp(buf_text(&splitter.piece), item) == 0);
    assert(count == 2);
    kube_splitter_fini(&splitter);
    free(list);
    free(item);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    compare_arrivals(kube_split_line, text, size);
    compare_arrivals(kube_split_item, text, size);
    cJSON *value = json_parse(text, size);
    if (value)
        list_twice(value);
    cJSON_Delete(value);
    free(text);
    return 0;
}
