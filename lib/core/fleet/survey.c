#include "core/fleet/survey.h"

#include <inttypes.h>
#include <strings.h>

#include "core/keys.h"

enum { MARK_FAILURES_FOR_FLAW = 3 };

static const char *const shared_labels[] = {LABEL_ACCELERATOR, LABEL_TOPOLOGY, LABEL_CHIP_COUNT, LABEL_ZONE,
                                            LABEL_POOL};

struct shape survey_shape(struct arena *arena, const struct node *node)
{
    int64_t stated_chips = 0;
    str_to_int(label_value(node->labels, LABEL_CHIP_COUNT), &stated_chips);
    return shape_of_host(arena, label_value(node->labels, LABEL_ACCELERATOR),
                         label_value(node->labels, LABEL_TOPOLOGY), stated_chips, node->chip_capacity);
}

struct suitor survey_suitor(const struct slice *slice, const struct template *template)
{
    const struct survey *survey = &slice->survey;
    return (struct suitor){
        template, survey->capacity,
        survey->custom_flavor ? (const struct tpu_flavor *)survey->custom_flavor->entry.object : NULL};
}

bool survey_state_is_foreign(const struct node *node)
{
    return node->marks.state && str_index(node->marks.state, state_names + 1, STATE_COUNT - 1) < 0;
}

bool survey_pin_is_ours(const struct node *node)
{
    const struct marks *marks = &node->marks;
    return marks->claim || marks->guard != GUARD_NONE || !(marks->pin || marks->tainted);
}

static bool label_is(const struct node *node, const char *key, const char *value)
{
    return strcasecmp(str_or(label_value(node->labels, key), ""), value) == 0;
}

static enum capacity capacity_of(const struct node *node)
{
    if (label_is(node, LABEL_SPOT, "true") || label_is(node, LABEL_PREEMPTIBLE, "true") ||
        label_is(node, LABEL_PROVISIONING, "spot") || label_is(node, LABEL_PROVISIONING, "preemptible"))
        return CAPACITY_SPOT;
    if (label_is(node, LABEL_FLEX, "true") || label_is(node, LABEL_QUEUED, "true") ||
        label_is(node, LABEL_PROVISIONING, "flex-start"))
        return CAPACITY_FLEX;
    return CAPACITY_STANDARD;
}

static bool flavor_covers(const struct tpu_flavor *flavor, const struct slice *slice)
{
    if (flavor->object.invalid || flavor->capacity != slice->survey.capacity ||
        (flavor->generation && !str_eq(flavor->generation, slice->survey.shape.generation)))
        return false;
    VEC_EACH(struct host, host, &slice->hosts)
        if (!labels_include(host->node->labels, flavor->node_labels))
            return false;
    return true;
}

static void note_end(struct survey *survey, int64_t time_ms, const char *how)
{
    if (time_ms <= 0 || (survey->ends_ms && survey->ends_ms <= time_ms))
        return;
    survey->ends_ms = time_ms;
    survey->ends_how = how;
}

static size_t count_conditions(const struct tpu_flavor *flavor)
{
    return flavor->node_labels.len + (flavor->generation && !flavor->node_labels.len);
}

static void choose_flavor(const struct core *core, struct slice *slice)
{
    struct survey *survey = &slice->survey;
    const struct tpu_flavor *best = NULL;
    MAP_EACH(struct entry, entry, &core->tables[KIND_FLAVOR].entries) {
        const struct tpu_flavor *flavor = (const struct tpu_flavor *)entry->object;
        int order = best ? COMPARE(count_conditions(best), count_conditions(flavor)) : -1;
        if ((order < 0 || (order == 0 && str_order(flavor->object.name, best->object.name) < 0)) &&
            flavor_covers(flavor, slice))
            best = flavor;
    }
    survey->custom_flavor = best ? model_entry(core, KIND_FLAVOR, best->object.name) : NULL;
    survey->flavor = best ? arena_strdup(survey->arena, best->object.name)
                          : arena_printf(survey->arena, "%s%s", survey->shape.generation,
                                         capacity_suffixes[survey->capacity]);
    note_end(survey, best ? best->available_until_ms : 0, "reaches its flavor's availableUntil");
}

struct host_labels survey_labels(const struct node *node)
{
    struct host_labels labels = {
        .under_maintenance = label_is(node, LABEL_MAINTENANCE_ACTIVE, "ongoing") ||
                             label_is(node, LABEL_MAINTENANCE_ACTIVE, "terminating"),
        .provision_only = label_is(node, LABEL_TOPOLOGY_MODE, "PROVISION_ONLY"),
    };
    for (size_t i = 0; i < ARRAY_LEN(shared_labels); i++)
        labels.shared = str_hash(labels.shared, label_value(node->labels, shared_labels[i]));
    int64_t maintenance_s = 0;
    str_to_int(label_value(node->labels, LABEL_MAINTENANCE_TIME), &maintenance_s);
    if (maintenance_s > 0 && maintenance_s < INT32_MAX * INT64_C(100))
        labels.maintenance_ms = maintenance_s * SECOND_MS;
    return labels;
}

static struct fault fault_of(struct survey *survey, const struct host *host)
{
    const struct node *node = host->node;
    const char *name = node->object.name;
    if (host->labels.under_maintenance)
        return (struct fault){CAUSE_MAINTENANCE, name, "is under maintenance"};
    if (node->shutting_down)
        return (struct fault){CAUSE_SLICE_LOST, name, "is shutting down"};
    LIST_EACH(struct taint, taint, node->taints) {
        /* On Spot the same taint announces a preemption. */
        bool termination = str_eq(taint->key, TAINT_TERMINATION);
        bool lost =
            str_eq(taint->key, TAINT_SCALE_DOWN) || (termination && survey->capacity == CAPACITY_SPOT);
        if (lost || termination || str_eq(taint->key, TAINT_MAINTENANCE))
            return (struct fault){lost ? CAUSE_SLICE_LOST : CAUSE_MAINTENANCE, name,
                                  arena_printf(survey->arena, "has the taint %s", taint->key)};
    }
    if (node->object.deleted_ms)
        return (struct fault){CAUSE_SLICE_LOST, name, "is being deleted"};
    if (node->chips < survey->shape.host_chips && !node_uses_dra(node))
        return (struct fault){CAUSE_SLICE_LOST, name,
                              arena_printf(survey->arena, "has %" PRId64 " of %" PRId64 " chips allocatable",
                                           node->chips, survey->shape.host_chips)};
    return (struct fault){0};
}

/* What is wrong with a host that has no fault. */
static const char *flaw_of(struct survey *survey, const struct host *host, const struct host *first)
{
    const struct node *node = host->node;
    struct arena *arena = survey->arena;
    if (!node->ready)
        return "NotReady";
    if (node->cordoned)
        return "is cordoned";
    if (node->object.invalid)
        return arena_printf(arena, "cannot be read: %s", node->object.invalid);
    for (size_t i = 0; host->labels.shared != first->labels.shared && i < ARRAY_LEN(shared_labels); i++)
        if (!str_eq(label_value(node->labels, shared_labels[i]),
                    label_value(first->node->labels, shared_labels[i])))
            return arena_printf(arena, "differs from %s in the label %s", first->node->object.name,
                                shared_labels[i]);
    if (node_uses_dra(node))
        return USES_DRA;
    if (host->labels.provision_only)
        return "is in a dynamic-slicing pool (PROVISION_ONLY), whose interconnect is off until it is "
               "activated";
    LIST_EACH(struct taint, taint, node->taints)
        if (taint_is_health(taint) && taint->effect != EFFECT_PREFER_NO_SCHEDULE)
            return arena_printf(arena, "has the taint %s", taint->key);
    if (survey_state_is_foreign(node))
        return arena_printf(arena, "is labelled " LABEL_STATE "=%s", node->marks.state);
    if (!survey_pin_is_ours(node))
        return "is pinned for a JobSet that is not ours (" LABEL_PIN ")";
    if (host->entry.gate.failures >= MARK_FAILURES_FOR_FLAW && host->entry.gate.refused)
        return arena_printf(arena, "cannot be labelled: %s", str_tidy(arena, host->entry.gate.error, 200));
    return NULL;
}

static void note_silence(const struct core *core, struct survey *survey, struct host *host)
{
    const struct node *node = host->node;
    /* The node's own time stamp serves only where we did not see the change. It is rounded down. */
    if (!host->not_ready_ms)
        host->not_ready_ms = host->seen_ready || !node->ready_changed_ms
                                 ? core->now_ms
                                 : MIN(core->now_ms, node->ready_changed_ms + SECOND_MS);
    if (!survey->silent || host->not_ready_ms < survey->silent->not_ready_ms)
        survey->silent = host;
}

static void survey_host(const struct core *core, struct survey *survey, struct host *host,
                        const struct host *first)
{
    const struct node *node = host->node;
    survey->ready_hosts += node->ready;
    survey->born_ms = MAX(survey->born_ms, node->object.created_ms);
    survey->ready_ms = MAX(survey->ready_ms, MAX(node->object.created_ms, node->ready_changed_ms));
    if (!node->ready)
        note_silence(core, survey, host);

    struct fault fault = fault_of(survey, host);
    if (fault.cause && !survey->fault.cause)
        survey->fault = fault;
    const char *flaw = fault.cause ? fault.what : flaw_of(survey, host, first);
    if (flaw && !survey->flaw)
        survey->flaw = arena_printf(survey->arena, "%s %s", node->object.name, flaw);

    note_end(survey, host->labels.maintenance_ms, "has maintenance");
    note_end(survey, node->expires_ms, "expires");

    LIST_EACH(struct taint, taint, node->taints)
        survey->has_no_execute |= taint->effect == EFFECT_NO_EXECUTE;
    const char *state = node->marks.state;
    survey->labelled &= str_eq(state, state_names[STATE_FREE]) || str_eq(state, state_names[STATE_CLAIMED]);
    const struct vec *tenants = map_get(&core->tenants, node->object.name);
    for (size_t i = 0; tenants && i < tenants->len; i++)
        vec_push(&survey->occupants, tenants->at[i]);
}

static const char *flaw_of_whole(const struct slice *slice, const struct node *first)
{
    const struct survey *survey = &slice->survey;
    const char *name = first->object.name;
    int64_t hosts = shape_hosts(&survey->shape);
    if (!str_or(survey->shape.generation, NULL))
        return arena_printf(survey->arena, "%s has no value for the label " LABEL_ACCELERATOR, name);
    if (!survey->shape.topology)
        return arena_printf(survey->arena, "%s has no usable label " LABEL_TOPOLOGY " (\"%s\")", name,
                            str_or(label_value(first->labels, LABEL_TOPOLOGY), ""));
    if (!survey->pool && hosts > 1)
        return arena_printf(survey->arena, "%s has no label " LABEL_POOL, name);
    if ((int64_t)slice->hosts.len != hosts)
        return arena_printf(survey->arena, "%s has %zu of %" PRId64 " hosts", slice->name, slice->hosts.len,
                            hosts);
    return NULL;
}

void survey_slice(struct core *core, struct slice *slice)
{
    struct survey *survey = &slice->survey;
    survey_fini(survey);
    *survey = (struct survey){.arena = arena_new(), .labelled = true};
    slice->dirty = false;
    slice->marked_as = slice->lacks = 0;
    if (!slice->hosts.len) {
        survey->flaw = arena_printf(survey->arena, "%s has no hosts", slice->name);
        return;
    }

    const struct node *first = ((struct host *)slice->hosts.at[0])->node;
    survey->shape = survey_shape(survey->arena, first);
    survey->accelerator_label = label_value(first->labels, LABEL_ACCELERATOR);
    survey->pool = str_or(label_value(first->labels, LABEL_POOL), NULL);
    survey->zone = label_value(first->labels, LABEL_ZONE);
    survey->booking = str_or(label_value(first->labels, LABEL_BOOKING), NULL);
    survey->capacity = capacity_of(first);
    survey->flaw = flaw_of_whole(slice, first);
    choose_flavor(core, slice);

    uint64_t digest = 0;
    VEC_EACH(struct host, host, &slice->hosts) {
        survey_host(core, survey, host, slice->hosts.at[0]);
        digest = (digest ^ host->identity) * 0x100000001b3U;
    }
    VEC_EACH(struct worker, occupant, &survey->occupants) {
        const struct job *owner = occupant->entry.member.job;
        survey->sole_owner = !occupant_index || owner == survey->sole_owner ? owner : NULL;
    }
    survey->digest = arena_printf(survey->arena, "%016" PRIx64, digest);
}

void survey_fini(struct survey *survey)
{
    arena_free(survey->arena);
    vec_fini(&survey->occupants);
}
