#include "api/gke_slice.h"

#include "api/kinds.h"
#include "api/read.h"
#include "core/types/keys.h"
#include "core/types/shape.h"
#include "util/str.h"

#define ANNOTATION_RETRY "slice.gke.io/retry-on-failure"
enum { LONGEST_STATE = 300 };

/* Any other reason, known or not, neither fails a formation nor ends an attempt. */
void read_gke_slice(struct json_reader *reader, const cJSON *json, struct object *object)
{
    struct gke_slice *slice = (struct gke_slice *)object;
    slice->topology = read_name(reader, json, "spec.topology");
    slice->partitions = read_texts(reader, json, "spec.partitionIds");
    slice->claim = arena_strdup(reader->arena, find_label(json, LABEL_CLAIM));

    const cJSON *ready = find_condition(json, "Ready");
    const char *reason = json_text_at(ready, "reason"), *state = read_reason(reader->arena, ready);
    slice->is_ready = condition_says(ready, "True");
    slice->has_failed = !slice->is_ready && str_eq(reason, "FAILED");
    slice->was_refused = !slice->is_ready && str_eq(reason, "SliceCreationFailed");
    slice->state = state ? str_tidy(reader->arena, state, LONGEST_STATE) : NULL;
}

cJSON *gke_slice_render(const struct write *write)
{
    const struct gke_slice *slice = write->gke_slice;
    cJSON *metadata = JSON_OBJECT({"labels", JSON_OBJECT({LABEL_CLAIM, json_string(slice->claim)})});
    if (write->type == WRITE_CLAIM_GKE_SLICE)
        return JSON_OBJECT({"metadata", metadata});

    cJSON *ids = json_array();
    LIST_EACH(const char *, id, slice->partitions)
        json_push(ids, json_string(*id));
    json_set(metadata, "name", json_string(write->name));
    json_set(metadata, "annotations", JSON_OBJECT({ANNOTATION_RETRY, json_string("true")}));
    return api_object(KIND_GKE_SLICE, metadata,
                      JSON_OBJECT({"type", json_string(CUBE_GENERATION)},
                                  {"topology", json_string(slice->topology)}, {"partitionIds", ids}));
}
