#include "plan/replica.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/decode.h"
#include "api/kinds.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { OK = 200, NOT_FOUND = 404, CONFLICT = 409 };

void replica_fini(struct replica *replica)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        MAP_EACH(char, text, &replica->objects[kind])
            free(text);
        map_fini(&replica->objects[kind]);
    }
}

static char *key_of(enum kind kind, const char *namespace, const char *name)
{
    return xasprintf("%s/%s", api_kinds[kind].namespaced ? str_or(namespace, "") : "", str_or(name, ""));
}

/* With `keep` false, removes it. */
static void file(struct replica *replica, enum kind kind, const cJSON *object, bool keep)
{
    char *key =
        key_of(kind, json_text_at(object, "metadata.namespace"), json_text_at(object, "metadata.name"));
    free(map_remove(&replica->objects[kind], key));
    if (keep)
        map_put(&replica->objects[kind], key, json_print(object));
    free(key);
}

static void tell(struct replica *replica, enum fact_type type, enum kind kind, const cJSON *json)
{
    struct fact fact = {.type = type, .kind = kind, .object = api_decode(kind, json)};
    if (fact.object)
        core_observe(replica->core, &fact);
}

void replica_load(struct replica *replica, enum kind kind, const cJSON *object)
{
    struct object *decoded = api_decode(kind, object);
    int64_t version = 0;
    if (!decoded)
        return;
    if (str_to_int(decoded->version, &version) == 0)
        replica->version = MAX(replica->version, version);
    object_free(decoded);
    file(replica, kind, object, true);
}

void replica_decode(const struct replica *replica, enum kind kind, struct vec *objects)
{
    MAP_EACH(char, text, &replica->objects[kind]) {
        cJSON *json = json_parse(text, strlen(text));
        struct object *object = api_decode(kind, json);
        if (object)
            vec_push(objects, object);
        cJSON_Delete(json);
    }
}

void replica_start(struct replica *replica)
{
    char *version = xasprintf("%" PRId64, replica->version);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct vec objects = {0};
        replica_decode(replica, kind, &objects);
        core_observe(replica->core, &(struct fact){.type = FACT_LISTING, .kind = kind});
        VEC_EACH(struct object, object, &objects)
            core_observe(replica->core, &(struct fact){.type = FACT_SEEN, .kind = kind, .object = object});
        core_observe(replica->core, &(struct fact){.type = replica->absent[kind] ? FACT_ABSENT : FACT_LISTED,
                                                   .kind = kind,
                                                   .version = version});
        vec_fini(&objects);
    }
    free(version);
}

static void stamp(struct replica *replica, cJSON *object)
{
    cJSON *metadata = json_get(object, "metadata");
    char *version = xasprintf("%" PRId64, ++replica->version);
    json_set(metadata, "resourceVersion", json_string(version));
    if (!json_get(metadata, "uid")) {
        json_set(metadata, "uid", json_string(version));
        json_set(metadata, "creationTimestamp", json_time(whole_seconds(replica->now_ms)));
    }
    free(version);
}

void replica_put(struct replica *replica, enum kind kind, cJSON *object)
{
    stamp(replica, object);
    file(replica, kind, object, true);
    tell(replica, FACT_SEEN, kind, object);
}

cJSON *replica_get(const struct replica *replica, enum kind kind, const char *namespace, const char *name)
{
    char *key = key_of(kind, namespace, name);
    const char *text = map_get(&replica->objects[kind], key);
    free(key);
    return text ? json_parse(text, strlen(text)) : NULL;
}

static void erase(struct replica *replica, enum kind kind, cJSON *object)
{
    stamp(replica, object);
    file(replica, kind, object, false);
    tell(replica, FACT_GONE, kind, object);
}

/* The garbage collector's part: the core itself deletes a JobSet's Jobs and pods. */
static void collect_service(struct replica *replica, const char *namespace, const char *name)
{
    cJSON *service = replica_get(replica, KIND_SERVICE, namespace, name);
    if (service)
        erase(replica, KIND_SERVICE, service);
    cJSON_Delete(service);
}

static void respecify(cJSON *job, const cJSON *spec)
{
    cJSON *metadata = json_get(job, "metadata");
    double generation = json_get(metadata, "generation") ? json_get(metadata, "generation")->valuedouble : 0;
    json_set(metadata, "generation", json_number(generation + 1));

    /* The CRD's defaults, for those fields that the controller leaves out. */
    json_set(job, "spec",
             JSON_OBJECT({"replicatedJobName", json_string("slice")},
                         {"restart", JSON_OBJECT({"startTimeoutSeconds", json_int(1800)})}));
    json_merge(json_get(job, "spec"), spec);
}

static int change(struct replica *replica, const struct api_request *request, cJSON *object,
                  const cJSON *body)
{
    const char *version = json_text_at(body, "metadata.resourceVersion");
    if (version && !str_eq(version, json_text_at(object, "metadata.resourceVersion")))
        return CONFLICT;
    if (request->type == WRITE_UNTRACK) /* the bodies of these two are no merge patches */
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(object, "metadata"), "finalizers");
    else if (request->type == WRITE_GANG)
        respecify(object, json_get(cJSON_GetArrayItem(body, 1), "value"));
    else if (str_eq(request->method, "PUT"))
        json_set(object, "status", json_copy(json_get(body, "status")));
    else
        json_merge(object, body);
    replica_put(replica, request->kind, object);
    return OK;
}

int replica_serve(struct replica *replica, const struct api_request *request, const char *namespace,
                  const char *name, cJSON **reply)
{
    cJSON *body = request->body ? json_parse(request->body, strlen(request->body)) : NULL;
    bool creates = str_eq(request->method, "POST");
    *reply =
        replica_get(replica, request->kind, namespace, creates ? json_text_at(body, "metadata.name") : name);
    int code = OK;
    if (creates && !*reply) {
        *reply = json_copy(body);
        json_set(json_get(*reply, "metadata"), "namespace", json_string(namespace));
        if (request->type == WRITE_GANG)
            respecify(*reply, json_get(body, "spec"));
        replica_put(replica, request->kind, *reply);
    } else if (creates || !*reply) {
        code = creates ? CONFLICT : NOT_FOUND;
    } else if (str_eq(request->method, "DELETE")) {
        erase(replica, request->kind, *reply);
        if (request->kind == KIND_JOBSET)
            collect_service(replica, namespace, name);
    } else if (body) {
        code = change(replica, request, *reply, body);
    }
    cJSON_Delete(body);
    return code;
}
