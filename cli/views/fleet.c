#include "views/fleet.h"

#include <inttypes.h>
#include <string.h>

#include "core/types/objects.h"
#include "core/types/shape.h"
#include "ui/grid.h"
#include "ui/words.h"
#include "util/clock.h"
#include "util/str.h"
#include "util/timefmt.h"
#include "views/cubes.h"
#include "views/data.h"

enum { MOST_ROWS_OF_HOSTS = 8, NARROWEST_MAP = 16, MOST_TROUBLED = 10, MOST_HOLDERS_NAMED = 4 };

static const struct {
    const char *style, *cell;
} looks[STATE_COUNT] = {
    [STATE_NONE] = {DIM, "?"},        [STATE_FREE] = {GREEN, "□"},    [STATE_CLAIMED] = {BLUE, "■"},
    [STATE_OCCUPIED] = {YELLOW, "▣"}, [STATE_UNHEALTHY] = {RED, "✗"}, [STATE_HELD] = {YELLOW, "h"},
    [STATE_QUARANTINED] = {RED, "q"},
};

/* The slices of one flavor and shape. */
struct band {
    const char *label, *tally;
    struct vec slices;
};

const char *fleet_cell(enum slice_state state)
{
    return looks[state].cell;
}

const char *fleet_style(const struct slice_status *status)
{
    static const char *const palette[] = {BLUE, MAGENTA, CYAN};
    if (status->state != STATE_CLAIMED || !status->holders.len)
        return looks[status->state].style;
    return palette[str_hash(0, *status->holders.at) % ARRAY_LEN(palette)];
}

int64_t fleet_chips(struct arena *arena, const struct slice_status *status)
{
    int64_t chips = 0;
    shape_topology(arena, status->topology, &chips);
    return chips;
}

static const char *label_of(struct arena *arena, const struct slice_status *status)
{
    const char *accelerator = str_or(status->accelerator, "?"), *flavor = str_or(status->flavor, accelerator);
    const char *topology = str_or(status->topology, "?");
    if (str_starts(flavor, accelerator))
        return arena_printf(arena, "%s %s", flavor, topology);
    return arena_printf(arena, "%s %s %s", accelerator, topology, flavor);
}

static int band_order(const void *a, const void *b)
{
    return strverscmp((*(struct band *const *)a)->label, (*(struct band *const *)b)->label);
}

static struct vec bands_of(struct arena *arena, const struct vec *slices)
{
    struct vec bands = {0};
    VEC_EACH(struct tpu_slice, slice, slices) {
        const char *label = label_of(arena, &slice->status);
        struct band *found = NULL;
        VEC_EACH(struct band, band, &bands)
            found = str_eq(band->label, label) ? band : found;
        if (!found) {
            found = arena_copy(arena, &(struct band){.label = label}, 1, sizeof *found);
            vec_push_in(arena, &bands, found);
        }
        vec_push_in(arena, &found->slices, slice);
    }
    vec_sort(&bands, band_order);
    VEC_EACH(struct band, band, &bands) {
        size_t free_slices = 0;
        VEC_EACH(struct tpu_slice, slice, &band->slices)
            free_slices += slice->status.state == STATE_FREE;
        band->tally = arena_printf(arena, "%zu/%zu free", free_slices, band->slices.len);
    }
    return bands;
}

static size_t hosts_of(const struct slice_status *status)
{
    return (size_t)MAX(status->hosts, 1);
}

static bool hosts_fit(const struct vec *slices, size_t room)
{
    size_t cells = 0;
    VEC_EACH(struct tpu_slice, slice, slices) {
        if (hosts_of(&slice->status) > room)
            return false;
        cells += hosts_of(&slice->status) + 1;
    }
    return cells <= MOST_ROWS_OF_HOSTS * room;
}

/* A host that is not ready shows as such, whatever the state of its slice. */
static const char *cells_of(struct arena *arena, const struct slice_status *status, bool by_host, bool *used)
{
    size_t count = by_host ? hosts_of(status) : 1;
    size_t down = by_host ? MIN((size_t)MAX(status->hosts - status->ready_hosts, 0), count) : 0;
    used[status->state] = true;
    if (down)
        used[STATE_UNHEALTHY] = true;
    return arena_printf(arena, "%s%s" RED "%s%s", fleet_style(status),
                        text_repeat(arena, looks[status->state].cell, count - down),
                        text_repeat(arena, looks[STATE_UNHEALTHY].cell, down), by_host ? " " : "");
}

static void draw_band(struct page *page, const struct band *band, const char *lead, size_t room, bool by_host,
                      bool *used)
{
    struct buf row = {0};
    size_t width = 0;
    VEC_EACH(struct tpu_slice, slice, &band->slices) {
        const char *cells = cells_of(page->arena, &slice->status, by_host, used);
        if (width && width + text_width(cells) - by_host > room) {
            page_line(page, "%s%s", lead, buf_move_to(&row, page->arena));
            lead = text_repeat(page->arena, " ", text_width(lead));
            width = 0;
        }
        buf_puts(&row, cells);
        width += text_width(cells);
    }
    page_line(page, "%s%s", lead, buf_text(&row));
    buf_fini(&row);
}

static void draw_totals(struct page *page, const struct vec *slices)
{
    int64_t chips[STATE_COUNT] = {0}, all = 0;
    VEC_EACH(struct tpu_slice, slice, slices) {
        chips[slice->status.state] += fleet_chips(page->arena, &slice->status);
        all += fleet_chips(page->arena, &slice->status);
    }
    int64_t other = all - chips[STATE_CLAIMED] - chips[STATE_FREE];
    page_wrap(page, "",
              arena_printf(page->arena, BOLD "%s, %s" PLAIN ": %" PRId64 " claimed, %" PRId64 " free%s",
                           words_count(page->arena, (int64_t)slices->len, "slice"),
                           words_count(page->arena, all, "chip"), chips[STATE_CLAIMED], chips[STATE_FREE],
                           other ? arena_printf(page->arena, ", %" PRId64 " unavailable", other) : ""));
}

static void draw_legend(struct page *page, const bool *used, bool by_host)
{
    struct buf legend = {0};
    for (enum slice_state state = STATE_FREE; state < STATE_COUNT; state++)
        if (used[state])
            buf_printf(&legend, "%s%s" DIM " %s  ", looks[state].style, looks[state].cell,
                       state_names[state]);
    buf_printf(&legend, DIM "(a cell is a %s)", by_host ? "host" : "slice");
    page_wrap(page, "  ", buf_move_to(&legend, page->arena));
}

void fleet_draw_map(struct page *page, const struct vec *slices)
{
    struct vec fixed = {0};
    VEC_EACH(struct tpu_slice, slice, slices)
        if (!slice->status.block)
            vec_push_in(page->arena, &fixed, slice);
    struct vec bands = bands_of(page->arena, &fixed);
    size_t label_width = 0, tally_width = 0;
    VEC_EACH(struct band, band, &bands) {
        label_width = MAX(label_width, text_width(band->label));
        tally_width = MAX(tally_width, text_width(band->tally));
    }
    size_t taken = label_width + tally_width + 6, room = MAX(page_width(page), taken + NARROWEST_MAP) - taken;
    bool by_host = hosts_fit(&fixed, room), used[STATE_COUNT] = {0};
    draw_totals(page, slices);
    VEC_EACH(struct band, band, &bands)
        draw_band(page, band,
                  arena_printf(page->arena, "  %-*s  " DIM "%*s  ", (int)label_width, band->label,
                               (int)tally_width, band->tally),
                  room, by_host, used);
    if (fixed.len)
        draw_legend(page, used, by_host);
    cubes_draw(page, slices);
}

/* Until the hold is near, the slice's state says nothing of it. */
static const char *planned_hold(struct arena *arena, const struct tpu_slice *slice, int64_t now_ms)
{
    const struct hold_terms *terms = &slice->hold_terms;
    if (!slice->hold || terms->from_ms <= now_ms || slice->status.state == STATE_HELD)
        return NULL;
    return arena_printf(arena, "held from %s%s", time_text(terms->from_ms).text, hold_text(arena, terms));
}

static const char *detail_of(struct arena *arena, const struct tpu_slice *slice)
{
    const struct slice_status *status = &slice->status;
    int64_t now_ms = clock_now_ms(), quarantined_ms = status->quarantined_until_ms;
    const char *holders = words_list(arena, status->holders, MOST_HOLDERS_NAMED);
    return WORDS_JOIN(
        arena, *holders ? arena_printf(arena, "%s%s", fleet_style(status), holders) : NULL,
        status->gke_slices.len ? arena_printf(arena, "in %s", words_list(arena, status->gke_slices, 2))
                               : NULL,
        status->is_degraded ? "degraded" : NULL, status->reason, planned_hold(arena, slice, now_ms),
        quarantined_ms ? arena_printf(arena, "until %s", words_clock(arena, quarantined_ms, now_ms)) : NULL,
        status->available_until_ms
            ? arena_printf(arena, "ends in %s", words_duration(arena, status->available_until_ms - now_ms))
            : NULL);
}

void fleet_draw_list(struct page *page, const struct vec *slices, bool only_troubled)
{
    struct arena *arena = page->arena;
    struct grid grid = GRID(page, "SLICE", "SHAPE", "?FLAVOR", "?ZONE", ">READY", "STATE", "DETAIL");
    size_t left_out = 0;
    VEC_EACH(struct tpu_slice, slice, slices) {
        const struct slice_status *status = &slice->status;
        if (only_troubled && !status->reason && !planned_hold(arena, slice, clock_now_ms()))
            continue;
        if (only_troubled && grid.rows.len > MOST_TROUBLED) {
            left_out++;
            continue;
        }
        GRID_ROW(
            &grid, slice->object.name,
            arena_printf(arena, "%s %s", str_or(status->accelerator, "?"), str_or(status->topology, "?")),
            status->flavor, status->zone,
            arena_printf(arena, "%s%" PRId64 "/%" PRId64, status->ready_hosts < status->hosts ? RED : "",
                         status->ready_hosts, status->hosts),
            arena_printf(arena, "%s%s", fleet_style(status), str_or(state_names[status->state], "new")),
            detail_of(arena, slice));
    }
    grid_draw(&grid, "");
    if (left_out)
        page_line(page, DIM "and %zu more", left_out);
}

cJSON *fleet_slice_to_json(struct arena *arena, const struct tpu_slice *slice)
{
    const struct slice_status *status = &slice->status;
    return JSON_OBJECT({"key", json_string(slice->object.name)},
                       {"state", json_string(str_or(state_names[status->state], "new"))},
                       {"band", data_text(arena, label_of(arena, status))},
                       {"zone", data_text(arena, status->zone)}, {"block", data_text(arena, status->block)},
                       {"formed", data_texts(status->gke_slices)},
                       {"degraded", status->is_degraded ? json_bool(true) : NULL},
                       {"chips", json_int(fleet_chips(arena, status))}, {"hosts", json_int(status->hosts)},
                       {"readyHosts", json_int(status->ready_hosts)},
                       {"holders", data_texts(status->holders)}, {"reason", data_text(arena, status->reason)},
                       {"plan", data_text(arena, planned_hold(arena, slice, clock_now_ms()))},
                       {"ends", data_number(status->available_until_ms)},
                       {"quarantinedUntil", data_number(status->quarantined_until_ms)});
}
