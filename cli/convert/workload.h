/* JobSets and Jobs as TpuSliceJobs. Private to cli/convert. */
#pragma once

#include "core/types/objects.h"
#include "core/types/shape.h"
#include "source.h"

/* As in the schema of TpuSliceJob. */
enum { LONGEST_GROUP_NAME = 30, MOST_COMPANIONS = 16 };

/* One of a JobSet's replicated jobs, or a Job. */
struct group {
    const char *name;        /* NULL for a Job */
    const char *path;        /* of `job` in the source */
    const cJSON *replicated; /* NULL for a Job */
    const cJSON *job;        /* the Job's spec */
    int64_t replicas, pods;  /* pods of one replica */
    cJSON *template;         /* the converted one, which the workload owns */
    struct template facts;   /* about that */
    bool starts_first;
};

struct workload {
    struct source *source;
    const cJSON *set; /* the JobSet's spec; NULL for a Job */
    struct vec groups;
    struct group *workers, *leader; /* the leader may be NULL */
    const struct source *queue;     /* its ClusterQueue, if that is in the input */
    struct shape shape;
    int64_t slices;
    cJSON *spec; /* the result's, which the functions below add to */
};

void convert_workload(struct source *source);
void convert_service(struct source *service);

/* Sets the group's template and facts. */
void convert_template(struct workload *workload, struct group *group);

/* Sets the shape and the number of slices. */
void convert_hardware(struct workload *workload);

void convert_failure_policies(struct workload *workload);

/* Chooses the leader, and who starts first. */
void arrange_companions(struct workload *workload);
void add_companions(struct workload *workload);

/* Sets replicatedJobName, and names whatever in the templates depends on names that change. */
void convert_host_names(struct workload *workload);

/* The name of the Service that gave a Job's or JobSet's pods their host names, or NULL. */
const char *old_subdomain(const struct source *source);
