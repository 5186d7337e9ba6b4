/* Aligned columns. Everything lives in the page's arena. */
#pragma once

#include "ui/page.h"
#include "util/vec.h"

struct grid {
    struct page *page;
    size_t columns;
    struct vec rows;
};

/* A heading may start with "?" if its column can be left out of a narrow terminal, and then with ">" if it
 * is aligned to the right. A column with no text in any row is left out, and so is a row of empty headings.
 * The last column is wrapped. Cells may be NULL. */
#define GRID(page, ...) grid_start(page, CELLS(__VA_ARGS__))
#define GRID_ROW(grid, ...) grid_add(grid, CELLS(__VA_ARGS__))
#define CELLS(...) (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)

struct grid grid_start(struct page *page, const char *const *headings, size_t count);
void grid_add(struct grid *grid, const char *const *cells, size_t count);
void grid_draw(const struct grid *grid, const char *indent);
