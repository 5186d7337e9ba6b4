#include "digest.h"

#include <string.h>

#include "util/hash.h"
#include "util/str.h"

static void add_number(uint64_t *digest, int64_t number)
{
    *digest = hash_fold(*digest, (uint64_t)number);
}

static void add_text(uint64_t *digest, const char *text)
{
    *digest = str_hash(hash_fold(*digest, text != NULL), text);
}

#define ADD_NUMBERS(digest, ...)                                                                             \
    for (size_t i = 0; i < ARRAY_LEN(((const int64_t[]){__VA_ARGS__})); i++)                                 \
    add_number(digest, (const int64_t[]){__VA_ARGS__}[i])
#define ADD_TEXTS(digest, ...)                                                                               \
    for (size_t i = 0; i < ARRAY_LEN(((const char *const[]){__VA_ARGS__})); i++)                             \
    add_text(digest, (const char *const[]){__VA_ARGS__}[i])

static void add_list(uint64_t *digest, text_list list)
{
    add_number(digest, (int64_t)list.len);
    LIST_EACH(const char *, text, list)
        add_text(digest, *text);
}

static void add_value(uint64_t *digest, const struct layout *layout, const void *value)
{
    for (const struct field *field = layout->fields; field < layout->fields + layout->count; field++) {
        const void *member = (const char *)value + field->offset;
        if (field->type == FIELD_TEXT) {
            add_text(digest, *(const char *const *)member);
        } else if (field->type == FIELD_FLAG) {
            add_number(digest, *(const bool *)member);
        } else if (field->type == FIELD_ENUM) {
            add_number(digest, *(const int *)member);
        } else if (field->type == FIELD_LIST) {
            struct any_list list;
            memcpy(&list, member, sizeof list);
            add_number(digest, (int64_t)list.len);
            for (size_t i = 0; i < list.len; i++)
                add_value(digest, field->items, list.at + i * field->items->size);
        } else {
            add_number(digest, *(const int64_t *)member);
        }
    }
}

static void add_launch(uint64_t *digest, const struct launch *launch)
{
    ADD_TEXTS(digest, launch->job->object.version, launch->jobset_name, launch->claim,
              launch->accelerator_label, launch->topology, launch->parent_topology, launch->subslice_label,
              launch->consumes, launch->sample ? launch->sample->name : NULL,
              launch->flavor ? launch->flavor->object.version : NULL, launch->resume_from);
    ADD_NUMBERS(digest, launch->pinned, launch->is_on_cubes, launch->is_rolled_back, launch->attempt,
                launch->slices, launch->hosts, launch->chips, launch->capacity, launch->previous_cause);
}

uint64_t digest_of_write(const struct write *write)
{
    uint64_t digest = 0;
    ADD_NUMBERS(&digest, write->type, write->kind);
    ADD_TEXTS(&digest, write->namespace, write->name, write->uid, write->version);
    switch (write->type) {
    case WRITE_STATUS:
    case WRITE_PROGRESS:
        add_value(&digest, write->layout, write->status);
        break;
    case WRITE_FINALIZER:
        add_number(&digest, write->add_finalizer);
        add_list(&digest, write->other_finalizers);
        break;
    case WRITE_NODE_LABELS:
        ADD_TEXTS(&digest, write->managed.state, write->managed.claim, write->managed.pin);
        ADD_NUMBERS(&digest, write->managed.tainted, write->managed.guard,
                    write->managed.quarantined_until_ms);
        break;
    case WRITE_CREATE_JOBSET:
    case WRITE_DRY_RUN:
        add_launch(&digest, write->launch);
        break;
    case WRITE_REQUEST_CAPACITY:
        add_launch(&digest, write->capacity_request->launch);
        ADD_TEXTS(&digest, write->capacity_request->request, write->capacity_request->zone,
                  write->capacity_request->avoids);
        ADD_NUMBERS(&digest, write->capacity_request->serial, write->capacity_request->duration_ms);
        add_list(&digest, write->capacity_request->avoided);
        break;
    case WRITE_DELETE:
        add_number(&digest, write->force);
        break;
    case WRITE_KEEP_POD:
    case WRITE_COUNT_PODS:
        add_text(&digest, write->owner->object.uid);
        add_list(&digest, write->lookalikes);
        break;
    case WRITE_EVENT:
        add_number(&digest, write->event.warning);
        ADD_TEXTS(&digest, write->event.reason, write->event.message);
        break;
    case WRITE_USAGE:
        add_value(&digest, &attempt_layout, write->usage.attempt);
        ADD_TEXTS(&digest, write->usage.queue, write->usage.flavor, write->usage.accelerator,
                  write->usage.topology);
        ADD_NUMBERS(&digest, write->usage.chips, write->usage.chip_ms, write->usage.cost_micros);
        break;
    case WRITE_GANG:
    case WRITE_START:
    case WRITE_END:
        ADD_TEXTS(&digest, write->source->digest, write->source->refusal, write->source->pool,
                  write->source->gke_slice, write->source->reason, write->source->message);
        ADD_NUMBERS(&digest, write->source->leads, write->source->succeeded);
        if (write->source->launch)
            add_launch(&digest, write->source->launch);
        break;
    case WRITE_CREATE_GKE_SLICE:
    case WRITE_CLAIM_GKE_SLICE:
        ADD_TEXTS(&digest, write->gke_slice->topology, write->gke_slice->claim);
        add_list(&digest, write->gke_slice->partitions);
        break;
    case WRITE_DELETE_GKE_SLICE:
    case WRITE_SUSPEND:
    case WRITE_RESET_INDEXES:
    case WRITE_UNTRACK:
    case WRITE_DETACH:
    case WRITE_HAND_BACK:
    case WRITE_CREATE_SLICE:
    case WRITE_READ:
    case WRITE_READ_LEASE:
        break;
    }
    return digest;
}
