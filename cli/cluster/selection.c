#include "cluster/selection.h"

#include "api/selector.h"
#include "core/types/keys.h"
#include "tally.h"
#include "views/job.h"

bool selection_has_flags(const struct cli *cli)
{
    const struct args *args = &cli->args;
    return args_text(args, "selector") || args_text(args, "queue") || args_text(args, "sweep") ||
           args_on(args, "failed");
}

bool selection_is_unfinished(const struct tpu_job *job)
{
    return !job_is_finished(job);
}

/* An empty value, as from a variable that is not set, must not select everything. */
static int check_flags(struct cli *cli)
{
    static const char *const flags[][2] = {
        {"selector", "team=nlp"}, {"queue", "research"}, {"sweep", "tune"}};
    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        if (args_all(cli->arena, &cli->args, flags[i][0]).len > (args_text(&cli->args, flags[i][0]) != NULL))
            return cli_misuse(cli, "--%s takes one value, as in --%s %s", flags[i][0], flags[i][0],
                              flags[i][1]);
    const char *selector = args_text(&cli->args, "selector"), *sweep = args_text(&cli->args, "sweep");
    requirement_list requirements = {0};
    if (selector && (!selector_parse(cli->arena, selector, &requirements) || !requirements.len))
        return cli_misuse(cli, "--selector takes labels such as team=nlp or 'size in (s,m)', not \"%s\"",
                          selector);
    if (sweep && !job_name_is_valid(sweep))
        return cli_misuse(
            cli, "--sweep takes the name that the sweep was submitted under, such as tune, not \"%s\"",
            sweep);
    return EXIT_OK;
}

int selection_load(struct cli *cli, struct store *store, bool keep_json, struct vec *items)
{
    if (check_flags(cli))
        return EXIT_MISUSE;
    const char *labels = args_text(&cli->args, "selector"), *sweep = args_text(&cli->args, "sweep"),
               *queue = args_text(&cli->args, "queue");
    if (sweep)
        labels = textf(cli, LABEL_SWEEP "=%s%s%s", sweep, labels ? "," : "", str_or(labels, ""));
    if (store_require(cli, store,
                      (struct query){.kind = KIND_JOB, .namespace = cluster_scope(cli), .labels = labels},
                      keep_json))
        return EXIT_FAILED;
    struct vec all = store_items(cli->arena, store, KIND_JOB);
    VEC_EACH(struct item, item, &all) {
        const struct tpu_job *job = (const struct tpu_job *)item->object;
        if ((!queue || str_eq(str_or(job->status->queue, job->queue), queue)) &&
            (!args_on(&cli->args, "failed") || job->status->phase == PHASE_FAILED))
            vec_push_in(cli->arena, items, item);
    }
    return EXIT_OK;
}

static int run_each(struct cli *cli, struct action action, const struct vec *items)
{
    size_t count = items ? items->len : cli->args.operands.len;
    struct tally tally = {cli, .noun = "job", .count = count};
    struct subject *subjects = arena_alloc(cli->arena, count + 1, sizeof *subjects);
    cli->gathered = cli_format(cli) ? json_array() : NULL;
    for (size_t i = 0; i < count; i++) {
        const struct item *item = items ? items->at[i] : NULL;
        subjects[i] = (struct subject){.cli = cli, .waits_later = true};
        int status = item ? subject_adopt(&subjects[i], item->json)
                          : subject_find(&subjects[i], cli->args.operands.at[i]);
        tally_hide(&tally);
        tally_add(&tally, item ? item->object->name : cli->args.operands.at[i],
                  status ? status : action.act(&subjects[i]));
    }
    tally_hide(&tally);
    bool is_interrupted = false;
    for (size_t i = 0; i < count; i++) {
        int status = is_interrupted ? EXIT_OK : subject_await(&subjects[i]);
        if (status)
            tally_add_failure(&tally, subjects[i].name);
        is_interrupted |= status == FOLLOW_INTERRUPTED;
        store_fini(&subjects[i].store);
    }
    cJSON *gathered = cli->gathered;
    cli->gathered = NULL;
    if (gathered)
        cli_print_data(cli, cli_list_of(gathered));
    return tally_finish(&tally);
}

static int run_selected(struct cli *cli, struct action action, struct store *store)
{
    struct vec found = {0}, items = {0};
    text_list names = {0};
    int status = selection_load(cli, store, true, &found);
    if (status)
        return status;
    VEC_EACH(struct item, item, &found) {
        if (!action.suits || action.suits((const struct tpu_job *)item->object)) {
            vec_push_in(cli->arena, &items, item);
            words_add(cli->arena, &names, cluster_scope(cli) ? item->object->name : item->object->key);
        }
    }
    if (items.len < found.len)
        cli_note(cli, DIM "Left out: %s that ended.",
                 words_count(cli->arena, (int64_t)(found.len - items.len), "job"));
    if (!found.len)
        cli_note(cli, "No job in %s matches.", cluster_scope_text(cli, cluster_scope(cli)));
    if (items.len && action.question &&
        !cli_confirm(cli, textf(cli, "%s %s (%s)?", action.question,
                                words_count(cli->arena, (int64_t)items.len, "job"),
                                words_list(cli->arena, names, 3))))
        return cli_fail(cli, "nothing was changed");
    return run_each(cli, action, &items);
}

int selection_run(struct cli *cli, struct action action)
{
    if (check_flags(cli))
        return EXIT_MISUSE;
    bool has_flags = selection_has_flags(cli) || (action.takes_all && args_on(&cli->args, "all"));
    if (has_flags == (cli->args.operand != NULL))
        return cli_misuse(cli,
                          has_flags ? "%s takes either names, or flags that select jobs"
                                    : "%s needs JOB, or one of -l, --queue, --sweep and --failed",
                          cli->args.command->name);
    if (cli->args.operands.len == 1)
        return subject_run(cli, cli->args.operand, action.act);
    if (!has_flags)
        return run_each(cli, action, NULL);
    struct store store = {0};
    int status = run_selected(cli, action, &store);
    store_fini(&store);
    return status;
}
