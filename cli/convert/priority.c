/* WorkloadPriorityClasses as PriorityClasses. */
#include "kueue.h"
#include "result.h"
#include "util/str.h"

enum { HIGHEST_PRIORITY = 1000000000 };

static bool has_twin(const struct source *class)
{
    const struct source *namesake = source_find(class, ROLE_PRIORITY_CLASS, class->name);
    return namesake && cJSON_Compare(json_get(namesake->json, "value"), json_get(class->json, "value"), true);
}

const char *priority_class_name(const struct source *class)
{
    bool is_taken = source_find(class, ROLE_PRIORITY_CLASS, class->name) && !has_twin(class);
    return is_taken ? arena_printf(class->arena, "%s-workload", class->name) : class->name;
}

void convert_workload_priority(struct source *class)
{
    if (has_twin(class)) {
        note(class, "is dropped: the PriorityClass of that name has the same value");
        return;
    }
    int64_t value;
    if (str_to_int(json_text_at(class->json, "value"), &value) < 0)
        value = json_read_int(&class->reader, class->json, "value", INT64_MAX);
    if (value > HIGHEST_PRIORITY || value < INT32_MIN)
        REFUSE(class, "value must be a number that a PriorityClass can have, at most %d", HIGHEST_PRIORITY);
    const char *name = priority_class_name(class);
    note(class,
         "becomes the PriorityClass %s, which pods can name too; jobs name it in spec.priorityClassName",
         name);
    class->result = JSON_OBJECT({"apiVersion", json_string("scheduling.k8s.io/v1")},
                                {"kind", json_string("PriorityClass")},
                                {"metadata", result_metadata(class, name)}, {"value", json_int(value)},
                                {"description", json_string(json_text_at(class->json, "description"))});
}
