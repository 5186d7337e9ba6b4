/* Starts and stops workers, and tells the server of it whenever the host can reach it. */
#pragma once

#include "workload.h"

/* Its pod has changed, or its host is back. */
void kubelet_notice(struct world *world, struct worker *worker);

/* Sends SIGTERM, and SIGKILL after the grace period. */
void kubelet_stop(struct world *world, struct worker *worker, int64_t grace_ms);

/* Ends the process, if it runs. */
void kubelet_exit(struct world *world, struct worker *worker, int64_t code);

/* Ends the worker even if it never ran. */
void kubelet_kill(struct world *world, struct worker *worker);
