/* Names that Slicegate makes up. Running jobs depend on them, so they must never change. */
#pragma once

#include "core/types/objects.h"

/* The job's own name if every name that JobSet derives from it fits, else a shortened one with a hash. */
const char *names_jobset(struct arena *arena, const struct tpu_job *job, int64_t hosts);

/* The name of the Job for one slice. */
const char *names_batch_job(struct arena *arena, const struct tpu_job *job, const char *jobset,
                            int64_t index);

const char *names_companion_job(struct arena *arena, const struct companion *companion, const char *jobset);

/* Whether it could be the name of that job's JobSet, whatever its spec; of a Job of that JobSet; of a pod. */
bool names_is_jobset_of(const struct object *job, const char *name);
bool names_is_batch_job_of(const char *jobset, const char *name);
bool names_is_pod_of(const char *jobset, const char *name);

/* The ProvisioningRequest for one slice, which also starts the names of its placeholders. */
const char *names_request(struct arena *arena, const struct object *job, int64_t serial, int64_t index);

/* The label that pins that Job to its hosts, or NULL if the labels of this JobSet would be too long. */
const char *names_pin(struct arena *arena, const struct tpu_job *job, const char *jobset, int64_t index);

/* The claim label, "<namespace>_<job>_<hash of the UID>_<attempt>", and all of it but the attempt. */
const char *names_claim(struct arena *arena, const struct object *job, int64_t attempt);
const char *names_claim_prefix(struct arena *arena, const struct object *job);

/* The TpuSliceJob of a user's object of that kind. */
const char *names_gang(struct arena *arena, enum kind kind, const char *name);

/* `name` if an object may be called that, else something like it with a hash. */
const char *names_object(struct arena *arena, const char *name);

/* It follows from the spec alone, so one name never stands for other partitions and a creation can be
 * repeated. */
const char *names_gke_slice(struct arena *arena, const char *topology, text_list partitions);
