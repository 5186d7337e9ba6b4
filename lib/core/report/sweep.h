/* Brings what the pending jobs are told up to date, a batch at a time, so that no step has to grade them all.
 */
#pragma once

#include "core/report/reporter.h"

/* Begins a step: queues the next batch, if it is due. */
void sweep_begin(struct reporter *reporter);

/* Ends a step. */
void sweep_end(struct reporter *reporter);

/* Whether a message that was last worked out then may be renewed. If not, a later sweep will come for it. */
bool sweep_allows_message(struct reporter *reporter, int64_t explained_ms, int64_t interval_ms);

/* There is something new to tell, though nothing has been marked as changed. */
void sweep_again(struct reporter *reporter);
