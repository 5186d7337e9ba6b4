#include "views/timeline.h"

#include <inttypes.h>

#include "ui/words.h"
#include "util/str.h"
#include "views/data.h"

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

struct blame {
    const char *name, *style;
};

static const struct blame *blame_of(enum cause cause)
{
    static const struct blame blames[] = {
        {"none", GREEN}, {"own", RED}, {"deliberate", BLUE}, {"cluster", YELLOW}};
    if (cause == CAUSE_NONE || cause == CAUSE_COMPLETED)
        return &blames[0];
    return &blames[cause_is_own(cause) ? 1 : cause_is_deliberate(cause) ? 2 : 3];
}

static const char *outcome_of(const struct attempt *attempt)
{
    return str_or(cause_names[attempt->cause], attempt->ready_ms ? "running" : "starting");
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
                        blame_of(attempt->cause)->style, mark, (int)(axis->width - 1 - end), "");
}

static void draw_attempt(struct page *page, const struct axis *axis, const struct attempt *attempt,
                         int digits)
{
    struct arena *arena = page->arena;
    const char *outcome = outcome_of(attempt);
    int64_t lasted_ms = (attempt->ended_ms ? attempt->ended_ms : axis->end_ms) - attempt->started_ms;
    const char *lead = arena_printf(arena, "  %*" PRId64 "  %s %6s  ", digits, attempt->number,
                                    bar_of(arena, axis, attempt), words_duration(arena, lasted_ms));
    page_wrap(page, lead,
              arena_printf(arena, "%s%s " PLAIN "on %s", blame_of(attempt->cause)->style, outcome,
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
            page_wrap(page,
                      arena_printf(arena, "  %s%*" PRId64 "  ", blame_of(attempt->cause)->style, digits,
                                   attempt->number),
                      attempt->message);
}

cJSON *timeline_to_json(struct arena *arena, const struct record *status)
{
    cJSON *attempts = json_array();
    LIST_EACH(struct attempt, attempt, status->history)
        json_push(
            attempts,
            JSON_OBJECT(
                {"number", json_int(attempt->number)}, {"started", json_int(attempt->started_ms)},
                {"ready", data_number(attempt->ready_ms)}, {"firstStep", data_number(attempt->first_step_ms)},
                {"ended", data_number(attempt->ended_ms)}, {"outcome", json_string(outcome_of(attempt))},
                {"blame", json_string(blame_of(attempt->cause)->name)},
                {"slices", data_text(arena, words_slices(arena, attempt->slices, MOST_SLICES_NAMED))},
                {"message", data_text(arena, attempt->message)}));
    return attempts;
}
