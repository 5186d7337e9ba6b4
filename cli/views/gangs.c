#include "views/gangs.h"

#include <inttypes.h>

#include "util/buf.h"
#include "views/job.h"

enum state { RUNS, STARTS, NEEDS_QUOTA, NEEDS_SLICES, IS_SUSPENDED, IS_HELD, WAITS, STATE_KINDS };

static enum state state_of(const struct tpu_job *job)
{
    const struct condition *situation = job_situation(job);
    const char *reason = situation ? situation->reason : NULL;
    struct arena *arena = arena_new();
    bool is_urgent;
    job_advice(arena, job, &is_urgent);
    arena_free(arena);
    if (job->status->stage == STAGE_STARTED && job->status->ready_ms)
        return RUNS;
    if (job->status->stage == STAGE_CLAIMED || job->status->stage == STAGE_STARTED)
        return STARTS;
    if (str_eq(reason, "WaitingForQuota") || str_eq(reason, "WaitingForSlices"))
        return str_eq(reason, "WaitingForQuota") ? NEEDS_QUOTA : NEEDS_SLICES;
    return job->status->phase == PHASE_SUSPENDED ? IS_SUSPENDED : is_urgent ? IS_HELD : WAITS;
}

const char *gangs_summary(struct arena *arena, const struct vec *jobs, const char *noun)
{
    static const char *const words[STATE_KINDS][2] = {
        [STARTS] = {"starts", "start"},
        [NEEDS_QUOTA] = {"waits for quota", "wait for quota"},
        [NEEDS_SLICES] = {"waits for a slice", "wait for slices"},
        [IS_SUSPENDED] = {"is suspended", "are suspended"},
        [IS_HELD] = {"is held", "are held"},
        [WAITS] = {"waits", "wait"},
    };
    int64_t counts[STATE_KINDS] = {0};
    VEC_EACH(struct tpu_job, job, jobs)
        counts[state_of(job)]++;
    struct buf text = {0};
    buf_printf(&text, "%" PRId64 " of %s running", counts[RUNS],
               words_count(arena, (int64_t)jobs->len, noun));
    for (enum state state = STARTS; state < STATE_KINDS; state++)
        if (counts[state])
            buf_printf(&text, "; %" PRId64 " %s", counts[state], words[state][counts[state] > 1]);
    return buf_move_to(&text, arena);
}
