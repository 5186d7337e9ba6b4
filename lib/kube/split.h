/* Cuts a list into items, or a watch into events, as its bytes arrive. Only one piece is in memory at a
 * time, whatever the size of a page, and one that cannot be parsed does not spoil the rest. */
#pragma once

#include "util/buf.h"
#include "util/json.h"
#include "util/json_scan.h"

enum { KUBE_MAX_PIECE_BYTES = 16U << 20U };

/* A zeroed one is ready for either kind of body. */
struct kube_splitter {
    struct buf piece; /* cut short at KUBE_MAX_PIECE_BYTES */
    bool complete;    /* the piece has been handed out */

    struct buf envelope; /* a list without its items */
    struct json_scan scan;
    bool in_items;
};

/* Each moves `*bytes` towards `end`. True means that `piece` is whole, until the next call; false, that the
 * bytes are used up. */
bool kube_split_line(struct kube_splitter *splitter, const char **bytes, const char *end);
bool kube_split_item(struct kube_splitter *splitter, const char **bytes, const char *end);

/* For a piece that cJSON refuses: its top levels, with null for everything deeper. NULL if even that fails.
 */
const cJSON *kube_split_outline(struct arena *arena, const struct buf *piece);

void kube_splitter_fini(struct kube_splitter *splitter); /* leaves it zeroed */
