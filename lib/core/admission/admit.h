/* The admission pass: gives out slices and quota, in order, until nothing more can be given. */
#pragma once

#include "core/model.h"

/* Returns whether it has touched the books. They then have tentative charges, so claims_bind() must follow.
 */
bool admit_pass(struct core *core);
