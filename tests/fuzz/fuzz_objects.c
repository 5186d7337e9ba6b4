/* Any JSON decodes as any kind, the texts that users will read are tidy, and any job that comes of it can be
 * rendered. */
#include "api/decode.h"
#include "api/request.h"
#include "fuzz.h"
#include "util/str.h"

static void check_tidy(const char *text)
{
    assert(!text || str_is_printable(text));
}

static void render(const struct write *write)
{
    static const struct api_settings settings = {
        .progress_url = "http://gate", .token_key = "key", .tpu_env = true};
    struct arena *arena = arena_new();
    struct api_request request = api_render(arena, &settings, write, 1000);
    assert(str_is_printable(request.path) && !strchr(request.path, ' ') && request.body[0] == '{');
    arena_free(arena);
}

static void check_job(const struct tpu_job *job)
{
    static const enum kind kinds[] = {KIND_JOBSET, KIND_BATCH_JOB, KIND_POD};
    const struct template *template = &job->template;
    check_tidy(template->problem);
    assert(job->slices >= 1 && template->chips >= 0 && template->cpu_milli >= 0 && template->grace_ms >= 0);
    struct launch launch = {.job = job, .jobset_name = "set", .pinned = job->suspend, .hosts = 2, .chips = 4};
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        render(&(struct write){.type = WRITE_DRY_RUN, .kind = kinds[i], .launch = &launch});
    render(&(struct write){
        .type = WRITE_STATUS, .name = job->object.name, .status = job->status, .layout = &record_layout});
}

static void check(const struct object *object)
{
    check_tidy(object->invalid);
    if (object->kind == KIND_JOB) {
        check_job((const struct tpu_job *)object);
    } else if (object->kind == KIND_NODE) {
        render(&(struct write){.type = WRITE_NODE_LABELS,
                               .kind = KIND_NODE,
                               .name = object->name,
                               .node = (const struct node *)object});
    } else if (object->kind == KIND_POD) {
        const struct pod *pod = (const struct pod *)object;
        check_tidy(pod->disruption);
        check_tidy(pod->obstacle);
        LIST_EACH(struct failure, failure, pod->failures)
            check_tidy(failure->message);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    cJSON *json = json_parse(text, size);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct object *object = api_decode_compact(kind, json);
        if (object)
            check(object);
        object_free(object);
    }
    cJSON_Delete(json);
    free(text);
    return 0;
}
