#include "core/types/hold.h"

#include "util/timefmt.h"

bool hold_lies_ahead(enum stop_policy policy, const struct hold_terms *terms, int64_t now_ms)
{
    return policy != STOP_NONE && (!terms->until_ms || now_ms < terms->until_ms);
}

enum stop_policy hold_in_force(enum stop_policy policy, const struct hold_terms *terms, int64_t now_ms)
{
    return hold_lies_ahead(policy, terms, now_ms) && terms->from_ms <= now_ms ? policy : STOP_NONE;
}

int64_t hold_next_change_ms(const struct hold_terms *terms, int64_t now_ms)
{
    return terms->from_ms > now_ms ? terms->from_ms : terms->until_ms > now_ms ? terms->until_ms : NEVER_MS;
}

const char *hold_text(struct arena *arena, const struct hold_terms *terms)
{
    return arena_printf(arena, "%s%s%s", terms->until_ms ? " until " : "",
                        terms->until_ms ? time_text(terms->until_ms).text : "",
                        terms->reason ? arena_printf(arena, " (%s)", terms->reason) : "");
}
