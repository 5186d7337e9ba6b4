/* The TpuSlices, and the status of TpuFlavors. */
#pragma once

#include "core/report/reporter.h"

/* Creates, updates or deletes the TpuSlice of a parent unit. */
void slice_status_publish(struct outbox *outbox, struct unit *unit);

/* After every unit that is due. */
void flavor_status_publish(struct reporter *reporter);
