#include "submission.h"

#include <string.h>

#include "api/kinds.h"
#include "core/types/keys.h"
#include "util/timefmt.h"
#include "views/data.h"

static cJSON *text_flag(const struct cli *cli, const char *name)
{
    return json_string(args_text(&cli->args, name));
}

static cJSON *number_flag(const struct cli *cli, const char *name)
{
    int64_t number = args_number(&cli->args, name, UNSET);
    return number == UNSET ? NULL : json_int(number);
}

static cJSON *wrapped(const char *key, cJSON *value)
{
    return value ? JSON_OBJECT({key, value}) : NULL;
}

static cJSON *variables(struct cli *cli, label_list values)
{
    text_list settings = args_all(cli->arena, &cli->args, "env");
    cJSON *array = settings.len || values.len ? json_array() : NULL;
    /* These come first, so that the others can refer to them. */
    LIST_EACH(struct label, value, values)
        json_push(array,
                  JSON_OBJECT({"name", json_string(value->key)}, {"value", json_string(value->value)}));
    LIST_EACH(const char *, setting, settings) {
        char *value = arena_strdup(cli->arena, *setting), *name = strsep(&value, "=");
        json_push(array, JSON_OBJECT({"name", json_string(name)}, {"value", json_string(value)}));
    }
    return array;
}

static cJSON *metadata_of(struct cli *cli, const struct submission *job)
{
    cJSON *metadata =
        JSON_OBJECT({"name", json_string(job->name)}, {"namespace", text_flag(cli, "namespace")});
    text_list labels = args_all(cli->arena, &cli->args, "label");
    LIST_EACH(const char *, label, labels)
        for (char *rest = arena_strdup(cli->arena, *label), *value; (value = strsep(&rest, ","));) {
            const char *key = strsep(&value, "=");
            json_set(json_edit_map(metadata, "labels"), key, json_string(str_or(value, "")));
        }
    if (job->user)
        json_set(json_edit_map(metadata, "annotations"), ANNOTATION_USER, json_string(job->user));
    if (!job->values.len)
        return metadata;
    struct buf values = {0};
    LIST_EACH(struct label, value, job->values)
        buf_printf(&values, "%s%s=%s", values.len ? " " : "", value->key, value->value);
    json_set(json_edit_map(metadata, "labels"), LABEL_SWEEP, json_string(cli->args.operand));
    json_set(json_edit_map(metadata, "annotations"), ANNOTATION_SWEEP_VALUES,
             json_string(buf_move_to(&values, cli->arena)));
    return metadata;
}

cJSON *submission_render(struct cli *cli, const struct submission *job)
{
    const char *dir = args_text(&cli->args, "checkpoint-dir");
    if (dir && job->values.len) /* or the variants would resume from each other's checkpoints */
        dir = textf(cli, "%s%s%s", dir, str_ends(dir, "/") ? "" : "/", job->name);
    cJSON *most_running = number_flag(cli, "max-running");
    cJSON *container = JSON_OBJECT(
        {"name", json_string("main")}, {"image", text_flag(cli, "image")},
        {"command", data_texts(cli->args.program)}, {"env", variables(cli, job->values)},
        {"resources", wrapped("limits", wrapped(RESOURCE_TPU, number_flag(cli, "chips-per-host")))});
    cJSON *containers = json_array();
    json_push(containers, container);
    cJSON *pod =
        JSON_OBJECT({"serviceAccountName", text_flag(cli, "service-account")}, {"containers", containers});
    int64_t run_ms = args_duration_ms(&cli->args, "max-run", 0);
    cJSON *spec =
        JSON_OBJECT({"accelerator", text_flag(cli, "accelerator")}, {"topology", text_flag(cli, "topology")},
                    {"slices", number_flag(cli, "slices")},
                    {"allowSubslice", args_on(&cli->args, "allow-subslice") ? json_bool(true) : NULL},
                    {"queue", text_flag(cli, "queue")},
                    {"flavors", data_texts(args_all(cli->arena, &cli->args, "flavor"))},
                    {"priorityClassName", text_flag(cli, "priority-class")},
                    {"maxRunSeconds", run_ms ? json_int((run_ms + SECOND_MS - 1) / SECOND_MS) : NULL},
                    {"checkpoint", wrapped("dir", json_string(dir))},
                    {"concurrency", most_running ? JSON_OBJECT({"group", json_string(cli->args.operand)},
                                                               {"maxRunning", most_running})
                                                 : NULL},
                    {"restart", wrapped("maxRestarts", number_flag(cli, "max-restarts"))},
                    {"template", wrapped("spec", pod)});
    return api_object(KIND_JOB, metadata_of(cli, job), spec);
}
