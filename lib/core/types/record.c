#include "core/types/record.h"

#include <string.h>

#include "util/str.h"
#include "util/timefmt.h"

int64_t record_granted(const struct record *record)
{
    int64_t count = 0;
    LIST_EACH(struct holding, holding, record->slices)
        count += (holding == record->slices.at || holding->index != holding[-1].index) &&
                 (holding->gke_slice || !holding->partition);
    return count;
}

const struct holding *record_holding(const struct record *record, const char *unit_name)
{
    LIST_EACH(struct holding, holding, record->slices)
        if (str_eq(holding->name, unit_name))
            return holding;
    return NULL;
}

bool record_asked_before(const struct record *record, int64_t born_ms)
{
    int64_t since_ms = record->provisioning.since_ms;
    return since_ms && born_ms >= whole_seconds(since_ms) - SECOND_MS;
}

bool path_is_under(const char *path, const char *dir)
{
    return dir && str_starts(path, dir) && (str_ends(dir, "/") || strchr("/", path[strlen(dir)]));
}

const char *record_resume_checkpoint(const struct tpu_job *spec, const struct record *record)
{
    const struct progress *progress = &record->progress;
    bool belongs = progress->checkpoint_attempt >= record->checkpoint_dir_from ||
                   path_is_under(progress->checkpoint, spec->checkpoint_dir);
    return belongs ? progress->checkpoint : NULL;
}

struct flavor_use record_logged_usage(const struct record *record)
{
    struct flavor_use logged = {NULL, -record->meter.unbilled_chip_ms, -record->meter.unbilled_cost_micros};
    LIST_EACH(struct flavor_use, use, record->accounting.by_flavor) {
        logged.chip_ms += use->chip_ms;
        logged.cost_micros += MAX(use->cost_micros, 0);
    }
    return logged;
}
