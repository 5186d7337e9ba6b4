/* Kinds that kubectl would refuse, and that must not pass for someone else's. */
#pragma once

#include "util/mem.h"

/* What is wrong with that kind, or NULL. `version` may be NULL. */
const char *misspelt_kind(struct arena *arena, const char *version, const char *kind);
