#include "core/job/pace.h"

#include "core/job/record.h"

enum { BATCH_PER_PENDING = 16 };
#define SILENCE_MS                                                                                           \
    (2 * SECOND_MS)              /* a JobSet controller that makes no Job for this long is not merely busy */
#define STUCK_MS (5 * SECOND_MS) /* nor is a JobSet that has none by then merely waiting its turn */

void pace_count(struct core *core, struct job *job, bool is_pending)
{
    core->pace.pending = core->pace.pending + is_pending - job->is_pending;
    job->is_pending = is_pending;
}

static bool has_batch_job(const struct job *job)
{
    VEC_EACH(struct entry, child, &job->brood.children)
        if (child->object->kind == KIND_BATCH_JOB)
            return true;
    return false;
}

void pace_review(struct core *core, struct job *job)
{
    const struct record *record = &job->record;
    bool is_on_its_way = record->stage == STAGE_CLAIMED && job->errand.busy;
    bool awaits_job = record->stage == STAGE_STARTED && !has_batch_job(job) &&
                      !core_refresh_due(core, record->jobset_ms + STUCK_MS);
    pace_count(core, job, is_on_its_way || awaits_job);
}

bool pace_allows(struct core *core, const struct job *job)
{
    return record_urgency(&job->record) == URGENCY_RECOVERY ||
           core->pace.pending < MAX(core_batch(core) / BATCH_PER_PENDING, 1) ||
           core_refresh_due(core, core->pace.answered_ms + SILENCE_MS);
}
