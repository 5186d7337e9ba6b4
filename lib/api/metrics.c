#include "api/metrics.h"

#include <inttypes.h>
#include <string.h>

#define PREFIX "slicegate_"

/* Values have no line breaks, so two characters need escaping. */
static void add_label(struct buf *page, bool first, const char *name, const char *value)
{
    buf_printf(page, "%c%s=\"", first ? '{' : ',', name);
    while (*value) {
        size_t plain = strcspn(value, "\"\\");
        buf_add(page, value, plain);
        value += plain;
        if (*value)
            buf_printf(page, "\\%c", *value++);
    }
    buf_puts(page, "\"");
}

static void add_sample(struct buf *page, const struct metric_info *info, const struct series *series)
{
    size_t count = 0;
    buf_printf(page, PREFIX "%s", info->name);
    for (; count < MOST_LABELS && info->labels[count]; count++)
        add_label(page, !count, info->labels[count], series->labels[count]);
    buf_printf(page, "%s %.15g\n", count ? "}" : "", series->sum);
}

/* No histogram has labels. */
static void add_histogram(struct buf *page, const struct metric_info *info, const struct series *series)
{
    for (size_t i = 0; i < MOST_BUCKETS && info->bounds[i] > 0; i++)
        buf_printf(page, PREFIX "%s_bucket{le=\"%g\"} %" PRIu64 "\n", info->name, info->bounds[i],
                   series->buckets[i]);
    buf_printf(page, PREFIX "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", info->name, series->count);
    buf_printf(page, PREFIX "%s_sum %.15g\n", info->name, series->sum);
    buf_printf(page, PREFIX "%s_count %" PRIu64 "\n", info->name, series->count);
}

void metrics_render(struct buf *page, const struct stats *stats)
{
    static const char *const types[] = {
        [TYPE_GAUGE] = "gauge", [TYPE_COUNTER] = "counter", [TYPE_HISTOGRAM] = "histogram"};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct metric_info *info = &metric_infos[metric];
        if (map_len(&stats->series[metric]))
            buf_printf(page, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", info->name, info->help,
                       info->name, types[info->type]);
        MAP_EACH(struct series, series, &stats->series[metric])
            (info->type == TYPE_HISTOGRAM ? add_histogram : add_sample)(page, info, series);
    }
}
