#include "util/index.h"

#include <stdlib.h>
#include <utlist.h>

#include "util/mem.h"
#include "util/str.h"

struct index_bucket {
    char *key;
    struct index_link *first;
};

static void take_out(struct index *index, struct index_link *link)
{
    struct index_bucket *bucket = link->bucket;
    DL_DELETE(bucket->first, link);
    link->bucket = NULL;
    if (bucket->first)
        return;
    map_remove(&index->buckets, bucket->key);
    free(bucket->key);
    free(bucket);
}

void index_set(struct index *index, struct index_link *link, const char *key)
{
    if (link->bucket && str_eq(link->bucket->key, key))
        return;
    if (link->bucket)
        take_out(index, link);
    if (!key)
        return;
    link->bucket = map_get(&index->buckets, key);
    if (!link->bucket) {
        link->bucket = xcalloc(1, sizeof *link->bucket);
        link->bucket->key = xstrdup(key);
        map_put(&index->buckets, key, link->bucket);
    }
    DL_APPEND(link->bucket->first, link);
}

struct index_link *index_first(const struct index *index, const char *key)
{
    const struct index_bucket *bucket = map_get(&index->buckets, key);
    return bucket ? bucket->first : NULL;
}
