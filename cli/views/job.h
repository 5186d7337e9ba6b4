/* A job in a few words. Texts are styled, and live in the arena. */
#pragma once

#include "cli.h"
#include "core/types/objects.h"

static inline bool job_is_finished(const struct tpu_job *job)
{
    return job->status->phase == PHASE_SUCCEEDED || job->status->phase == PHASE_FAILED;
}

/* The condition that says why it is not running, or has ended. NULL while all is well, or without a status.
 */
const struct condition *job_situation(const struct tpu_job *job);

/* What can be done about that, or NULL. `*urgent` says whether waiting will not help. */
const char *job_advice(struct arena *arena, const struct tpu_job *job, bool *urgent);

const char *job_phase_text(struct arena *arena, const struct tpu_job *job) NEVER_NULL;

/* "Queued (WaitingForQuota): needs 32 chips ..." */
const char *job_headline(struct arena *arena, const struct tpu_job *job) NEVER_NULL;

/* "2 × v5e 4x4" */
const char *job_shape_text(struct arena *arena, const struct tpu_job *job) NEVER_NULL;

/* The names of the slices that it holds. */
text_list job_slices(struct arena *arena, const struct tpu_job *job);

/* A row for each struct tpu_job: those that hold slices, those that wait, and the rest. */
void jobs_draw(struct page *page, struct vec *jobs, bool with_namespace, int64_t now_ms);

/* The same row as data, with what a list is searched and sorted by. */
cJSON *job_to_json(struct arena *arena, const struct tpu_job *job) NEVER_NULL;

/* After a write: the job with --output, else kubectl's line, such as "tpuslicejob.slicegate.dev/a created".
 */
void job_print_result(struct cli *cli, const cJSON *job, const char *done);

/* "200 jobs · 8 Running · ..." */
const char *jobs_summary(struct arena *arena, const struct vec *jobs) NEVER_NULL;

enum { LONGEST_JOB_NAME = 63 };
bool job_name_is_valid(const char *name);
