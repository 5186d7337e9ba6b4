#pragma once

#include "cluster/store.h"

enum level { LEVEL_OK, LEVEL_SKIPPED, LEVEL_WARNING, LEVEL_PROBLEM, LEVEL_COUNT };

struct finding {
    enum level level;
    const char *topic, *message;
    const char *remedy; /* for a warning or a problem */
};

struct examination {
    struct cli *cli;
    struct store *store;
    struct vec findings;
};

void finding_add(struct examination *exam, enum level level, const char *topic, const char *message,
                 const char *remedy);

/* Whether the discovery document of an API lists that resource. */
bool discovery_lists(const cJSON *discovery, const char *resource);

void check_jobset(struct examination *exam);

/* Returns whether the cluster answers and has our resources, without which nothing else can be checked. */
bool check_installation(struct examination *exam);

/* Nodes, slices, queues and jobs. */
void check_fleet(struct examination *exam);

/* Adds nothing unless some of these TpuSlices are cubes. */
void check_cubes(struct examination *exam, const struct vec *slices);

/* Adds nothing unless some namespace is managed. */
void check_workloads(struct examination *exam);
