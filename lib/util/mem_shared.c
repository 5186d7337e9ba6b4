#include "util/mem_shared.h"

#define uthash_fatal(message) must(NULL)
#include <uthash.h>

struct shared {
    UT_hash_handle hh;
    size_t holders;
    char bytes[];
};

static struct shared *table;

const char *shared_take(const char *bytes, size_t count)
{
    struct shared *shared = NULL;
    HASH_FIND(hh, table, bytes, count, shared);
    if (!shared) {
        shared = xcalloc(1, sizeof *shared + count);
        memcpy(shared->bytes, bytes, count);
        HASH_ADD_KEYPTR(hh, table, shared->bytes, count, shared);
    }
    shared->holders++;
    return shared->bytes;
}

void shared_release(const char *copy)
{
    struct shared *shared = (void *)(copy - offsetof(struct shared, bytes));
    if (--shared->holders)
        return;
    HASH_DEL(table, shared);
    free(shared);
}
