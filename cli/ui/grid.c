#include "ui/grid.h"

#include <string.h>

#include "util/str.h"

#define GAP "  "
enum { WRAPPED_WIDTH = 24 }; /* what a last column needs before others make way for it */

struct grid grid_start(struct page *page, const char *const *headings, size_t count)
{
    struct grid grid = {.page = page, .columns = count};
    grid_add(&grid, headings, count);
    return grid;
}

void grid_add(struct grid *grid, const char *const *cells, size_t count)
{
    const char **row = arena_alloc(grid->page->arena, grid->columns, sizeof *row);
    for (size_t i = 0; i < grid->columns; i++)
        row[i] = i < count && cells[i] ? cells[i] : "";
    vec_push_in(grid->page->arena, &grid->rows, row);
}

struct column {
    const char *heading;
    bool optional, right;
    size_t width; /* 0: left out */
};

static struct column measure(const struct grid *grid, size_t index)
{
    const char *heading = ((const char **)grid->rows.at[0])[index];
    struct column column = {.optional = *heading == '?'};
    column.right = heading[column.optional] == '>';
    column.heading = heading + column.optional + column.right;
    VEC_EACH(const char *, row, &grid->rows)
        if (row_index)
            column.width = MAX(column.width, text_width(row[index]));
    if (column.width)
        column.width = MAX(column.width, text_width(column.heading));
    return column;
}

static void drop_optional(struct column *columns, size_t count, size_t room)
{
    size_t needed = 0;
    for (size_t i = 0; i < count; i++) {
        bool wraps = i == count - 1 && !columns[i].optional;
        if (columns[i].width)
            needed += (wraps ? MIN(columns[i].width, WRAPPED_WIDTH) : columns[i].width) + strlen(GAP);
    }
    for (size_t i = count; i-- && needed > room + strlen(GAP);) {
        if (columns[i].optional && columns[i].width) {
            needed -= columns[i].width + strlen(GAP);
            columns[i].width = 0;
        }
    }
}

static void draw_row(const struct grid *grid, const struct column *columns, const char *indent,
                     const char *const *cells)
{
    struct buf line = {0};
    const char *wrapped = "";
    buf_puts(&line, indent);
    for (size_t i = 0; i < grid->columns; i++) {
        if (!columns[i].width)
            continue;
        int padding = (int)(columns[i].width - text_width(cells[i]));
        if (columns[i].right)
            buf_printf(&line, "%*s%s" PLAIN GAP, padding, "", cells[i]);
        else if (i < grid->columns - 1)
            buf_printf(&line, "%s" PLAIN "%*s" GAP, cells[i], padding, "");
        else
            wrapped = cells[i];
    }
    page_wrap(grid->page, buf_text(&line), wrapped);
    buf_fini(&line);
}

void grid_draw(const struct grid *grid, const char *indent)
{
    struct arena *arena = grid->page->arena;
    struct column *columns = arena_alloc(arena, grid->columns, sizeof *columns);
    const char **headings = arena_alloc(arena, grid->columns, sizeof *headings);
    bool headed = false;
    for (size_t i = 0; i < grid->columns; i++) {
        columns[i] = measure(grid, i);
        headings[i] = arena_printf(arena, DIM "%s", columns[i].heading);
        headed = headed || (columns[i].width && *columns[i].heading);
    }
    size_t room = grid->page->terminal.columns;
    if (room)
        drop_optional(columns, grid->columns, room - MIN(room, text_width(indent)));
    VEC_EACH(const char *, row, &grid->rows)
        if (row_index || headed)
            draw_row(grid, columns, indent, row_index ? row : headings);
}
