#include "misspelt.h"

#include <strings.h>

#include "api/kinds.h"
#include "core/types/keys.h"
#include "ui/words.h"
#include "util/str.h"

const char *misspelt_kind(struct arena *arena, const char *version, const char *kind)
{
    static const char *const others[] = {"Job",
                                         "JobSet",
                                         "PriorityClass",
                                         "List",
                                         "ClusterQueue",
                                         "LocalQueue",
                                         "Cohort",
                                         "ResourceFlavor",
                                         "AdmissionCheck",
                                         "ProvisioningRequestConfig",
                                         "WorkloadPriorityClass"};
    text_list known = {0};
    for (const struct api_kind *api = api_kinds; api < api_kinds + KIND_COUNT; api++)
        if (str_eq(api->api_version, OUR_API))
            words_add(arena, &known, api->name);
    bool is_wrong = str_starts(version, OUR_PREFIX) && !str_ends(kind, "List");
    for (size_t i = 0; i < ARRAY_LEN(others) && !is_wrong; i++)
        words_add(arena, &known, others[i]);
    LIST_EACH(const char *, name, known) {
        if (str_eq(*name, kind))
            return NULL;
        is_wrong |= strcasecmp(*name, kind) == 0;
    }
    return is_wrong ? arena_printf(arena, "there is no kind %s%s", kind, words_suggest(arena, kind, known))
                    : NULL;
}
