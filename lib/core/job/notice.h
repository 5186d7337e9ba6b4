/* Events and usage records. They follow from confirmed writes, so none tells of what did not happen. */
#pragma once

#include "core/model.h"

/* The job's status has replaced `old` by a write of ours. */
void notice_changes(struct core *core, const struct tpu_job *job, const struct record *old);
