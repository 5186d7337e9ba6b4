/* A leading core with its layers in view, for testing them one at a time.
 */
#pragma once

#include "core/core.h"
#include "core/state.h"

extern struct core *core;

/* A fixture: every kind has been listed, and is empty. */
void mock_core_start(void);
void mock_core_stop(void);

/* An object to fill in, which mock_observe() takes over. */
void *mock_object(enum kind kind, const char *namespace, const char *name) NEVER_NULL;
void mock_observe(void *object);
void mock_remove(enum kind kind, const char *name);

/* With that many chips of flavor v5e. It may be called again for an edit. */
void mock_queue(enum kind kind, const char *name, const char *parent, int64_t chips);

/* A free v5e 4x4 slice of four hosts, POOL-0 to POOL-3, with two labelled 2x4 sub-slices. */
void mock_pool(const char *pool);

/* For one v5e 4x4 slice, in a namespace with the name of its queue. */
struct tpu_job *mock_job(const char *queue, const char *name) NEVER_NULL;

/* Steps that much later, and returns how many writes of that type it sent. Dry runs, Events and the statuses
 * of jobs succeed, and only they count. Patches of hosts get no answer, and the rest is refused. */
size_t mock_core_step(int64_t delay_ms, enum write_type type);

/* Steps until nothing is due within that time, and returns the same count. */
size_t mock_core_run(int64_t duration_ms, enum write_type type);

struct job *mock_find_job(const char *key) NEVER_NULL;
struct account *mock_account(enum kind kind, const char *name) NEVER_NULL;
