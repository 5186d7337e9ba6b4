#include "views/cubes.h"

#include <string.h>

#include "core/types/objects.h"
#include "ui/grid.h"
#include "ui/words.h"
#include "util/map.h"
#include "util/str.h"
#include "views/fleet.h"

enum { CUBES_PER_GROUP = 8, MOST_CUBES_NAMED = 4, INDENT = 4 };
static const char MARKS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

struct formed {
    const char *name, *mark;
    text_list cubes;
    const struct slice_status *status; /* of its first cube */
};

struct drawing {
    struct page *page;
    struct vec formed; /* in the block that is being drawn */
};

static const struct formed *note_slice(struct drawing *drawing, const struct tpu_slice *cube,
                                       const char *name)
{
    struct arena *arena = drawing->page->arena;
    struct formed *found = NULL;
    VEC_EACH(struct formed, formed, &drawing->formed)
        found = str_eq(formed->name, name) ? formed : found;
    if (!found) {
        const char *mark = arena_printf(arena, "%c", MARKS[drawing->formed.len % (sizeof MARKS - 1)]);
        found = arena_copy(arena, &(struct formed){name, mark, .status = &cube->status}, 1, sizeof *found);
        vec_push_in(arena, &drawing->formed, found);
    }
    words_add(arena, &found->cubes, cube->object.name);
    return found;
}

static const char *cell_of(struct drawing *drawing, const struct tpu_slice *cube)
{
    const struct slice_status *status = &cube->status;
    const char *mark = status->is_degraded && status->state == STATE_FREE ? "◇" : fleet_cell(status->state);
    LIST_EACH(const char *, name, status->gke_slices)
        mark = note_slice(drawing, cube, *name)->mark;
    return arena_printf(drawing->page->arena, "%s%s", fleet_style(status),
                        status->gke_slices.len > 1 ? "+" : mark);
}

static void draw_cells(struct drawing *drawing, const struct vec *cubes)
{
    struct page *page = drawing->page;
    size_t groups = MAX((MAX(page_width(page), INDENT) - INDENT) / (CUBES_PER_GROUP + 1), 1);
    struct buf row = {0};
    VEC_EACH(struct tpu_slice, cube, cubes) {
        buf_printf(&row, "%s%s", row.len && cube_index % CUBES_PER_GROUP == 0 ? " " : "",
                   cell_of(drawing, cube));
        if ((cube_index + 1) % (groups * CUBES_PER_GROUP) == 0 || cube_index + 1 == cubes->len)
            page_line(page, "%*s%s", INDENT, "", buf_move_to(&row, page->arena));
    }
}

static void draw_block(struct page *page, const struct vec *cubes)
{
    struct arena *arena = page->arena;
    const struct slice_status *first = &((const struct tpu_slice *)cubes->at[0])->status;
    struct drawing drawing = {.page = page};
    size_t free_cubes = 0;
    VEC_EACH(struct tpu_slice, cube, cubes)
        free_cubes += cube->status.state == STATE_FREE;
    page_wrap(page, "  ",
              arena_printf(arena, "%s block %s  " DIM "%zu/%s free", str_or(first->flavor, "?"), first->block,
                           free_cubes, words_count(arena, (int64_t)cubes->len, "cube")));
    draw_cells(&drawing, cubes);
    VEC_EACH(struct formed, formed, &drawing.formed) {
        const struct slice_status *status = formed->status;
        const char *holder =
            status->gke_slices.len == 1 && status->holders.len == 1 ? *status->holders.at : NULL;
        page_wrap(
            page, arena_printf(arena, "%*s%s%s ", INDENT, "", fleet_style(status), formed->mark),
            WORDS_JOIN(arena, formed->name, holder, words_list(arena, formed->cubes, MOST_CUBES_NAMED)));
    }
}

void cubes_draw(struct page *page, const struct vec *slices)
{
    struct map blocks = {0};
    VEC_EACH(struct tpu_slice, slice, slices) {
        if (!slice->status.block)
            continue;
        const char *key =
            arena_printf(page->arena, "%s %s", str_or(slice->status.flavor, ""), slice->status.block);
        if (!map_get(&blocks, key))
            map_put(&blocks, key, arena_alloc(page->arena, 1, sizeof(struct vec)));
        vec_push_in(page->arena, map_get(&blocks, key), slice);
    }
    MAP_EACH(struct vec, cubes, &blocks)
        draw_block(page, cubes);
    if (map_len(&blocks))
        page_wrap(page, "  ",
                  DIM "(a cell is a cube, a letter its Slice; + has several, ◇ is free but degraded)");
    map_fini(&blocks);
}
