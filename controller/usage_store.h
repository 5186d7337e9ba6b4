/* Writes the usage history: docs/usage.md. It runs only in a leader whose view is complete.
 *
 * A period stays in its job's status until it is stored here, and each write starts from a fresh read and is
 * made under that version. So a crash or a lost reply only makes it try again. */
#pragma once

#include "api/usage_rows.h"

struct controller;
struct usage_store;

struct usage_store *usage_store_new(struct controller *controller) NEVER_NULL;
void usage_store_free(struct usage_store *store); /* accepts NULL */

/* For each version of a job. */
void usage_store_note_job(struct usage_store *store, const struct tpu_job *job, bool is_gone);

/* Copies the rows, and stores them at `due_ms` or with earlier ones. */
void usage_store_note_fleet(struct usage_store *store, const struct vec *rows, int64_t due_ms);
