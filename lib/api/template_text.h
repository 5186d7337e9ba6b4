/* A pod template as it is kept until it is rendered. The jobs of a sweep share all of it but a few strings.
 */
#pragma once

#include "core/types/objects.h"
#include "util/json.h"

/* Sets its text, its own strings and its likeness, which last as long as the arena. */
void template_store(struct arena *arena, const cJSON *json, struct template *template);

/* What was stored, or an empty map if that was no map. The caller deletes it. */
cJSON *template_parse(const struct template *template) NEVER_NULL;
