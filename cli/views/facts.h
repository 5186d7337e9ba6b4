#pragma once

#include "cli.h"
#include "core/types/objects.h"

/* What there is to know of a job, as lines with a heading each: its shape, queue, progress and cost. */
label_list facts_of(struct cli *cli, const struct tpu_job *job, int64_t now_ms);
