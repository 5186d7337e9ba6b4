/* The event loop of a test, with a clock that moves only when the test says so. The client, libev and
 * libcurl all read that clock, so tests use the real timeouts, wait for none, and do not mind a busy machine.
 */
#pragma once

#include <ev.h>
#include <stdint.h>

/* Gives each test a mock_home, and the default loop. */
void mock_loop_set_up(void);
void mock_loop_tear_down(void);

/* Runs the loop until nothing more happens at the present time. */
void mock_settle(void);

/* Lets time pass in steps of MOCK_STEP_MS, and settles after each. */
enum { MOCK_STEP_MS = 50 };
void mock_advance(int64_t duration_ms);

/* Lets time pass at once, as if the loop were held up. Check cannot report a test of over 35 minutes. */
void mock_jump(int64_t duration_ms);

/* Runs the loop until the condition holds; the test's own timeout is the limit. Time stands still. */
#define MOCK_WAIT(condition)                                                                                 \
    while (mock_settle(), !(condition))                                                                      \
    mock_yield()
void mock_yield(void);

/* The same while time passes, for at most ten minutes of it. */
#define MOCK_ADVANCE_UNTIL(condition)                                                                        \
    for (int64_t waited_ms = 0; mock_settle(), !(condition); waited_ms += MOCK_STEP_MS)                      \
    mock_step(waited_ms, #condition)
void mock_step(int64_t waited_ms, const char *condition);

/* A socket on a free port of 127.0.0.1, or on `*port` if that is not 0. It does not listen yet. */
int mock_bind(int *port);
