#include "util/clock.h"

#include <time.h>

static int64_t read_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_now_ms(void)
{
    /* CLOCK_BOOTTIME counts a suspended machine's sleep, during which a Lease runs out. */
    static int64_t boot_ms;
    if (!boot_ms)
        boot_ms = read_ms(CLOCK_REALTIME) - read_ms(CLOCK_BOOTTIME);
    return boot_ms + read_ms(CLOCK_BOOTTIME);
}
