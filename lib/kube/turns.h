/* Times the turns of a loop: what it does between two polls, during which nothing else is served. */
#pragma once

#include <ev.h>

struct kube_turns {
    double began, longest_seconds;
};

/* Takes the loop's user data, until kube_turns_stop(). */
void kube_turns_start(struct ev_loop *loop, struct kube_turns *turns);
void kube_turns_stop(struct ev_loop *loop);
