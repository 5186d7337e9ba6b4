/* Every decision that Slicegate makes, and the order of every write. No I/O, no JSON and no clock.
 *
 * Feed it facts, call core_step(), send what core_next_write() gives, report each outcome, and step again
 * after any fact or outcome or at the deadline. Recovery has no code of its own: it is a fresh core that
 * is fed a list of every kind. */
#pragma once

#include "core/types/fact.h"
#include "core/types/options.h"
#include "core/types/report.h"
#include "core/types/write.h"
#include "util/vec.h"

struct core;

/* A new core is a standby: it needs only jobs, and writes only the progress that is reported to it. */
struct core *core_new(const struct core_options *options) NEVER_NULL;
void core_free(struct core *core);

/* Makes it the leader, which decides nothing until every kind, jobs included, has been listed afresh. */
void core_lead(struct core *core);

/* Facts of one kind must come in the server's order. Kinds may lag behind each other by any amount. */
void core_observe(struct core *core, const struct fact *fact);

/* Whether that optional kind has to be watched by now. Once it does, it always will. */
bool core_needs_kind(const struct core *core, enum kind kind);

/* Whether its view is complete and live. While it is not, it decides and writes nothing. */
bool core_is_synced(const struct core *core);

/* Whether a job waits for each outcome: one that restarts, or that starts while few others do. */
bool core_is_urgent(const struct core *core);

/* Whether a list has shown the cluster's store to have gone back in time, as after a restore. Nothing that
 * the core knows holds then: it is never synced again, and must be replaced. */
bool core_is_rewound(const struct core *core);

/* Decides. `now_ms` is Unix time that never steps back. Returns when to call it again at the latest, which
 * may be NEVER_MS. */
int64_t core_step(struct core *core, int64_t now_ms);

/* The next write of the last step, most urgent first. It emits a write only when all that the write depends
 * on is confirmed, and keeps one in flight for each object and MOST_IN_FLIGHT in all. */
bool core_next_write(struct core *core, struct write *out);

/* Must be called once for each write, and is never called from within core_next_write(). */
void core_write_done(struct core *core, uint64_t id, const struct outcome *outcome);

enum report_verdict core_report(struct core *core, const struct report *report, int64_t now_ms);

/* Whether a checkpoint that was reported for this job has yet to reach its status. */
bool core_is_storing(const struct core *core, const char *job_key);

/* The attempts whose logs are to be read. `visit` may call the next two, and core_report(). */
typedef void log_job_fn(void *user, const struct log_job *job);
void core_each_log_job(const struct core *core, log_job_fn *visit, void *user);

/* Of the pods that may print that job's progress, the next by name; NULL after the last, and the first after
 * NULL. Borrowed until the core is next fed. */
const struct pod *core_next_log_pod(const struct core *core, const char *job_key, const char *after);
void core_note_logs(struct core *core, const char *job_key, const struct log_state *state);

/* Keeps the pods of a job's ended attempt until then, so that a log can be read. 0 lets them go. */
void core_keep_pods(struct core *core, const char *job_key, int64_t until_ms);

/* The usage history has the job's periods up to that time. Until it has all, the job is not let go, unless
 * the history is refused. */
void core_note_usage_stored(struct core *core, const char *job_key, const char *uid, int64_t until_ms);
void core_note_usage_refused(struct core *core, bool is_refused);

/* What it has observed, borrowed until it is next fed. The first gives NULL for what it has not. */
const void *core_object(const struct core *core, enum kind kind, const char *key);
struct vec core_objects(const struct core *core, struct arena *arena, enum kind kind);

/* The chips of a flavor that the queue's jobs could still take, with what it may borrow. */
int64_t core_available_chips(const struct core *core, const char *queue, const char *flavor);

/* Empties every gauge. Then, if `core` leads and its view is live, fills those about the cluster and counts
 * chips up to `now_ms`. Accepts a NULL core. */
void core_collect_stats(const struct core *core, struct stats *stats, int64_t now_ms);
