/* Kueue's objects. Each convert_ function sets its source's result, or says why not. Private to cli/convert.
 */
#pragma once

#include "source.h"

/* queue.c */
void find_tpu_flavors(struct input *input);
void convert_cluster_queue(struct source *queue);
void convert_cohort(struct source *cohort);
void convert_local_queue(struct source *queue);

/* flavor.c */
bool flavor_names_tpus(const struct source *flavor);
void attach_checks(struct source *queue, const cJSON *quotas);
void convert_flavor(struct source *flavor);
void convert_check(struct source *check);
void convert_provisioning_config(struct source *config);
void note_overlapping_flavors(struct input *input);

/* priority.c */
void convert_workload_priority(struct source *class);
const char *priority_class_name(const struct source *class);
