/* What a watch tells the core. */
#pragma once

#include "core/types/objects.h"

enum fact_type {
    FACT_SEEN,        /* `object` is a list item, or was added or changed */
    FACT_GONE,        /* `object` was deleted; this is its last state */
    FACT_LISTING,     /* a list of `kind` starts or starts over */
    FACT_LISTED,      /* it is complete at `version`, and what it lacked is gone */
    FACT_INTERRUPTED, /* the watch of `kind` has failed */
    FACT_RESUMED,     /* it is back, without a list */
    FACT_ABSENT,      /* the cluster does not serve this optional kind to us, until it is next listed */
};

struct fact {
    enum fact_type type;
    enum kind kind;
    struct object *object; /* the core takes it over */
    const char *version;
};
