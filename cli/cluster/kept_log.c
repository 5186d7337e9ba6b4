#include "cluster/kept_log.h"

#include <inttypes.h>

static const char *explain_absence(const struct subject *subject, int64_t number)
{
    struct cli *cli = subject->cli;
    const struct record *status = subject_job(subject)->status;
    if (number > status->attempt)
        return textf(cli, "job %s has had %s", subject->name,
                     words_count(cli->arena, status->attempt, "attempt"));
    const struct attempt *found = NULL;
    LIST_EACH(struct attempt, attempt, status->history)
        found = attempt->cause && (!number || attempt->number == number) ? attempt : found;
    if (!found)
        return number ? textf(cli,
                              "the logs of the last %d attempts are kept, and attempt %" PRId64
                              " is not among those that ended",
                              JOB_LOGS_KEPT, number)
                      : textf(cli, "no attempt of job %s has ended yet", subject->name);
    return textf(cli, "no log was kept of attempt %" PRId64 "%s. It ended as %s: %s", found->number,
                 cause_is_own(found->cause) ? "" : ", since no worker was at fault",
                 cause_names[found->cause], str_or(found->message, ""));
}

const cJSON *kept_log_find(const struct subject *subject, int64_t attempt, const char **problem)
{
    struct cli *cli = subject->cli;
    int64_t last = attempt ? attempt : subject_job(subject)->status->attempt,
            first = attempt ? attempt : MAX(last - JOB_LOGS_KEPT + 1, 1);
    for (int64_t number = last; number >= first; number--) {
        const char *name = textf(cli, "%s.%" PRId64, subject->name, number % JOB_LOGS_KEPT);
        struct reply reply =
            cluster_get(cli, api_path_of(cli->arena, &api_job_log, subject->namespace, name));
        if (!reply_is_ok(reply) && reply.code != 404) {
            *problem = reply.code == 403
                           ? textf(cli, "you may not read the kept logs (tpujoblogs) of namespace %s",
                                   subject->namespace)
                           : reply.message;
            return NULL;
        }
        const cJSON *owner = cJSON_GetArrayItem(json_at(reply.body, "metadata.ownerReferences"), 0);
        if (str_eq(json_text_at(owner, "uid"), subject->uid) &&
            json_read_int(&(struct json_reader){.arena = cli->arena}, reply.body, "attempt", 0) == number)
            return reply.body;
    }
    *problem = explain_absence(subject, attempt);
    return NULL;
}
