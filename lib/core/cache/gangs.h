/* How the objects of a gang lead to its job. Its source is no member, since it outlasts attempts. A Job or
 * pod gets the labels of an attempt just before it may run, and is a member from then on. */
#pragma once

#include "core/cache/cache.h"

/* The job whose source this is, or NULL. */
struct entry *gang_of_source(const struct cache *cache, const struct object *object);

/* The entry of a gang's source, or NULL. */
struct entry *gang_source(const struct cache *cache, const struct tpu_job *job);

/* The Job that controls a pod, or the JobSet that controls a Job, if the cache has it. */
struct entry *gang_controller_of(const struct cache *cache, const struct object *object);

/* Whether that is the kind of controller that it names. */
bool gang_names_controller(const struct object *object);

/* Whether its name and owner are those that the source's controller would have given it. */
bool gang_has_made(const struct workload_ref *source, const struct object *object);

/* The job whose present attempt a gated pod of a Job that is a source waits to be part of, or NULL. */
struct entry *gang_awaiting(const struct cache *cache, const struct object *source);
