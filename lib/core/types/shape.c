#include "core/types/shape.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/buf.h"
#include "util/str.h"

enum { USUAL_HOST_CHIPS = 4, CUBE_SIDE = 4, LONGEST_CUBED_SIDE = 256, LONGEST_SIDE = 4096 };
#define GB INT64_C(1000000000)
#define GIB (INT64_C(1) << 30)

static const char *const v3_topologies[] = {"2x2",   "4x4",   "4x8",   "8x8", "8x16",
                                            "16x16", "16x32", "32x32", NULL};
static const char *const flat_topologies[] = {"1x1", "2x2",  "2x4",   "4x4", "4x8",
                                              "8x8", "8x16", "16x16", NULL};
static const char *const small_topologies[] = {"1x1x1", "2x2x1", "2x2x2", "2x2x4", "2x4x4", NULL};

static const struct generation {
    const char *name, *label, *one_host_label;
    const char *aliases[2];
    int cores;                     /* of a chip, as sized names count them */
    const char *const *topologies; /* besides those made of 4x4x4 cubes */
    int most_cubes;
    int64_t memory_bytes; /* of a chip; 0 where Google has published none */
} generations[] = {
    {"v3", "tpu-v3-slice", "tpu-v3-device", {NULL}, 2, v3_topologies, 0, 32 * GIB},
    {"v4", "tpu-v4-podslice", NULL, {NULL}, 2, small_topologies + 1, 64, 32 * GIB},
    {"v5e", "tpu-v5-lite-podslice", NULL, {"v5litepod", "v5lite"}, 1, flat_topologies, 0, 16 * GB},
    {"v5p", "tpu-v5p-slice", NULL, {NULL}, 2, small_topologies + 1, 140, 95 * GIB},
    {"v6e", "tpu-v6e-slice", NULL, {"trillium"}, 1, flat_topologies, 0, 32 * GIB},
    {"tpu7", "tpu7", NULL, {NULL}, 2, small_topologies, 4, 0},
    {"tpu7x", "tpu7x", NULL, {"ironwood", "v7x"}, 2, small_topologies, 144, 192 * GIB},
};

static const struct generation *find_generation(const char *name)
{
    for (const struct generation *known = generations; known < generations + ARRAY_LEN(generations);
         known++) {
        const char *names[] = {known->name, known->label, known->one_host_label, known->aliases[0],
                               known->aliases[1]};
        if (*name && str_index(name, names, ARRAY_LEN(names)) >= 0)
            return known;
    }
    return NULL;
}

static char *lower_case(struct arena *arena, const char *text)
{
    char *lower = str_tidy(arena, text, 100);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->host_chips == b->host_chips && str_eq(a->topology, b->topology) &&
           str_eq(a->generation, b->generation);
}

const char *shape_generation(struct arena *arena, const char *name)
{
    char *lower = lower_case(arena, name);
    const struct generation *known = find_generation(lower);
    if (known)
        return known->name;
    lower += str_starts(lower, "tpu-") ? strlen("tpu-") : 0;
    if (str_ends(lower, "-slice") || str_ends(lower, "-podslice"))
        *strrchr(lower, '-') = '\0';
    known = find_generation(lower);
    return known ? known->name : lower;
}

const char *shape_label(const struct shape *shape)
{
    const struct generation *known = find_generation(shape->generation);
    if (!known)
        return NULL;
    return known->one_host_label && shape_hosts(shape) == 1 ? known->one_host_label : known->label;
}

/* Returns the number of sides, or 0. */
static int read_sides(const char *text, int64_t sides[3])
{
    for (int count = 0; text && count < 3 && isdigit((unsigned char)*text); text++) {
        char *end;
        sides[count] = strtol(text, &end, 10);
        if (sides[count] < 1 || sides[count] > LONGEST_SIDE)
            return 0;
        count++;
        if (!*end)
            return count > 1 ? count : 0;
        if (tolower((unsigned char)*end) != 'x')
            return 0;
        text = end;
    }
    return 0;
}

const char *shape_topology(struct arena *arena, const char *text, int64_t *chips)
{
    int64_t sides[3] = {1, 1, 1};
    int count = read_sides(text, sides);
    *chips = count ? sides[0] * sides[1] * sides[2] : 0;
    if (count == 3)
        return arena_printf(arena, "%" PRId64 "x%" PRId64 "x%" PRId64, sides[0], sides[1], sides[2]);
    return count ? arena_printf(arena, "%" PRId64 "x%" PRId64, sides[0], sides[1]) : NULL;
}

struct shape shape_of_host(struct arena *arena, const char *accelerator, const char *topology,
                           int64_t stated_chips, int64_t chip_capacity)
{
    struct shape shape = {.generation = shape_generation(arena, accelerator)};
    shape.topology = shape_topology(arena, topology, &shape.chips);
    shape.host_chips = MIN(shape.chips, USUAL_HOST_CHIPS);
    /* Capacity is 0 until the chips are registered, and may drop with a lost one. */
    if (stated_chips > 0 && shape.chips % stated_chips == 0)
        shape.host_chips = stated_chips;
    else if (chip_capacity > shape.host_chips && shape.chips % chip_capacity == 0)
        shape.host_chips = chip_capacity;
    if (!shape.host_chips || shape.chips % shape.host_chips)
        shape.topology = NULL;
    return shape;
}

/* XPK and MaxText give some sizes their most compact topology and the rest their longest. A sized name must
 * mean what it does there, or it would not match the pools that they create. */
static bool is_named_compact(const struct generation *known, int64_t cubes)
{
    if (str_eq(known->name, "v4"))
        return cubes == 12 || (cubes <= 32 && 32 % cubes == 0);
    return cubes <= 96 || cubes == 108 || cubes >= 140 || (cubes == 128 && str_eq(known->name, "tpu7x"));
}

/* The usual topology with that many chips, or NULL. */
static const char *topology_for(struct arena *arena, const struct generation *known, int64_t chips)
{
    int64_t listed_chips, best_sum = INT64_MAX;
    for (const char *const *listed = known->topologies; *listed; listed++)
        if (shape_topology(arena, *listed, &listed_chips) && listed_chips == chips)
            return *listed;
    const char *best = NULL;
    if (chips > known->most_cubes * CUBE_CHIPS)
        return NULL;
    for (int64_t a = CUBE_SIDE; a * a * a <= chips; a += CUBE_SIDE) {
        for (int64_t b = a; a * b * b <= chips; b += CUBE_SIDE) {
            int64_t c = chips / (a * b);
            if (a * b * c == chips && c % CUBE_SIDE == 0 && c <= LONGEST_CUBED_SIDE && a + b + c < best_sum) {
                best_sum = is_named_compact(known, chips / CUBE_CHIPS) ? a + b + c : 0;
                best = arena_printf(arena, "%" PRId64 "x%" PRId64 "x%" PRId64, a, b, c);
            }
        }
    }
    return best;
}

static const char *list_topologies(struct arena *arena, const struct generation *known)
{
    struct buf list = {0};
    for (const char *const *listed = known->topologies; *listed; listed++)
        buf_printf(&list, "%s%s", list.len ? ", " : "", *listed);
    if (known->most_cubes)
        buf_printf(&list, ", or three multiples of 4 with at most %d chips, such as 4x4x8",
                   known->most_cubes * CUBE_CHIPS);
    return buf_move_to(&list, arena);
}

/* Reads "v5p-128" or "v5p-4x4x4". Leaves `out` alone if the name is neither. */
static const char *read_sized_name(struct arena *arena, const char *accelerator, struct shape *out)
{
    char *name = lower_case(arena, accelerator), *dash = strrchr(name, '-');
    if (!dash || !isdigit((unsigned char)dash[1]))
        return NULL;
    *dash = '\0';
    const struct generation *known = find_generation(name);
    if (!known)
        return NULL;
    int64_t cores = 0;
    out->generation = known->name;
    out->topology = shape_topology(arena, dash + 1, &out->chips);
    if (!out->topology && str_to_int(dash + 1, &cores) == 0 && cores % known->cores == 0) {
        out->chips = cores / known->cores;
        out->topology = topology_for(arena, known, out->chips);
    }
    if (out->topology)
        return NULL;
    return arena_printf(
        arena, "spec.accelerator: %s-%s is no size of %s, whose names count %s; its topologies are %s", name,
        dash + 1, known->name, known->cores == 1 ? "chips" : "2 cores for each chip",
        list_topologies(arena, known));
}

const char *shape_resolve(struct arena *arena, const char *accelerator, const char *topology,
                          int64_t requested_chips, struct shape *out)
{
    *out = (struct shape){.generation = shape_generation(arena, accelerator)};
    const char *problem = read_sized_name(arena, accelerator, out);
    if (problem)
        return problem;
    struct shape sized = *out;
    if (topology) {
        out->topology = shape_topology(arena, topology, &out->chips);
        if (!out->topology)
            return arena_printf(arena, "spec.topology: \"%s\" is no topology; write one like 4x4 or 2x2x4",
                                str_tidy(arena, topology, 64));
        if (sized.chips && sized.chips != out->chips)
            return arena_printf(arena,
                                "spec.topology: %s has %" PRId64
                                " chips, but spec.accelerator %s has %" PRId64 "; use %s or leave it out",
                                out->topology, out->chips, lower_case(arena, accelerator), sized.chips,
                                sized.topology);
    }
    if (!out->topology) {
        const struct generation *known = find_generation(out->generation);
        return known ? arena_printf(arena,
                                    "spec.topology: required unless spec.accelerator has a size; %s has %s",
                                    known->name, list_topologies(arena, known))
                     : shape_check(arena, out);
    }
    out->host_chips = requested_chips ? requested_chips : MIN(out->chips, USUAL_HOST_CHIPS);
    return NULL;
}

static bool has_topology(const struct generation *known, const struct shape *shape)
{
    for (const char *const *listed = known->topologies; *listed; listed++)
        if (str_eq(*listed, shape->topology))
            return true;
    int64_t sides[3] = {0};
    if (read_sides(shape->topology, sides) != 3 || shape->chips > known->most_cubes * CUBE_CHIPS)
        return false;
    for (size_t i = 0; i < ARRAY_LEN(sides); i++)
        if (sides[i] % CUBE_SIDE || sides[i] > LONGEST_CUBED_SIDE)
            return false;
    return true;
}

int64_t shape_cubes(const struct shape *shape)
{
    int64_t sides[3] = {0};
    if (shape->chips < CUBE_CHIPS || !str_eq(shape->generation, CUBE_GENERATION) ||
        !has_topology(find_generation(CUBE_GENERATION), shape))
        return 0;
    read_sides(shape->topology, sides);
    return sides[0] <= sides[1] && sides[1] <= sides[2] ? shape->chips / CUBE_CHIPS : 0;
}

const char *shape_check(struct arena *arena, const struct shape *shape)
{
    const struct generation *known = find_generation(shape->generation);
    if (!known)
        return arena_printf(
            arena,
            "spec.accelerator: \"%s\" is not known; use v3, v4, v5e, v5p, v6e, tpu7 or tpu7x, a sized name "
            "such as v5p-128, or the label and topology of a node in this cluster",
            shape->generation);
    if (!has_topology(known, shape)) {
        const char *near = topology_for(arena, known, shape->chips);
        return arena_printf(arena, "spec.topology: %s has no %s; use %s", known->name, shape->topology,
                            near ? arena_printf(arena, "%s for %" PRId64 " chips", near, shape->chips)
                                 : list_topologies(arena, known));
    }
    int64_t usual = MIN(shape->chips, USUAL_HOST_CHIPS);
    bool may_be_one_host = str_eq(shape->topology, "2x4");
    if (shape->host_chips == usual || (may_be_one_host && shape->host_chips == shape->chips))
        return NULL;
    return arena_printf(arena,
                        "spec.template: its containers request %" PRId64
                        " google.com/tpu, but a worker takes a whole host, and a host of %s %s has %" PRId64
                        "%s; request that or leave it out",
                        shape->host_chips, known->name, shape->topology, usual,
                        may_be_one_host ? " or 8" : "");
}

static void add_shape(struct arena *arena, struct shape_family *family, const char *topology)
{
    struct shape shape = {.generation = family->name};
    shape.topology = shape_topology(arena, topology, &shape.chips);
    shape.host_chips = MIN(shape.chips, USUAL_HOST_CHIPS);
    if (shape.topology)
        *(struct shape *)LIST_GROW(arena, family->shapes) = shape;
}

bool shape_family_at(struct arena *arena, size_t index, struct shape_family *out)
{
    if (index >= ARRAY_LEN(generations))
        return false;
    const struct generation *known = &generations[index];
    *out = (struct shape_family){.name = known->name,
                                 .aliases = {known->aliases, 0},
                                 .cores = known->cores,
                                 .memory_bytes = known->memory_bytes,
                                 .has_cubes = known->most_cubes > 0};
    while (out->aliases.len < ARRAY_LEN(known->aliases) && known->aliases[out->aliases.len])
        out->aliases.len++;
    for (const char *const *listed = known->topologies; *listed; listed++)
        add_shape(arena, out, *listed);
    for (int64_t cubes = 1; cubes <= known->most_cubes; cubes++)
        add_shape(arena, out, topology_for(arena, known, cubes * CUBE_CHIPS));
    return true;
}

const char *shape_text(struct arena *arena, const struct shape *shape)
{
    return arena_printf(arena, "%s %s", shape->generation, shape->topology);
}

shape_set shape_set_of(const struct shape *shape)
{
    const char *topology = str_eq(shape->generation, CUBE_GENERATION) ? NULL : shape->topology;
    return UINT64_C(1) << str_hash(str_hash(0, shape->generation), topology) % 61;
}
