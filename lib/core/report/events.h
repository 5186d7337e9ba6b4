/* Events and usage records. They follow from confirmed writes, so none tells of what did not happen. */
#pragma once

#include "core/report/reporter.h"

/* The job's status has replaced `old` by a write of ours. */
void events_note_change(struct reporter *reporter, struct job *changed, const struct record *old);
