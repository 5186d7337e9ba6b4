/* What is going to happen, by time and then in the order of asking. A zeroed agenda is empty. Nothing can be
 * cancelled: an action checks that it is still wanted. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define EPOCH_MS INT64_C(1800000000000) /* when every world begins */

struct world;
typedef void action_fn(struct world *world, void *subject);

struct appointment {
    int64_t time_ms, serial;
    action_fn *action;
    void *subject;
};

struct agenda {
    struct appointment *heap;
    size_t len, cap;
    int64_t serial;
};

void agenda_add(struct agenda *agenda, int64_t time_ms, action_fn *action, void *subject);
int64_t agenda_next_ms(const struct agenda *agenda); /* NEVER_MS if it is empty */
struct appointment agenda_take(struct agenda *agenda);
void agenda_fini(struct agenda *agenda);
