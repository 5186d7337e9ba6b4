#include "core/fleet/parts.h"

#include <inttypes.h>
#include <string.h>

#include "core/fleet/fleet.h"
#include "core/fleet/survey.h"
#include "core/keys.h"

#define ID_SUFFIX "-id"

static void relate(struct slice *a, struct slice *b)
{
    if (vec_has(&a->kin, b))
        return;
    vec_push(&a->kin, b);
    vec_push(&b->kin, a);
}

void parts_link(struct core *core, struct slice *slice)
{
    const char *slash = strchr(slice->name, '/');
    slice->whole = slice;
    vec_push(&slice->kin, slice);
    if (!slash)
        return;
    slice->whole = fleet_slice(core, say(core, "%.*s", (int)(slash - slice->name), slice->name));
    vec_push(&slice->whole->parts, slice);
    relate(slice, slice->whole);
}

void parts_unlink(struct slice *part)
{
    VEC_EACH(struct slice, kin, &part->kin)
        if (kin != part)
            vec_remove(&kin->kin, part);
    vec_remove(&part->whole->parts, part);
}

/* The shape that an id label stands for. Its topology is NULL for any other label. */
static struct shape shape_of_label(struct arena *arena, const struct shape *whole, const char *key)
{
    struct shape shape = {.generation = whole->generation, .host_chips = whole->host_chips};
    const char *prefix =
        str_starts(key, LABEL_SUBSLICE_PREFIX) ? LABEL_SUBSLICE_PREFIX : LABEL_PARTITION_PREFIX;
    size_t fixed = strlen(prefix) + strlen(ID_SUFFIX);
    if (!str_starts(key, prefix) || !str_ends(key, ID_SUFFIX) || strlen(key) <= fixed)
        return shape;
    shape.topology = shape_topology(
        arena, arena_printf(arena, "%.*s", (int)(strlen(key) - fixed), key + strlen(prefix)), &shape.chips);
    if (shape.chips >= whole->chips || shape.chips % shape.host_chips)
        shape.topology = NULL;
    return shape;
}

static void add_host(struct core *core, struct slice *whole, struct host *host)
{
    struct vec parts = {0};
    LIST_EACH(struct label, label, host->node->labels) {
        struct shape shape = shape_of_label(whole->survey.arena, &whole->survey.shape, label->key);
        if (!shape.topology || !str_or(label->value, NULL))
            continue;
        struct slice *part =
            fleet_slice(core, say(core, "%s/%s/%s", whole->name, shape.topology, label->value));
        if (vec_has(&parts, part))
            continue;
        vec_push(&part->hosts, host);
        part->survey.shape = shape;
        part->survey.part_label = label->key;
        VEC_EACH(struct slice, other, &parts)
            relate(part, other);
        keep(core, &parts, part);
    }
}

static const char *flaw_of_part(const struct slice *part)
{
    struct arena *arena = part->whole->survey.arena;
    const char *id_label = part->survey.part_label;
    int64_t hosts = shape_hosts(&part->survey.shape);
    if ((int64_t)part->hosts.len != hosts)
        return arena_printf(arena, "%s has %zu of %" PRId64 " hosts", part->name, part->hosts.len, hosts);
    const char *key =
        arena_printf(arena, "%.*s-state", (int)(strlen(id_label) - strlen(ID_SUFFIX)), id_label);
    VEC_EACH(struct host, host, &part->hosts) {
        const char *state = label_value(host->node->labels, key);
        if (state && !str_eq(state, "HEALTHY") && !str_eq(state, "DEGRADED"))
            return arena_printf(arena, "%s is labelled %s=%s", host->node->object.name, key, state);
    }
    return NULL;
}

/* It borrows from its whole's survey, which is never renewed without it. */
static void survey_part(struct core *core, struct slice *part)
{
    if (!part->hosts.len) {
        survey_slice(core, part);
        return;
    }
    struct survey survey = part->whole->survey;
    survey.arena = NULL;
    survey.occupants = (struct vec){0};
    survey.shape = part->survey.shape;
    survey.part_label = part->survey.part_label;
    survey.flaw = survey.flaw ? survey.flaw : flaw_of_part(part);
    survey_fini(&part->survey);
    part->survey = survey;
    part->marked_as = part->lacks = 0;
}

void parts_survey(struct core *core, struct slice *whole)
{
    VEC_EACH(struct slice, part, &whole->parts) {
        part->hosts.len = part->kin.len = 0;
        vec_push(&part->kin, part);
        vec_push(&part->kin, whole);
    }
    for (size_t i = 0; core->divides_slices && whole->survey.shape.topology && i < whole->hosts.len; i++)
        add_host(core, whole, whole->hosts.at[i]);
    VEC_EACH(struct slice, part, &whole->parts)
        survey_part(core, part);
}

struct job *parts_holder(const struct slice *slice, const struct job *except)
{
    VEC_EACH(struct slice, kin, &slice->kin)
        if (kin->holder && kin->holder != except)
            return kin->holder;
    return NULL;
}

struct job *parts_leaver(const struct slice *slice, const struct job *except)
{
    VEC_EACH(struct slice, kin, &slice->kin)
        if (kin->leaver && kin->leaver != except)
            return kin->leaver;
    return NULL;
}

const struct slice *parts_claiming(const struct slice *whole, const char *host_name)
{
    VEC_EACH(struct slice, part, &whole->parts)
        for (size_t i = 0; (part->holder || part->leaver) && i < part->hosts.len; i++)
            if (str_eq(((const struct host *)part->hosts.at[i])->node->object.name, host_name))
                return part;
    return NULL;
}

const char *parts_explain_absence(struct core *core, const struct shape *shape)
{
    MAP_EACH(struct slice, slice, &core->slices) {
        const struct shape *larger = &slice->survey.shape;
        if (slice_is_part(slice) || !str_eq(larger->generation, shape->generation) ||
            larger->chips <= shape->chips)
            continue;
        const char *prefix =
            str_starts(shape->generation, "tpu7") ? LABEL_PARTITION_PREFIX : LABEL_SUBSLICE_PREFIX;
        return say(core,
                   "a sub-slice of %s (%s) cannot be taken, because its hosts lack the label %s%s" ID_SUFFIX
                   " that says which are adjacent",
                   slice->name, larger->topology, prefix, shape->topology);
    }
    return NULL;
}
