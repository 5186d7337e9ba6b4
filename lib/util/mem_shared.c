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

static struct shared *shared_of(const char *copy)
{
    return (void *)(copy - offsetof(struct shared, bytes));
}

size_t shared_size(const char *copy)
{
    return shared_of(copy)->hh.keylen;
}

void shared_release(const char *copy)
{
    if (!copy)
        return;
    struct shared *shared = shared_of(copy);
    if (--shared->holders)
        return;
    HASH_DEL(table, shared);
    free(shared);
}

static void release(void *copy)
{
    shared_release(copy);
}

const char *shared_text(struct arena *arena, const char *text)
{
    const char *copy = shared_take(text, strlen(text) + 1);
    arena_on_free(arena, release, (void *)copy);
    return copy;
}
