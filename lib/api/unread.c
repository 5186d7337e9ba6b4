#include "api/unread.h"

#include <string.h>

#include "core/types/keys.h"

#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

static const struct json_cut metadata[] = {
    {.key = "managedFields"}, {"annotations", JSON_CUTS({.key = LAST_APPLIED})}, {0}};

static const struct json_cut container[] = {
    {.key = "args"},           {.key = "command"},         {.key = "env"},          {.key = "livenessProbe"},
    {.key = "readinessProbe"}, {.key = "securityContext"}, {.key = "volumeMounts"}, {0}};

static const struct json_cut any[] = {{"metadata", metadata}, {0}};

static const struct json_cut jobset[] = {{"metadata", metadata}, {.key = "spec"}, {0}};

static const struct json_cut without_template[] = {
    {"metadata", metadata}, {"spec", JSON_CUTS({.key = "template"})}, {0}};
static const struct json_cut node[] = {
    {"metadata", metadata},
    {"status", JSON_CUTS({.key = "images"}, {.key = "addresses"}, {.key = "runtimeHandlers"},
                         {.key = "volumesAttached"}, {.key = "volumesInUse"})},
    {0}};

static const struct json_cut pod[] = {
    {"metadata", JSON_CUTS({.key = "managedFields"}, {.key = "annotations"})},
    {"spec", JSON_CUTS({"containers", container}, {"initContainers", container}, {.key = "affinity"},
                       {.key = "nodeSelector"}, {.key = "tolerations"}, {.key = "volumes"})},
    {0}};

static const struct json_cut gated_pod[] = {
    {"metadata", metadata},
    {"spec", JSON_CUTS({"containers", container}, {"initContainers", container}, {.key = "volumes"})},
    {0}};

const struct json_cut *api_unread(enum kind kind)
{
    if (kind == KIND_REPLICA_SET)
        return without_template;
    return kind == KIND_NODE ? node : kind == KIND_POD ? gated_pod : any;
}

/* From the slash on, since an encoder may put a backslash before it. */
static bool may_have_key(const char *text, size_t length, const char *quoted_key)
{
    const char *tail = strrchr(quoted_key, '/');
    return memmem(text, length, tail, strlen(tail)) != NULL;
}

const struct json_cut *api_unread_in(enum kind kind, const char *text, size_t length)
{
    static const struct json_cut *const unless_source[KIND_COUNT] = {
        [KIND_JOBSET] = jobset, [KIND_BATCH_JOB] = without_template, [KIND_POD] = pod};
    const char *mark = kind == KIND_POD ? GATE "\"" : LABEL_MANAGED "\"";
    return unless_source[kind] && !may_have_key(text, length, mark) ? unless_source[kind] : api_unread(kind);
}

bool api_pod_may_matter(const char *text, size_t length)
{
    return may_have_key(text, length, LABEL_JOB_UID "\"") || may_have_key(text, length, RESOURCE_TPU "\"") ||
           may_have_key(text, length, GATE "\"") ||
           memmem(text, length, "SLICEGATE_JOB", strlen("SLICEGATE_JOB")) != NULL;
}
