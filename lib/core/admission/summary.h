/* The status of queues and cohorts. */
#pragma once

#include "core/model.h"

void summary_publish(struct core *core);
