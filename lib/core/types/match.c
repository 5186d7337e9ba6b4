#include "core/types/match.h"

#include "core/types/keys.h"
#include "util/str.h"

const char *label_value(label_list labels, const char *key)
{
    LIST_EACH(struct label, label, labels)
        if (str_eq(label->key, key))
            return label->value;
    return NULL;
}

const char *node_label(const struct node *node, const char *key)
{
    return str_eq(key, LABEL_HOSTNAME) ? node->hostname : label_value(node->labels, key);
}

bool node_has_labels(const struct node *node, label_list wanted)
{
    LIST_EACH(struct label, label, wanted) {
        const char *value = node_label(node, label->key);
        if (!value || !str_eq(value, label->value))
            return false;
    }
    return true;
}

bool requirement_holds(const struct requirement *requirement, const char *value)
{
    text_list values = requirement->values;
    int64_t have, bound;
    switch (requirement->op) {
    case OP_IN:
    case OP_NOT_IN:
        return (value && str_index(value, values.at, values.len) >= 0) == (requirement->op == OP_IN);
    case OP_EXISTS:
    case OP_DOES_NOT_EXIST:
        return (value != NULL) == (requirement->op == OP_EXISTS);
    default:
        if (values.len != 1 || str_to_int(value, &have) < 0 || str_to_int(values.at[0], &bound) < 0)
            return false;
        return requirement->op == OP_GT ? have > bound : have < bound;
    }
}

bool requirements_hold(requirement_list requirements, label_list labels)
{
    LIST_EACH(struct requirement, requirement, requirements)
        if (!requirement_holds(requirement, label_value(labels, requirement->key)))
            return false;
    return true;
}

bool node_is_selected(const struct node *node, requirement_list selector)
{
    LIST_EACH(struct requirement, requirement, selector)
        if (!requirement_holds(requirement, node_label(node, requirement->key)))
            return false;
    return true;
}

bool taint_is_health(const struct taint *taint)
{
    static const char *const keys[] = {TAINT_TERMINATION, TAINT_MAINTENANCE, TAINT_SCALE_DOWN};
    return str_starts(taint->key, TAINT_CONDITION_PREFIX) ||
           str_index(taint->key, keys, ARRAY_LEN(keys)) >= 0;
}

const char *const *capacity_taints(enum capacity capacity)
{
    static const char *const keys[CAPACITY_COUNT][4] = {
        [CAPACITY_STANDARD] = {RESOURCE_TPU},
        [CAPACITY_SPOT] = {RESOURCE_TPU, LABEL_SPOT, LABEL_PREEMPTIBLE},
        [CAPACITY_FLEX] = {RESOURCE_TPU, LABEL_FLEX, LABEL_QUEUED},
    };
    return keys[capacity];
}

static bool tolerated(toleration_list tolerations, const struct taint *taint)
{
    LIST_EACH(struct toleration, toleration, tolerations) {
        bool key_matches = !str_or(toleration->key, NULL) || str_eq(toleration->key, taint->key);
        bool effect_matches = toleration->effect == EFFECT_ANY || toleration->effect == taint->effect;
        if (key_matches && effect_matches &&
            (toleration->any_value || str_eq(toleration->value, taint->value)))
            return true;
    }
    return false;
}

const char *candidate_compute_class(const struct candidate_pod *candidate)
{
    const char *class =
        candidate->flavor ? label_value(candidate->flavor->node_labels, LABEL_COMPUTE_CLASS) : NULL;
    class = class ? class : label_value(candidate->template->node_selector, LABEL_COMPUTE_CLASS);
    LIST_EACH(struct node_term, term, candidate->template->node_terms)
        LIST_EACH(struct requirement, wanted, term->labels)
            if (!class && str_eq(wanted->key, LABEL_COMPUTE_CLASS) && wanted->op == OP_IN &&
                wanted->values.len == 1)
                class = wanted->values.at[0];
    return class;
}

bool node_uses_dra(const struct node *node)
{
    return !node->chip_capacity && str_eq(label_value(node->labels, LABEL_DRA), "true");
}

bool candidate_tolerates(const struct candidate_pod *candidate, const struct taint *taint)
{
    if (taint->effect == EFFECT_PREFER_NO_SCHEDULE)
        return true;
    for (const char *const *key = capacity_taints(candidate->capacity); *key; key++)
        if (taint->effect == EFFECT_NO_SCHEDULE && str_eq(*key, taint->key))
            return true;
    if (taint->effect == EFFECT_NO_SCHEDULE && str_eq(taint->key, LABEL_COMPUTE_CLASS) && taint->value &&
        str_eq(taint->value, candidate_compute_class(candidate)))
        return true;
    return tolerated(candidate->template->tolerations, taint) ||
           (candidate->flavor && tolerated(candidate->flavor->tolerations, taint));
}

static const char *value_on(const struct candidate_pod *candidate, const struct node *node, const char *key)
{
    return node->is_in_cube && str_eq(key, LABEL_TOPOLOGY) ? candidate->topology : node_label(node, key);
}

static bool term_holds(const struct candidate_pod *candidate, const struct node_term *term,
                       const struct node *node)
{
    LIST_EACH(struct requirement, field, term->fields)
        if (!requirement_holds(field, node->object.name))
            return false;
    LIST_EACH(struct requirement, label, term->labels)
        if (!requirement_holds(label, value_on(candidate, node, label->key)))
            return false;
    return term->labels.len || term->fields.len; /* an empty term selects nothing */
}

struct mismatch candidate_mismatch(const struct candidate_pod *candidate, const struct node *node)
{
    const struct template *template = candidate->template;
    LIST_EACH(struct label, wanted, template->node_selector) {
        const char *value = value_on(candidate, node, wanted->key);
        if (!value || !str_eq(value, wanted->value))
            return (struct mismatch){.what = "does not match the template's nodeSelector ",
                                     .detail = wanted->key,
                                     .value = wanted->value};
    }

    bool selected = !template->node_terms.len;
    LIST_EACH(struct node_term, term, template->node_terms)
        selected = selected || term_holds(candidate, term, node);
    if (!selected)
        return (struct mismatch){.what = "does not match the template's required node affinity",
                                 .detail = ""};

    if (node_uses_dra(node))
        return (struct mismatch){.what = USES_DRA, .detail = ""};
    LIST_EACH(struct taint, taint, node->taints) {
        if (taint_is_health(taint) || candidate_tolerates(candidate, taint))
            continue;
        if (str_eq(taint->key, LABEL_COMPUTE_CLASS))
            return (struct mismatch){.what = "is only for templates whose nodeSelector has ",
                                     .detail = taint->key,
                                     .value = taint->value};
        return (struct mismatch){.what = "has the untolerated taint ", .detail = taint->key};
    }
    if (template->cpu_milli > node->cpu_milli)
        return (struct mismatch){
            .what = "has too little ", .detail = "cpu", .has = node->cpu_milli, .wants = template->cpu_milli};
    if (template->memory_milli > node->memory_milli)
        return (struct mismatch){.what = "has too little ",
                                 .detail = "memory",
                                 .has = node->memory_milli,
                                 .wants = template->memory_milli};
    return (struct mismatch){0};
}

bool label_is_generated(const char *key)
{
    static const char *const keys[] = {"controller-uid", "controller-revision-hash", "job-name",
                                       LABEL_TEMPLATE_HASH};
    if (str_eq(key, LABEL_SWEEP) || str_eq(key, "app.kubernetes.io/name"))
        return false;
    return str_index(key, keys, ARRAY_LEN(keys)) >= 0 || str_starts(key, OUR_PREFIX) ||
           str_starts(key, "ray.io/") || str_contains(key, "kubernetes.io/") || str_contains(key, "k8s.io/");
}
