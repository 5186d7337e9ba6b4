/* A readable account of a run, on standard output, while world->tracing is set. */
#pragma once

#include "request.h"

#define TRACE(world, ...) ((world)->tracing ? trace_line(world, __VA_ARGS__) : (void)0)

void trace_line(const struct world *world, const char *format, ...) PRINTF_LIKE(2, 3);
void trace_change(const struct world *world, const struct stored *stored);
void trace_fact(const struct world *world, const struct fact *fact);
void trace_write(const struct world *world, const struct request *request);
void trace_late(const struct world *world, const struct request *request);
void trace_outcome(const struct world *world, const struct request *request, enum result result);
void trace_report(const struct world *world, const struct report *report, enum report_verdict verdict,
                  bool to_standby);

const char *kind_text(enum kind kind);
