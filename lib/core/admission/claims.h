/* Derives who has which slices and quota from the jobs' records. Nothing is ever counted up. */
#pragma once

#include "core/model.h"

/* Starts from nothing each time, and so also drops tentative charges. */
void claims_bind(struct core *core);
