#include "views/timeline.h"

#include <inttypes.h>

#include "ui/words.h"
#include "util/str.h"

enum { TEXT_COLUMNS = 40, NARROWEST_BAR = 20, WIDEST_BAR = 60, MOST_SLICES_NAMED = 4 };

struct axis {
    int64_t start_ms, end_ms;
    size_t width;
};

static size_t column_at(const struct axis *axis, int64_t time_ms)
{
    int64_t span_ms = MAX(axis->end_ms - axis->start_ms, 1);
    int64_t offset_ms = MIN(MAX(time_ms - axis->start_ms, 0), span_ms);
    return (size_t)(offset_ms * (int64_t)(axis->width - 1) / span_ms);
}

static const char *style_of(enum cause cause)
{
    if (cause == CAUSE_NONE || cause == CAUSE_COMPLETED)
        return GREEN;
    return cause_is_own(cause) ? RED : cause_is_deliberate(cause) ? BLUE : YELLOW;
}

static const char *bar_of(struct arena *arena, const struct axis *axis, const struct attempt *attempt)
{
    size_t start = column_at(axis, attempt->started_ms);
    size_t end = MAX(column_at(axis, attempt->ended_ms ? attempt->ended_ms : axis->end_ms), start);
    size_t ready = attempt->ready_ms ? MIN(MAX(column_at(axis, attempt->ready_ms), start), end) : end;
    const char *mark = !attempt->ended_ms                  ? "▶"
                       : attempt->cause == CAUSE_COMPLETED ? "✓"
                       : cause_is_stop(attempt->cause)     ? "□"
                                                           : "✗";
    return arena_printf(arena, "%*s" CYAN "%s" GREEN "%s%s%s" PLAIN "%*s", (int)start, "",
                        text_repeat(arena, "▒", ready - start), text_repeat(arena, "█", end - ready),
                        style_of(attempt->cause), mark, (int)(axis->width - 1 - end), "");
}

static void draw_attempt(struct page *page, const struct axis *axis, const struct attempt *attempt,
                         int digits)
{
    struct arena *arena = page->arena;
    const char *outcome = str_or(cause_names[attempt->cause], attempt->ready_ms ? "running" : "starting");
    int64_t lasted_ms = (attempt->ended_ms ? attempt->ended_ms : axis->end_ms) - attempt->started_ms;
    const char *lead = arena_printf(arena, "  %*" PRId64 "  %s %6s  ", digits, attempt->number,
                                    bar_of(arena, axis, attempt), words_duration(arena, lasted_ms));
    page_wrap(page, lead,
              arena_printf(arena, "%s%s " PLAIN "on %s", style_of(attempt->cause), outcome,
                           words_slices(arena, attempt->slices, MOST_SLICES_NAMED)));
}

void timeline_draw(struct page *page, const struct record *status, int64_t now_ms)
{
    struct arena *arena = page->arena;
    const struct attempt *last = &status->history.at[status->history.len - 1];
    size_t room = MAX(page_width(page), TEXT_COLUMNS + NARROWEST_BAR) - TEXT_COLUMNS;
    struct axis axis = {status->history.at->started_ms, last->ended_ms ? last->ended_ms : now_ms,
                        MIN(room, WIDEST_BAR)};
    int digits = (int)text_width(words_number(arena, last->number));
    LIST_EACH(struct attempt, attempt, status->history)
        draw_attempt(page, &axis, attempt, digits);

    const char *from = words_clock(arena, axis.start_ms, now_ms);
    const char *to = last->ended_ms ? words_clock(arena, axis.end_ms, now_ms) : "now";
    size_t taken = text_width(from) + text_width(to) + 2;
    page_line(page, "  %*s  " DIM "%s %s %s  " CYAN "▒" DIM " starting  " GREEN "█" DIM " running", digits,
              "", from, text_repeat(arena, "─", axis.width - MIN(taken, axis.width)), to);
    page_gap(page);
    LIST_EACH(struct attempt, attempt, status->history)
        if (attempt->message && attempt->cause != CAUSE_COMPLETED)
            page_wrap(
                page,
                arena_printf(arena, "  %s%*" PRId64 "  ", style_of(attempt->cause), digits, attempt->number),
                attempt->message);
}
