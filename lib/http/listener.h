/* The listening socket. */
#pragma once

#include <stdbool.h>

#include "util/mem.h"

struct listener {
    int fd;
    const char *host, *port; /* as bound, in numbers */
    bool any_host;
};

/* `address` is HOST:PORT, where the host may be empty or in brackets. Returns NULL, or what is wrong. */
const char *listener_open(struct arena *arena, const char *address, struct listener *listener);
