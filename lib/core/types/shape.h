/* The arithmetic of TPU generations and topologies. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/list.h"
#include "util/mem.h"

/* GKE forms slices of this generation on demand, from node pools of this shape. */
#define CUBE_GENERATION "tpu7x"
#define CUBE_TOPOLOGY "4x4x4"
enum { CUBE_CHIPS = 64 };

struct shape {
    const char *generation; /* "v5e" */
    const char *topology;   /* "4x4"; NULL if it could not be read */
    int64_t chips, host_chips;
};

static inline int64_t shape_hosts(const struct shape *shape)
{
    return shape->host_chips ? shape->chips / shape->host_chips : 0;
}

bool shape_equal(const struct shape *a, const struct shape *b);

/* How many whole cubes GKE joins for that shape; 0 if it cannot be made of any. */
int64_t shape_cubes(const struct shape *shape);

/* "v5e 4x4" */
const char *shape_text(struct arena *arena, const struct shape *shape);

/* The generation for a name, a code name or GKE's label value, in any case. One that is not known keeps
 * its name, less GKE's usual prefix and suffixes. */
const char *shape_generation(struct arena *arena, const char *name);

/* GKE's accelerator label, or NULL for a generation that is not known. */
const char *shape_label(const struct shape *shape);

/* "4X4" as "4x4" with its number of chips, or NULL if it is no topology. */
const char *shape_topology(struct arena *arena, const char *text, int64_t *chips);

/* The shape that a node shows. `stated_chips` is its chip count label, and either count may be 0. */
struct shape shape_of_host(struct arena *arena, const char *accelerator, const char *topology,
                           int64_t stated_chips, int64_t chip_capacity);

/* Reads a job's fields, where `requested_chips` may be 0. Returns NULL, or what is wrong with them. */
const char *shape_resolve(struct arena *arena, const char *accelerator, const char *topology,
                          int64_t requested_chips, struct shape *out);

/* NULL if Google is known to offer this shape, else what would be right. */
const char *shape_check(struct arena *arena, const struct shape *shape);

/* A generation that is known, for listing. */
struct shape_family {
    const char *name;
    text_list aliases;
    int64_t cores;                /* of a chip, as sized names count them */
    int64_t memory_bytes;         /* of a chip, or 0 if it is not known */
    bool has_cubes;               /* any three multiples of 4 are a topology, up to the largest size */
    LIST_OF(struct shape) shapes; /* the most compact of each size, smallest first */
};

/* The oldest generation is at index 0. False past the newest. */
bool shape_family_at(struct arena *arena, size_t index, struct shape_family *out);

/* A set of shapes, with one bit for each. Two shapes may share a bit, so a set may hold more than it was
 * given. All that can be made of cubes do. */
typedef uint64_t shape_set;
#define ALL_SHAPES UINT64_MAX
shape_set shape_set_of(const struct shape *shape);
