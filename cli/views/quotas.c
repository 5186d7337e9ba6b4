#include "views/quotas.h"

#include <inttypes.h>
#include <string.h>

#include "core/types/objects.h"
#include "ui/grid.h"
#include "ui/words.h"
#include "util/map.h"
#include "util/str.h"
#include "util/timefmt.h"
#include "views/data.h"

enum { BAR_WIDTH = 10, WIDE_BAR_WIDTH = 20, WIDE_PAGE = 110 };

struct share {
    const char *flavor;
    int64_t used, nominal, borrowed;
};

/* A queue or a cohort. A cohort's figures include all that is below it. */
struct member {
    const char *name;
    const struct tpu_queue *spec; /* NULL for a cohort that is only named */
    struct member *parent;
    struct vec children, shares;
    int64_t admitted, pending;
};

struct tree {
    struct arena *arena;
    struct map cohorts;
    struct vec members;
    struct grid grid;
};

static struct member *add_member(struct tree *tree, const char *name)
{
    struct member *member = arena_alloc(tree->arena, 1, sizeof *member);
    member->name = name;
    vec_push_in(tree->arena, &tree->members, member);
    return member;
}

static struct member *cohort_named(struct tree *tree, const char *name)
{
    if (!map_get(&tree->cohorts, name))
        map_put(&tree->cohorts, name, add_member(tree, name));
    return map_get(&tree->cohorts, name);
}

/* The link that would close a cycle is left out. The cohorts' conditions tell of it. */
static void attach(struct tree *tree, struct member *member, const struct tpu_queue *spec)
{
    struct member *parent = spec->parent ? cohort_named(tree, spec->parent) : NULL;
    member->spec = spec;
    for (const struct member *above = parent; above; above = above->parent)
        if (above == member)
            return;
    member->parent = parent;
    if (parent)
        vec_push_in(tree->arena, &parent->children, member);
}

static struct share *share_of(struct arena *arena, struct member *member, const char *flavor)
{
    VEC_EACH(struct share, share, &member->shares)
        if (str_eq(share->flavor, flavor))
            return share;
    struct share *added = arena_copy(arena, &(struct share){.flavor = flavor}, 1, sizeof *added);
    vec_push_in(arena, &member->shares, added);
    return added;
}

static void add_up(struct arena *arena, struct member *member)
{
    const struct tpu_queue *spec = member->spec;
    bool is_queue = spec->object.kind == KIND_QUEUE;
    for (struct member *above = member; above; above = above->parent) {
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
        share_of(arena, member, usage->flavor)->borrowed = usage->borrowed;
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

static const char *note_of(struct arena *arena, const struct member *member)
{
    const struct condition *active =
        member->spec ? condition_find(member->spec->status.conditions, "Active") : NULL;
    if (!active || str_eq(active->reason, "Ready"))
        return NULL;
    const struct hold_terms *terms = &member->spec->stop_terms;
    if (str_eq(active->status, "True"))
        return arena_printf(arena, YELLOW "stops at %s%s", time_text(terms->from_ms).text,
                            hold_text(arena, terms));
    return arena_printf(arena, RED "%s%s", str_or(active->reason, ""),
                        str_eq(active->reason, "Stopped") ? hold_text(arena, terms) : "");
}

static void add_rows(struct tree *tree, const struct member *member, const char *lead, const char *below)
{
    struct arena *arena = tree->arena;
    bool is_queue = member->spec && member->spec->object.kind == KIND_QUEUE;
    bool unlimited = is_queue && member->spec->unlimited;
    for (size_t i = 0; i < MAX(member->shares.len, 1); i++) {
        const struct share *share =
            i < member->shares.len ? member->shares.at[i] : &(struct share){.flavor = DIM "-"};
        const char *name = i ? arena_printf(arena, DIM "%s%s", below, member->children.len ? "│" : "")
                             : arena_printf(arena, DIM "%s%s%s", lead, is_queue ? PLAIN : BOLD, member->name);
        GRID_ROW(&tree->grid, name, share->flavor, unlimited ? NULL : bar_of(tree->grid.page, share),
                 words_number(arena, share->used),
                 unlimited ? DIM "any" : words_number(arena, share->nominal),
                 share->borrowed ? arena_printf(arena, YELLOW "%" PRId64, share->borrowed) : NULL,
                 i ? NULL : words_number(arena, member->admitted),
                 i ? NULL : words_number(arena, member->pending), i ? NULL : note_of(arena, member));
    }
    VEC_EACH(struct member, child, &member->children) {
        bool last = child_index + 1 == member->children.len;
        add_rows(tree, child, arena_printf(arena, "%s%s ", below, last ? "└" : "├"),
                 arena_printf(arena, "%s%s ", below, last ? " " : "│"));
    }
}

static struct tree tree_of(struct arena *arena, const struct vec *cohorts, const struct vec *queues)
{
    struct tree tree = {.arena = arena};
    VEC_EACH(struct tpu_queue, cohort, cohorts)
        attach(&tree, cohort_named(&tree, cohort->object.name), cohort);
    VEC_EACH(struct tpu_queue, queue, queues)
        attach(&tree, add_member(&tree, queue->object.name), queue);
    VEC_EACH(struct member, member, &tree.members)
        if (member->spec)
            add_up(arena, member);
    map_fini(&tree.cohorts);
    return tree;
}

void quotas_draw(struct page *page, const struct vec *cohorts, const struct vec *queues)
{
    struct tree tree = tree_of(page->arena, cohorts, queues);
    tree.grid = GRID(page, "QUEUE", "FLAVOR", "?CHIPS", ">USED", ">QUOTA", "?>BORROWED", ">ADMITTED",
                     ">WAITING", "STATE");
    VEC_EACH(struct member, member, &tree.members)
        if (!member->parent)
            add_rows(&tree, member, "", "");
    grid_draw(&tree.grid, "");
}

/* What it does not use, and lets the others in its cohort borrow. */
static int64_t offered(const struct member *member, const struct share *share)
{
    int64_t chips = member->parent ? share->nominal - share->used : 0;
    for (size_t i = 0; member->spec && i < member->spec->quotas.len; i++) {
        const struct quota *quota = &member->spec->quotas.at[i];
        if (str_eq(quota->flavor, share->flavor) && quota->lending_limit != UNSET)
            chips = MIN(chips, quota->lending_limit);
    }
    return chips;
}

static void add_items(struct arena *arena, cJSON *list, const struct member *member, int64_t depth)
{
    bool is_queue = member->spec && member->spec->object.kind == KIND_QUEUE;
    cJSON *flavors = json_array();
    VEC_EACH(struct share, share, &member->shares)
        json_push(
            flavors,
            JSON_OBJECT({"flavor", data_text(arena, share->flavor)}, {"used", json_int(share->used)},
                        {"nominal", is_queue && member->spec->unlimited ? NULL : json_int(share->nominal)},
                        {"borrowed", data_number(share->borrowed)},
                        {"offered", data_number(offered(member, share))}));
    json_push(list, JSON_OBJECT({"name", data_text(arena, member->name)}, {"depth", json_int(depth)},
                                {"isQueue", json_bool(is_queue)}, {"admitted", json_int(member->admitted)},
                                {"waiting", json_int(member->pending)},
                                {"note", data_text(arena, note_of(arena, member))}, {"flavors", flavors}));
    VEC_EACH(struct member, child, &member->children)
        add_items(arena, list, child, depth + 1);
}

cJSON *quotas_to_json(struct arena *arena, const struct vec *cohorts, const struct vec *queues)
{
    struct tree tree = tree_of(arena, cohorts, queues);
    cJSON *list = json_array();
    VEC_EACH(struct member, member, &tree.members)
        if (!member->parent)
            add_items(arena, list, member, 0);
    return list;
}
