/* The admission pass: gives out slices and quota, in order, until nothing more can be given. */
#pragma once

#include "core/scheduler/scheduler.h"

/* Returns whether it has changed the ledger. That then has tentative charges, so claims_enter() must follow.
 */
bool admit_pass(struct scheduler *scheduler);
