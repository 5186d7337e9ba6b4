/* What a step skips must be what would have made no difference. */
#include "util/str.h"

#include "../model/request.h"
#include "../model/trace.h"
#include "oracle.h"

static bool are_same(const struct request *a, const struct request *b)
{
    return a && b && a->sent_ms == b->sent_ms && a->digest == b->digest;
}

static const char *describe(struct world *world, const struct request *request)
{
    if (!request)
        return "missing";
    return arena_printf(world->arena, "for %s %s at %.3f", kind_text(request->write.kind),
                        request->write.name, (double)(request->sent_ms - EPOCH_MS) / SECOND_MS);
}

void oracle_compare(struct world *world, const struct world *thorough)
{
    for (size_t i = 0; !world->broken && i < MAX(world->requests.len, thorough->requests.len); i++) {
        const struct request *ours = vec_get(&world->requests, i), *theirs = vec_get(&thorough->requests, i);
        if (!are_same(ours, theirs))
            world_fail(world, PROMISE_NOTHING_MISSED,
                       "request %zu is %s, but without skipping it differs and is %s", i + 1,
                       describe(world, ours), describe(world, theirs));
    }
}
