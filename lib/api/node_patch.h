/* Our labels, taint and annotations on a node. Private to lib/api. */
#pragma once

#include "core/types/objects.h"
#include "util/json.h"

/* The values of ANNOTATION_SCALE_DOWN_OWNER. */
extern const char *const guard_names[GUARD_THEIRS + 1];

/* The merge patch that gives `node` exactly these of our labels. It is safe only under the node's version. */
cJSON *node_patch(const struct node *node, const struct managed_labels *managed) NEVER_NULL;
