#include "views/quotas.h"

#include <inttypes.h>
#include <string.h>

#include "core/types/objects.h"
#include "ui/grid.h"
#include "ui/words.h"
#include "util/map.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { BAR_WIDTH = 10, WIDE_BAR_WIDTH = 20, WIDE_PAGE = 110 };

struct share {
    const char *flavor;
    int64_t used, nominal, borrowed;
};

/* A queue or a cohort. A cohort's figures include all that is below it. */
struct twig {
    const char *name;
    const struct tpu_queue *spec; /* NULL for a cohort that is only named */
    struct twig *parent;
    struct vec children, shares;
    int64_t admitted, pending;
};

struct tree {
    struct arena *arena;
    struct map cohorts;
    struct vec twigs;
    struct grid grid;
};

static struct twig *add_twig(struct tree *tree, const char *name)
{
    struct twig *twig = arena_alloc(tree->arena, 1, sizeof *twig);
    twig->name = name;
    vec_push_in(tree->arena, &tree->twigs, twig);
    return twig;
}

static struct twig *cohort_named(struct tree *tree, const char *name)
{
    if (!map_get(&tree->cohorts, name))
        map_put(&tree->cohorts, name, add_twig(tree, name));
    return map_get(&tree->cohorts, name);
}

/* The link that would close a cycle is left out. The cohorts' conditions tell of it. */
static void graft(struct tree *tree, struct twig *twig, const struct tpu_queue *spec)
{
    struct twig *parent = spec->parent ? cohort_named(tree, spec->parent) : NULL;
    twig->spec = spec;
    for (const struct twig *above = parent; above; above = above->parent)
        if (above == twig)
            return;
    twig->parent = parent;
    if (parent)
        vec_push_in(tree->arena, &parent->children, twig);
}

static struct share *share_of(struct arena *arena, struct twig *twig, const char *flavor)
{
    VEC_EACH(struct share, share, &twig->shares)
        if (str_eq(share->flavor, flavor))
            return share;
    struct share *added = arena_copy(arena, &(struct share){.flavor = flavor}, 1, sizeof *added);
    vec_push_in(arena, &twig->shares, added);
    return added;
}

static void add_up(struct arena *arena, struct twig *twig)
{
    const struct tpu_queue *spec = twig->spec;
    bool is_queue = spec->object.kind == KIND_QUEUE;
    for (struct twig *above = twig; above; above = above->parent) {
        LIST_EACH(struct quota, quota, spec->quotas)
            share_of(arena, above, quota->flavor)->nominal += quota->nominal;
        if (!is_queue)
            continue;
        LIST_EACH(struct flavor_usage, usage, spec->status.usage)
            share_of(arena, above, usage->flavor)->used += usage->chips;
        above->admitted += spec->status.admitted_jobs;
        above->pending += spec->status.pending_jobs;
    }
    LIST_EACH(struct flavor_usage, usage, spec->status.usage)
        share_of(arena, twig, usage->flavor)->borrowed = usage->borrowed;
}

static const char *bar_of(const struct page *page, const struct share *share)
{
    int64_t width = page_width(page) >= WIDE_PAGE ? WIDE_BAR_WIDTH : BAR_WIDTH;
    int64_t used = MAX(share->used, 0), whole = MAX(MAX(used, share->nominal), 1);
    int64_t filled = (used * width + whole - 1) / whole, own = MIN(share->nominal * width / whole, filled);
    return arena_printf(page->arena, BLUE "%s" YELLOW "%s" DIM "%s",
                        text_repeat(page->arena, "█", (size_t)own),
                        text_repeat(page->arena, "▒", (size_t)(filled - own)),
                        text_repeat(page->arena, "░", (size_t)(width - filled)));
}

static const char *note_of(struct arena *arena, const struct twig *twig)
{
    const struct condition *active =
        twig->spec ? condition_find(twig->spec->status.conditions, "Active") : NULL;
    if (!active || str_eq(active->reason, "Ready"))
        return NULL;
    const struct hold_terms *terms = &twig->spec->stop_terms;
    if (str_eq(active->status, "True"))
        return arena_printf(arena, YELLOW "stops at %s%s", time_text(terms->from_ms).text,
                            hold_text(arena, terms));
    return arena_printf(arena, RED "%s%s", str_or(active->reason, ""),
                        str_eq(active->reason, "Stopped") ? hold_text(arena, terms) : "");
}

static void add_rows(struct tree *tree, const struct twig *twig, const char *lead, const char *below)
{
    struct arena *arena = tree->arena;
    bool is_queue = twig->spec && twig->spec->object.kind == KIND_QUEUE;
    bool unlimited = is_queue && twig->spec->unlimited;
    for (size_t i = 0; i < MAX(twig->shares.len, 1); i++) {
        const struct share *share =
            i < twig->shares.len ? twig->shares.at[i] : &(struct share){.flavor = DIM "-"};
        const char *name = i ? arena_printf(arena, DIM "%s%s", below, twig->children.len ? "│" : "")
                             : arena_printf(arena, DIM "%s%s%s", lead, is_queue ? PLAIN : BOLD, twig->name);
        GRID_ROW(&tree->grid, name, share->flavor, unlimited ? NULL : bar_of(tree->grid.page, share),
                 words_number(arena, share->used),
                 unlimited ? DIM "any" : words_number(arena, share->nominal),
                 share->borrowed ? arena_printf(arena, YELLOW "%" PRId64, share->borrowed) : NULL,
                 i ? NULL : words_number(arena, twig->admitted),
                 i ? NULL : words_number(arena, twig->pending), i ? NULL : note_of(arena, twig));
    }
    VEC_EACH(struct twig, child, &twig->children) {
        bool last = child_index + 1 == twig->children.len;
        add_rows(tree, child, arena_printf(arena, "%s%s ", below, last ? "└" : "├"),
                 arena_printf(arena, "%s%s ", below, last ? " " : "│"));
    }
}

void quotas_draw(struct page *page, const struct vec *cohorts, const struct vec *queues)
{
    struct tree tree = {.arena = page->arena,
                        .grid = GRID(page, "QUEUE", "FLAVOR", "?CHIPS", ">USED", ">QUOTA", "?>BORROWED",
                                     ">ADMITTED", ">WAITING", "STATE")};
    VEC_EACH(struct tpu_queue, cohort, cohorts)
        graft(&tree, cohort_named(&tree, cohort->object.name), cohort);
    VEC_EACH(struct tpu_queue, queue, queues)
        graft(&tree, add_twig(&tree, queue->object.name), queue);
    VEC_EACH(struct twig, twig, &tree.twigs)
        if (twig->spec)
            add_up(page->arena, twig);
    VEC_EACH(struct twig, twig, &tree.twigs)
        if (!twig->parent)
            add_rows(&tree, twig, "", "");
    grid_draw(&tree.grid, "");
    map_fini(&tree.cohorts);
}
