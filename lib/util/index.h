/* Items by a string that many of them share, as in an informer's indexer. Each item holds a link for each
 * index that it is in. A zeroed index is empty, and so is one whose items have all been taken out. */
#pragma once

#include "util/map.h"

struct index_link {
    struct index_bucket *bucket; /* NULL while it is in none */
    struct index_link *prev, *next;
};

struct index {
    struct map buckets;
};

/* Files the item under that key, or takes it out if the key is NULL. */
void index_set(struct index *index, struct index_link *link, const char *key);

/* The item that has had that key longest, or NULL. `next` leads to the others. */
struct index_link *index_first(const struct index *index, const char *key);
