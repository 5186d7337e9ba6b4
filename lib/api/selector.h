/* Label selectors, as kubectl's --selector takes them. */
#pragma once

#include "core/types/objects.h"

/* Returns whether the text is one. */
bool selector_parse(struct arena *arena, const char *text, requirement_list *selector);

bool label_key_is_valid(const char *key);
bool label_value_is_valid(const char *value);
