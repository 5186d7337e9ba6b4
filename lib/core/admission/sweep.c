#include "core/admission/sweep.h"

#include "core/admission/explain.h"
#include "core/wake.h"

#define PAUSE_MS 50
enum { MESSAGES_PER_STEP = 8, SWEEPS_PER_INTERVAL = 4 };

/* When the next batch is due. Every outcome brings a step, so a backlog needs no time of its own. */
static int64_t next_batch_ms(const struct core *core)
{
    const struct sweep *sweep = &core->sweep;
    const struct map *backlogs = core->rota.backlogs;
    if (!core->line.len ||
        map_len(&backlogs[URGENCY_LABELS]) + map_len(&backlogs[URGENCY_DETAIL]) > core_batch(core))
        return NEVER_MS;
    if (sweep->next || sweep->epoch != core->epoch)
        return sweep->next_ms;
    return sweep->again_ms ? MAX(sweep->next_ms, sweep->again_ms) : NEVER_MS;
}

void sweep_attend(struct core *core)
{
    struct sweep *sweep = &core->sweep;
    sweep->messages_left = MESSAGES_PER_STEP;
    /* Those that wait for slices to change hands stay awake, and would pile up. */
    if (next_batch_ms(core) > core->now_ms || explain_is_silent(core))
        return;
    if (!sweep->next) {
        sweep->epoch = core->epoch;
        sweep->again_ms = 0;
    }
    for (size_t left = core_batch(core); left && sweep->next < core->line.len; left--) {
        struct job *job = core->line.at[sweep->next++].job;
        if (job) {
            job->attended = true;
            wake_job(core, job);
        }
    }
    sweep->next = sweep->next < core->line.len ? sweep->next : 0;
    sweep->next_ms = core->now_ms + PAUSE_MS;
}

void sweep_schedule(struct core *core)
{
    int64_t time_ms = next_batch_ms(core);
    if (time_ms != NEVER_MS && !explain_is_silent(core))
        core_refresh_due(core, MAX(time_ms, core->now_ms + 1));
}

bool sweep_allows_message(struct core *core, int64_t explained_ms, int64_t interval_ms)
{
    struct sweep *sweep = &core->sweep;
    bool is_due = explained_ms + interval_ms <= core->now_ms;
    if (is_due && sweep->messages_left) {
        sweep->messages_left--;
        return true;
    }
    int64_t again_ms =
        is_due ? core->now_ms
               : MAX(explained_ms + interval_ms, core->now_ms + interval_ms / SWEEPS_PER_INTERVAL);
    sweep->again_ms = sweep->again_ms ? MIN(sweep->again_ms, again_ms) : again_ms;
    return false;
}

void sweep_again(struct core *core)
{
    core->sweep.epoch = 0;
}
