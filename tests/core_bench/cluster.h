/* The benchmark's fleet, queues and jobs, which docs/performance.md describes. */
#pragma once

#include "../sim/model/random.h"
#include "harness.h"

enum class { CLASS_LOW, CLASS_NORMAL, CLASS_HIGH };

struct cluster {
    struct harness harness;
    struct random random;
    int64_t hosts, waiting_jobs, queues, submitted;
    bool one_tree;
    label_list other_labels; /* that every node has */
};

/* Nodes that are labelled already, namespaces, priority classes, cohorts, and queues that may not borrow yet.
 */
void cluster_build(struct cluster *cluster);
void cluster_allow_borrowing(struct cluster *cluster);
void cluster_add_host(struct cluster *cluster, const char *name, label_list own, bool is_in_cube);

/* A job that has waited that long, with its dry runs behind it if it has waited at all. Returns its key. */
const char *cluster_submit(struct cluster *cluster, enum class class, int64_t waited_ms);

/* Any job that runs. */
const struct tpu_job *cluster_running_job(struct cluster *cluster) NEVER_NULL;
int64_t cluster_hosts_of(const struct tpu_job *job);
