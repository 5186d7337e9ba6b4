#include "core/drivers/workload_driver.h"

const struct workload_driver *workload_driver_for(const struct tpu_job *spec)
{
    static const struct workload_driver *const of_gangs[KIND_COUNT] = {
        [KIND_JOBSET] = &gang_jobset_driver,
        [KIND_BATCH_JOB] = &gang_job_driver,
        [KIND_POD] = &gang_pod_driver,
        [KIND_LEADER_WORKER_SET] = &leader_worker_set_driver,
        [KIND_RAY_CLUSTER] = &ray_cluster_driver,
        [KIND_RAY_JOB] = &ray_job_driver};
    return spec->workload ? of_gangs[spec->workload->kind] : &jobset_driver;
}
