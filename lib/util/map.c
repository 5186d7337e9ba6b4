#include "util/map.h"

#include "util/mem.h"

#define uthash_fatal(message) must(NULL)
#include <uthash.h>

struct map_node {
    UT_hash_handle hh;
    void *value;
    char key[];
};

static struct map_node *find(const struct map *map, const char *key)
{
    struct map_node *node = NULL;
    if (key)
        HASH_FIND_STR(map->head, key, node);
    return node;
}

void *map_get(const struct map *map, const char *key)
{
    const struct map_node *node = find(map, key);
    return node ? node->value : NULL;
}

void map_put(struct map *map, const char *key, void *value)
{
    size_t length = strlen(key);
    struct map_node *node = find(map, key);
    if (!node) {
        node = xcalloc(1, sizeof *node + length + 1);
        memcpy(node->key, key, length + 1);
        HASH_ADD_KEYPTR(hh, map->head, node->key, length, node);
    }
    node->value = value;
}

void *map_remove(struct map *map, const char *key)
{
    struct map_node *node = find(map, key);
    if (!node)
        return NULL;
    void *value = node->value;
    HASH_DEL(map->head, node);
    free(node);
    return value;
}

size_t map_len(const struct map *map)
{
    return HASH_COUNT(map->head);
}

void map_fini(struct map *map)
{
    struct map_node *node = map->head;
    HASH_CLEAR(hh, map->head);
    while (node) {
        struct map_node *next = node->hh.next;
        free(node);
        node = next;
    }
}

void *map_next(struct map *cursor)
{
    struct map_node *node = cursor->head;
    if (!node)
        return NULL;
    cursor->head = node->hh.next;
    return node->value;
}
