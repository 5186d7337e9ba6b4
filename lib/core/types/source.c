#include "core/types/source.h"

#include "util/str.h"

const struct role *source_role(const struct source *source, const char *name)
{
    if (source)
        LIST_EACH(struct role, role, source->roles)
            if (!role->name || str_eq(role->name, name))
                return role;
    return NULL;
}

uint64_t source_settings_digest(const struct source *source)
{
    const char *parts[] = {source->queue, source->kueue_queue, source->options, source->problem};
    uint64_t digest = 0;
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        digest = str_hash(str_hash(digest, parts[i]), "\n");
    return digest;
}
