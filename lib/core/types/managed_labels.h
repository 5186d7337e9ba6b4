/* Which of a node's labels, annotations and taints are ours to change. */
#pragma once

#include "core/types/objects.h"

/* Whether the node's state label was set by someone else, and so must be left alone. */
bool node_state_is_foreign(const struct node *node);

/* Whether JobSet's pin label and taint on this node, if any, are ours to change. */
bool node_pin_is_ours(const struct node *node);

/* `wanted`, but with whatever others have set on the node left as it is. */
struct managed_labels managed_labels_for(struct managed_labels wanted, const struct node *node);

/* What the node would carry once all that is ours had been taken off. */
struct managed_labels managed_labels_without_ours(const struct node *node);

bool node_carries(const struct node *node, const struct managed_labels *wanted);
