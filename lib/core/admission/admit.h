/* The admission pass: gives out slices and quota, in order, until nothing more can be given. */
#pragma once

#include "core/model.h"

/* Leaves tentative charges in the books, so claims_bind() must follow. */
void admit_pass(struct core *core);
