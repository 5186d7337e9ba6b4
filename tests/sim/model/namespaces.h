/* The namespace controller, and the admission plugin that refuses new objects in a namespace that is going.
 */
#pragma once

#include "world.h"

bool namespace_is_open(const struct world *world, const char *name);

/* Deletes all that is in it, one kind at a time, and then the namespace. Someone creates it again later. */
void namespace_delete(struct world *world, struct stored *namespace);
