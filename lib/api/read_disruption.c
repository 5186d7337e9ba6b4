/* Whether the cluster stopped or refused a pod, or the pod brought its eviction on itself. */
#include <string.h>

#include "api/read.h"
#include "util/quantity.h"
#include "util/str.h"

/* The quantity that follows those words in a kubelet's message, in thousandths, or 0. */
static int64_t amount_after(struct arena *arena, const char *message, const char *words)
{
    const char *found = strstr(message, words), *start = found ? found + strlen(words) : "";
    size_t length = strcspn(start, ", ");
    length -= length && start[length - 1] == '.';
    int64_t milli = 0;
    quantity_parse_milli(arena_printf(arena, "%.*s", (int)MIN(length, 32), start), &milli);
    return milli;
}

/* Whether the pod would be evicted again wherever it ran: it passed its own storage limit, or its host would
 * not have run low had it kept to its requests. */
static bool tells_of_overuse(const char *message)
{
    if (str_contains(message, " exceeds the ") || str_contains(message, " exceeded its local "))
        return true;
    if (!str_starts(message, "The node was low on resource"))
        return false;
    struct arena *arena = arena_new();
    int64_t shortage = MAX(amount_after(arena, message, "Threshold quantity: ") -
                               amount_after(arena, message, "available: "),
                           1);
    for (const char *use = strstr(message, " was using "); use && shortage > 0;
         use = strstr(use + 1, " was using "))
        shortage -= MAX(amount_after(arena, use, " was using ") - amount_after(arena, use, "request is "), 0);
    arena_free(arena);
    return shortage <= 0;
}

static bool kubelet_disrupted(const cJSON *status)
{
    static const char *const reasons[] = {
        "Evicted",  "Terminated", "NodeShutdown", "Shutdown",
        "NodeLost", "Preempting", "NodeAffinity", "UnexpectedAdmissionError"};
    const char *reason = json_text_at(status, "reason");
    return str_index(reason, reasons, ARRAY_LEN(reasons)) >= 0 || str_starts(reason, "OutOf") ||
           str_starts(json_text_at(status, "message"), "Pod was rejected");
}

void read_disruption(struct json_reader *reader, const cJSON *json, struct pod *pod)
{
    const cJSON *target = find_condition(json, "DisruptionTarget"), *status = json_get(json, "status");
    bool is_target = condition_says(target, "True");
    bool by_kubelet = !is_target || str_eq(json_text_at(target, "reason"), "TerminationByKubelet");
    if (!is_target && !(pod->phase == POD_FAILED && kubelet_disrupted(status)))
        return;
    const cJSON *notice = is_target ? target : status;
    if (by_kubelet && tells_of_overuse(json_text_at(notice, "message")))
        pod->overuse = str_tidy(reader->arena, json_text_at(notice, "message"), MOST_POD_MESSAGE_BYTES);
    else
        pod->disruption = str_or(read_reason(reader->arena, notice), "DisruptionTarget");
    /* A kubelet says so only once the containers have stopped. */
    pod->disrupted_ms = by_kubelet ? 0 : json_read_time(reader, target, "lastTransitionTime");
}
