/* The writes that create a job's JobSet, or try whether the server would. */
#pragma once

#include "core/workload/job.h"

/* `type` is WRITE_CREATE_JOBSET or WRITE_DRY_RUN; a gang takes only the launch from it. A job without an open
 * attempt gets its next one. */
struct write launch_write(struct fleet *fleet, const struct job *job, enum write_type type, enum kind kind,
                          const struct companion *sample);

/* The next attempt as it would run on new slices of that flavor. */
const struct launch *launch_in_flavor(struct step *step, const struct job *job,
                                      const struct tpu_flavor *flavor);
