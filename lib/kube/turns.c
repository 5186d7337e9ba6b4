#include "kube/turns.h"

#include <time.h>

#include "util/mem.h"

static double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void before_poll(struct ev_loop *loop)
{
    struct kube_turns *turns = ev_userdata(loop);
    double seconds = monotonic_seconds() - turns->began;
    turns->longest_seconds = MAX(turns->longest_seconds, seconds);
}

static void after_poll(struct ev_loop *loop)
{
    ((struct kube_turns *)ev_userdata(loop))->began = monotonic_seconds();
}

void kube_turns_start(struct ev_loop *loop, struct kube_turns *turns)
{
    *turns = (struct kube_turns){.began = monotonic_seconds()};
    ev_set_userdata(loop, turns);
    ev_set_loop_release_cb(loop, before_poll, after_poll);
}

void kube_turns_stop(struct ev_loop *loop)
{
    ev_set_loop_release_cb(loop, NULL, NULL);
    ev_set_userdata(loop, NULL);
}
