/* Making the object that is printed in the place of a source. Private to cli/convert. */
#pragma once

#include "core/types/objects.h"
#include "source.h"

/* Both accept NULL and anything but a map. */
void remove_member(cJSON *map, const char *key);
void remove_if_empty(cJSON *map, const char *key);

/* Removes the labels and annotations that belong to the controllers that the object leaves. */
void strip_metadata(struct source *source, cJSON *metadata);

/* The source's own labels and annotations, under that name. The caller deletes it. */
cJSON *result_metadata(struct source *source, const char *name);

/* Sets the result to an object of Slicegate's with the source's name and metadata. Takes over `spec`. */
void become(struct source *source, enum kind kind, cJSON *spec);

/* Sets the result to the source, less what an API server wrote on it. */
void pass_through(struct source *source);
