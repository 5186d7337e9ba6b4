/* What the decoders never read, and so need not be parsed. */
#pragma once

#include "core/types/objects.h"
#include "util/json_cut.h"

const struct json_cut *api_unread(enum kind kind) NEVER_NULL;

/* More of it, for an object whose text shows that it is no source. */
const struct json_cut *api_unread_in(enum kind kind, const char *text, size_t length) NEVER_NULL;

/* A glance at the text of a pod that is not an outline. False only if api_decode() would make nothing of it.
 */
bool api_pod_may_matter(const char *text, size_t length);
