#include "views/last_usage.h"

#include <math.h>

#include "api/request.h"
#include "core/types/record.h"
#include "util/log.h"
#include "util/timefmt.h"

cJSON *last_usage_record(const struct tpu_job *job, const char *detail, int64_t now_ms)
{
    const struct record *status = job->status;
    const struct meter *meter = &status->meter;
    const struct attempt *last = record_last_attempt(status);
    struct attempt attempt = {.number = status->attempt};
    if (last && !last->cause) {
        attempt = *last;
        attempt.ended_ms = whole_seconds(now_ms);
        attempt.cause = CAUSE_REQUESTED;
    }
    attempt.message = detail;
    int64_t chip_ms = meter->chips * MAX(now_ms - status->accounting.through_ms, 0);
    int64_t cost_micros = llround((double)chip_ms * (double)meter->price_micros / HOUR_MS);
    struct write write = {
        .namespace = job->object.namespace,
        .name = job->object.name,
        .uid = job->object.uid,
        .usage = {&attempt, status->queue, status->flavor, status->accelerator, status->topology,
                  status->chips, meter->unbilled_chip_ms + chip_ms,
                  meter->price_micros == UNSET ? UNSET : meter->unbilled_cost_micros + cost_micros}};
    return log_entry(LOG_INFO, "usage", api_usage_record(&write));
}
