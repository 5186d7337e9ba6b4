#include "mock_loop.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "mock_home.h"
#include "unit.h"
#include "util/log.h"
#include "util/timefmt.h"

enum { NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

static int64_t mock_ns; /* 0: the real clock */
static int barrier[2];
static bool loop_was_busy;

/* Takes the place of the C library's, also for shared libraries. Each reading is a nanosecond later than the
 * last, since libev fires a timer only once its time is past. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!mock_ns || (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW && clock != CLOCK_BOOTTIME))
        return (int)syscall(SYS_clock_gettime, clock, now);
    mock_ns++;
    *now = (struct timespec){mock_ns / NS_PER_SECOND, mock_ns % NS_PER_SECOND};
    return 0;
}

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
}

int mock_bind(int *port)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    struct sockaddr_in address = loopback(*port);
    socklen_t length = sizeof address;
    ck_assert_int_ge(fd, 0);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* Set only after a port is chosen, or the kernel might choose one that another test holds. */
    if (*port)
        setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, length), 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    getsockname(fd, (struct sockaddr *)&address, &length);
    *port = ntohs(address.sin_port);
    return fd;
}

static void open_barrier(void)
{
    int port = 0, own_port = 0, listener = mock_bind(&port);
    struct sockaddr_in address = loopback(port);
    barrier[0] = mock_bind(&own_port);
    ck_assert_int_eq(listen(listener, 1), 0);
    ck_assert_int_eq(connect(barrier[0], (struct sockaddr *)&address, sizeof address), 0);
    barrier[1] = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    close(listener);
}

/* A busy kernel may put off loopback packets. Once this byte is through, so are those sent before it. */
static void flush_loopback(void)
{
    char byte = 0;
    if (write(barrier[0], &byte, 1) != 1 || read(barrier[1], &byte, 1) != 1)
        ck_abort_msg("the loopback connection broke");
}

static void note_activity(struct ev_loop *loop)
{
    if (ev_pending_count(loop))
        loop_was_busy = true;
    ev_invoke_pending(loop);
}

void mock_loop_set_up(void)
{
    mock_home_set_up();
    log_set_level(LOG_ERROR);
    mock_ns = INT64_C(1000) * NS_PER_SECOND;
    open_barrier();
    ev_set_invoke_pending_cb(EV_DEFAULT, note_activity);
}

void mock_loop_tear_down(void)
{
    ck_assert_msg(!ev_run(EV_DEFAULT, EVRUN_NOWAIT), "a watcher was left running");
    ev_loop_destroy(EV_DEFAULT);
    close(barrier[0]);
    close(barrier[1]);
    mock_ns = 0;
    mock_home_tear_down();
}

void mock_settle(void)
{
    do {
        loop_was_busy = false;
        flush_loopback();
        ev_run(EV_DEFAULT, EVRUN_NOWAIT);
    } while (loop_was_busy);
}

void mock_jump(int64_t duration_ms)
{
    mock_ns += duration_ms * NS_PER_MS;
}

void mock_advance(int64_t duration_ms)
{
    mock_settle();
    for (; duration_ms > 0; duration_ms -= MOCK_STEP_MS) {
        mock_jump(MIN(duration_ms, MOCK_STEP_MS));
        mock_settle();
    }
}

void mock_yield(void)
{
    poll(NULL, 0, 1);
}

void mock_step(int64_t waited_ms, const char *condition)
{
    if (waited_ms > 10 * MINUTE_MS)
        ck_abort_msg("this never came true: %s", condition);
    mock_jump(MOCK_STEP_MS);
}
