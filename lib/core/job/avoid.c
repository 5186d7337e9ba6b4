#include "core/job/avoid.h"

#include <inttypes.h>

#include "core/admission/provision.h"
#include "core/fleet/fleet.h"
#include "core/fleet/parts.h"

#define REVIEW_MS (10 * SECOND_MS) /* also a placeholder's shortest life, so that the autoscaler sees it */

/* Whether the slice is one of those that the job had reserved before it last asked for more. */
static bool was_reserved_before(struct core *core, const struct job *job, const struct slice *slice)
{
    const struct reservation *reservation = &job->record.reservation;
    int64_t before = job->spec->slices - (int64_t)job->record.slices.len - reservation->requests;
    LIST_EACH(const char *, name, reservation->slices)
        before -= fleet_slice(core, *name)->survey.born_ms < slice->survey.born_ms;
    return before > 0;
}

static bool is_avoided(struct core *core, const struct job *job, const struct slice *slice)
{
    if (slice_is_part(slice) || !slice->survey.shape.topology ||
        !shape_equal(&slice->survey.shape, &job->request.shape))
        return false;
    if (!provision_came_for(job, slice) || parts_holder(slice, NULL))
        return true;
    return slice->reserver && (slice->reserver != job || was_reserved_before(core, job, slice));
}

static text_list review(struct core *core, struct job *job)
{
    struct vec names = {0};
    uint64_t digest = 0;
    MAP_EACH(struct slice, slice, &core->slices) {
        const struct survey *survey = &slice->survey;
        if (!is_avoided(core, job, slice))
            continue;
        const char *name = shape_hosts(&survey->shape) > 1 ? str_or(survey->pool, slice->name) : slice->name;
        keep(core, &names, arena_strdup(core->scratch, name));
        digest += str_hash(0, name); /* whatever their order */
    }
    if (digest != job->avoids)
        job->orders_made = 0;
    job->avoids = digest;
    job->avoids_ms = core->now_ms;
    return (text_list){(const char *const *)names.at, names.len};
}

static const char *digest_text(struct core *core, const struct job *job)
{
    return say(core, "%" PRIx64, job->avoids);
}

void avoid_fill(struct core *core, struct job *job, struct order *order)
{
    order->avoided = review(core, job);
    order->avoids = digest_text(core, job);
}

bool avoid_is_outdated(struct core *core, struct job *job, const struct pod *placeholder)
{
    if (placeholder->node)
        return false;
    if (job->avoids_ms + REVIEW_MS <= core->now_ms)
        review(core, job);
    core_refresh_due(core, job->avoids_ms + REVIEW_MS);
    return !str_eq(placeholder->avoids, digest_text(core, job)) &&
           core_refresh_due(core, placeholder->object.created_ms + REVIEW_MS);
}
