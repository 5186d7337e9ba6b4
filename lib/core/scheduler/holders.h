/* Completes the sets of jobs that are between two attempts, and have kept their quota and some of their
 * slices. */
#pragma once

#include "core/scheduler/grant.h"

/* What it holds, and every vacancy beside it. */
struct plan holders_plan_in_place(struct scheduler *scheduler, const struct job *job);

void holders_serve(struct pass *pass, struct job *job);
