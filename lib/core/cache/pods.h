/* What the cache keeps of a pod beyond its last version: the order in which things happened to it, and the
 * node whose chips it takes. */
#pragma once

#include "core/cache/cache.h"

/* `old` is the previous version, or NULL for a new pod. */
void pods_note_version(struct cache *cache, struct worker *worker, const struct pod *old);
void pods_note_gone(struct cache *cache, struct worker *worker);

/* False for a tie, and if `a` has not happened. */
bool moment_precedes(struct moment a, struct moment b);

/* Whether it ended with 0 before anyone deleted or evicted it. */
bool worker_has_finished(const struct worker *worker);
