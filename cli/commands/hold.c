/* hold, drain and release. */
#include <string.h>

#include "cluster/cluster.h"
#include "commands/commands.h"
#include "tally.h"
#include "times.h"
#include "util/clock.h"
#include "util/timefmt.h"

enum { MOST_REASON_BYTES = 200 };

struct order {
    const char *policy, *done;
    struct hold_terms terms;
};

/* A merge patch keeps what it does not name. */
static cJSON *or_null(cJSON *value)
{
    return value ? value : json_null();
}

static cJSON *details_of(const struct hold_terms *terms)
{
    if (!terms->reason && !terms->from_ms && !terms->until_ms)
        return json_null();
    return JSON_OBJECT({"reason", or_null(json_string(terms->reason))},
                       {"from", or_null(json_time(terms->from_ms))},
                       {"until", or_null(json_time(terms->until_ms))});
}

static int fail_to_find(struct cli *cli, enum kind kind, const char *name)
{
    text_list queues = cluster_names(cli, (struct query){.kind = KIND_QUEUE});
    if (kind == KIND_SLICE && str_index(name, queues.at, queues.len) >= 0)
        return cli_fail(cli, "there is no slice \"%s\"; write the queue as queue/%s", name, name);
    return cli_fail(cli, "there is no %s \"%s\"%s", kind == KIND_QUEUE ? "queue" : "slice", name,
                    words_suggest(cli->arena, name, cluster_names(cli, (struct query){.kind = kind})));
}

static int change(struct cli *cli, const char *written, const struct order *order)
{
    static const char *const prefixes[] = {"slice",  "slices",   "tpuslice",  "tpuslices", "queue",
                                           "queues", "tpuqueue", "tpuqueues", "tq"};
    const char *slash = strchr(written, '/'), *name = slash ? slash + 1 : written;
    const char *prefix = slash ? textf(cli, "%.*s", (int)(slash - written), written) : "slice";
    if (!*name || str_index(prefix, prefixes, ARRAY_LEN(prefixes)) < 0)
        return cli_fail(cli, "\"%s\" is neither a slice such as v5e-a, nor a queue such as queue/research",
                        written);
    enum kind kind = str_contains(prefix, "slice") ? KIND_SLICE : KIND_QUEUE;
    cJSON *spec = JSON_OBJECT({kind == KIND_SLICE ? "hold" : "stopPolicy", json_string(order->policy)},
                              {"holdDetails", details_of(&order->terms)});
    /* An older CRD would drop the times, and the hold would begin at once. */
    const char *path = textf(cli, "%s?fieldValidation=Strict", api_path(cli->arena, kind, NULL, name));
    struct reply reply = cluster_send(cli, cluster_request(cli, "PATCH", path, JSON_OBJECT({"spec", spec})));
    if (!reply_is_ok(reply))
        return reply.code == 404 ? fail_to_find(cli, kind, name) : cli_fail(cli, "%s", reply.message);
    int64_t from_ms = order->terms.from_ms;
    cli_print_line(cli, textf(cli, "%s %s %s %s%s%s%s", kind == KIND_SLICE ? "slice" : "queue", name,
                              from_ms ? "will be" : "is", order->done, from_ms ? " from " : "",
                              from_ms ? time_text(from_ms).text : "", hold_text(cli->arena, &order->terms)));
    return EXIT_OK;
}

static int read_terms(struct cli *cli, struct hold_terms *terms)
{
    const char *at = args_text(&cli->args, "at");
    int64_t now_ms = clock_now_ms(), length_ms = args_duration_ms(&cli->args, "for", 0);
    terms->reason = args_text(&cli->args, "reason");
    if (terms->reason && (strlen(terms->reason) > MOST_REASON_BYTES || !str_is_printable(terms->reason)))
        return cli_misuse(cli, "--reason takes one line of up to %d bytes, such as \"new cables\"",
                          MOST_REASON_BYTES);
    if (args_all(cli->arena, &cli->args, "at").len &&
        times_read_future(str_or(at, ""), now_ms, &terms->from_ms))
        return cli_misuse(
            cli, "--at takes a time such as \"tuesday 09:00\", \"2027-01-05 09:00\" or 2h, not \"%s\"",
            str_or(at, ""));
    if (at && terms->from_ms <= now_ms)
        return cli_misuse(
            cli, "--at: %s has passed; leave the flag out to begin now, or name a later time such as 2h",
            time_text(terms->from_ms).text);
    terms->until_ms = length_ms ? whole_seconds(MAX(terms->from_ms, now_ms) + length_ms + SECOND_MS - 1) : 0;
    return EXIT_OK;
}

static int change_all(struct cli *cli, struct order order)
{
    text_list targets = {0}, queues = args_all(cli->arena, &cli->args, "queue");
    LIST_EACH(const char *, operand, cli->args.operands)
        words_add(cli->arena, &targets, *operand);
    LIST_EACH(const char *, queue, queues)
        words_add(cli->arena, &targets, textf(cli, "queue/%s", *queue));
    if (!targets.len)
        return cli_misuse(cli, "%s needs a slice such as v5e-a, or a queue such as queue/research",
                          cli->args.command->name);
    if (read_terms(cli, &order.terms))
        return EXIT_MISUSE;
    struct tally tally = {cli, .noun = "change", .count = targets.len};
    LIST_EACH(const char *, target, targets) {
        tally_hide(&tally);
        tally_add(&tally, *target, change(cli, *target, &order));
    }
    return tally_finish(&tally);
}

static int hold(struct cli *cli)
{
    return change_all(cli, (struct order){"Hold", .done = "held"});
}

static int drain(struct cli *cli)
{
    return change_all(cli, (struct order){"HoldAndDrain", .done = "drained"});
}

static int release(struct cli *cli)
{
    return change_all(cli, (struct order){"None", .done = "released"});
}

#define QUEUE_FLAG {"queue", 0, "QUEUE", "A queue, the same as queue/NAME; may be repeated"}
#define HOLD_FLAGS                                                                                           \
    FLAGS({"reason", 0, "TEXT", "Shown wherever the hold is"},                                               \
          {"at", 0, "WHEN", "Begin then, in local time: tuesday 09:00, 2027-01-05 or 2h"},                   \
          {"for", 0, "TIME", "End by itself after this long"}, QUEUE_FLAG)

const struct command hold_command = {
    .name = "hold",
    .operand = "[SLICE...]",
    .summary = "Admit nothing onto a slice, or from a queue",
    .details = "Running jobs go on. But a slice's hold that is planned with --at counts as a known "
               "maintenance, so the slice is empty by then.",
    .examples = EXAMPLES("# A slice, for the rest of the day",
                         "kubectl tpu hold v5e-a --reason 'slow links' --for 8h", "# A queue",
                         "kubectl tpu hold queue/research --reason 'budget spent'"),
    .flags = HOLD_FLAGS,
    .run = hold,
};

const struct command drain_command = {
    .name = "drain",
    .operand = "[SLICE...]",
    .summary = "Hold a slice or a queue, and move its jobs off",
    .details = "They get their grace period, and spend none of their restarts.",
    .examples = EXAMPLES("# Take a slice out on Tuesday",
                         "kubectl tpu drain v5e-a --at 'tuesday 09:00' --for 4h --reason cabling"),
    .flags = HOLD_FLAGS,
    .run = drain,
};

const struct command release_command = {
    .name = "release",
    .operand = "[SLICE...]",
    .summary = "End a hold, or call off a planned one",
    .details = "It undoes both hold and drain.",
    .examples = EXAMPLES("# A slice and a queue", "kubectl tpu release v5e-a queue/research"),
    .flags = FLAGS(QUEUE_FLAG),
    .run = release,
};
