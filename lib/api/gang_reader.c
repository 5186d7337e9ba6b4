#include "api/gang_reader.h"

#include <inttypes.h>

#include "api/decode.h"
#include "core/types/keys.h"
#include "util/str.h"

void gang_object_to(struct gang *gang, const char *role, const char *problem)
{
    if (problem && !gang->problem)
        gang->problem =
            role ? arena_printf(gang->scratch, "%s %s: %s", gang->words->role, role, problem) : problem;
}

int64_t gang_count_at(const cJSON *json, const char *path, int64_t fallback)
{
    const cJSON *number = json_at(json, path);
    return cJSON_IsNumber(number) ? (int64_t)MIN(MAX(number->valuedouble, 0), INT32_MAX) : fallback;
}

void gang_add_slices(struct gang *gang, struct role *role, const cJSON *template)
{
    struct slice_request slice = read_slice_request(gang->scratch, template);
    gang_object_to(gang, role->name, slice.problem);
    if (!gang->template) {
        gang->template = template;
        gang->slice = slice;
    }
    if (!str_eq(slice.accelerator, gang->slice.accelerator) ||
        !str_eq(slice.topology, gang->slice.topology) || slice.hosts != gang->slice.hosts)
        gang_object_to(
            gang, role->name,
            arena_printf(gang->scratch,
                         "it asks for %s %s and another for %s %s, but a %s can have only one shape",
                         slice.accelerator, slice.topology, gang->slice.accelerator, gang->slice.topology,
                         gang->words->kind));
    if (slice.hosts > 1 && role->pods != slice.hosts)
        gang_object_to(gang, role->name,
                       arena_printf(gang->scratch,
                                    "a slice of %s %s has %" PRId64
                                    " hosts and runs one pod on each, but this asks for %" PRId64
                                    "; %s %" PRId64,
                                    slice.accelerator, slice.topology, slice.hosts, role->pods,
                                    gang->words->remedy, slice.hosts));
    role->first_slice = gang->slices;
    gang->slices += role->jobs * (slice.hosts == 1 ? role->pods : 1);
}

void gang_write_request(struct gang *gang)
{
    if (!gang->template)
        gang_object_to(gang, NULL, "none of its pods requests " RESOURCE_TPU);
    else if (gang->slices < 1 || gang->slices > MOST_SLICES)
        gang_object_to(gang, NULL,
                       arena_printf(gang->scratch,
                                    "it asks for %" PRId64 " slices, and a job can have 1 to %d",
                                    gang->slices, MOST_SLICES));
    else if (gang->slice.is_subslice && gang->slices > 1)
        gang_object_to(gang, NULL, "only a workload of one slice can take a sub-slice");

    const char *problem = gang->problem ? str_tidy(gang->scratch, gang->problem, MOST_PROBLEM_BYTES) : NULL;
    int64_t restarts = gang->tries == UNCOUNTED ? INT32_MAX : MAX(gang->tries - 1, 0);
    cJSON *spec = JSON_OBJECT(
        {"accelerator", json_string(str_or(gang->slice.accelerator, "unknown"))},
        {"topology", json_string(gang->slice.topology)}, {"slices", json_int(problem ? 1 : gang->slices)},
        {"allowSubslice", json_bool(gang->slice.is_subslice)},
        {"maxRunSeconds", gang->max_run_seconds ? json_int(gang->max_run_seconds) : NULL},
        {"helperTimeoutSeconds", json_int(MOST_SECONDS)},
        {"restart", JSON_OBJECT({"maxRestarts", json_int(restarts)})},
        {"workload", JSON_OBJECT({"problem", json_string(problem)},
                                 {"template", gang->template ? reduce_template(gang->template) : NULL})});
    gang->source->request = read_as_text(&(struct json_reader){.arena = gang->arena}, spec);
    gang->source->digest = arena_printf(gang->arena, "%016" PRIx64, str_hash(0, gang->source->request));
    cJSON_Delete(spec);
}
