/* A pod template, less what Slicegate sets itself and what other controllers wrote on it. */
#include "api/read.h"
#include "core/types/keys.h"
#include "result.h"
#include "util/str.h"
#include "workload.h"

static void remove_fields(struct source *source, const struct group *group, cJSON *spec)
{
    static const struct {
        const char *key, *why;
    } fields[] = {
        {"nodeName", "Slicegate chooses the hosts"},
        {"hostname", "each pod is named after its place in the set"},
    };
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        if (str_or(json_text_at(spec, fields[i].key), NULL))
            note(source, "%s.template.spec.%s is dropped: %s", group->path, fields[i].key, fields[i].why);
        remove_member(spec, fields[i].key);
    }
    const char *policy = str_or(json_text_at(spec, "restartPolicy"), "Never");
    if (!str_eq(policy, "Never"))
        note(source, "restartPolicy %s%s%s is dropped: when a container fails, the whole set restarts",
             policy, group->name ? " of " : "", str_or(group->name, ""));
    remove_member(spec, "restartPolicy");
    remove_member(spec, "subdomain"); /* see convert_host_names() */
}

static void remove_old_placement(struct source *source, cJSON *spec)
{
    cJSON *selector = json_get(spec, "nodeSelector"), *gates = json_get(spec, "schedulingGates");
    if (json_get(selector, LABEL_BOOKING))
        note(source, "the selector " LABEL_BOOKING " is dropped: it names the nodes of an earlier request");
    remove_member(selector, LABEL_BOOKING);
    remove_member(selector, LABEL_PIN);
    for (cJSON *gate = gates ? gates->child : NULL, *next; gate; gate = next) {
        next = gate->next;
        if (str_starts(json_text_at(gate, "name"), KUEUE_GROUP))
            cJSON_Delete(cJSON_DetachItemViaPointer(gates, gate));
    }
    remove_if_empty(spec, "schedulingGates");
}

void convert_template(struct workload *workload, struct group *group)
{
    struct source *source = workload->source;
    group->template = json_copy(json_get(group->job, "template"));
    cJSON *spec = json_get(group->template, "spec");
    strip_metadata(source, json_get(group->template, "metadata"));
    remove_if_empty(group->template, "metadata");
    remove_fields(source, group, spec);
    remove_old_placement(source, spec);

    read_template(source->arena, group->template, arena_printf(source->arena, "%s.template", group->path),
                  &group->facts);
    if (group->facts.problem)
        REFUSE(source, "%s", group->facts.problem);
}
