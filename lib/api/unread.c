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

const struct json_cut *api_unread(enum kind kind)
{
    static const struct json_cut *const special[KIND_COUNT] = {
        [KIND_JOBSET] = jobset, [KIND_NODE] = node, [KIND_POD] = pod};
    return special[kind] ? special[kind] : any;
}

/* From the slash on, since an encoder may put a backslash before it. */
static bool may_have_key(const char *text, size_t length, const char *quoted_key)
{
    const char *tail = strrchr(quoted_key, '/');
    return memmem(text, length, tail, strlen(tail)) != NULL;
}

bool api_pod_may_matter(const char *text, size_t length)
{
    return may_have_key(text, length, LABEL_JOB_UID "\"") || may_have_key(text, length, RESOURCE_TPU "\"") ||
           memmem(text, length, "SLICEGATE_JOB", strlen("SLICEGATE_JOB")) != NULL;
}
