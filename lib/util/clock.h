#pragma once

#include <stdint.h>

/* Unix time in milliseconds that never jumps: the wall clock at the first call, advanced by the monotonic
 * one. It serves for both deadlines and time stamps. */
int64_t clock_now_ms(void);
