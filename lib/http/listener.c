#include "http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "util/str.h"

/* Returns the socket, or a negative errno. */
static int listen_on(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int error = errno;
    close(fd);
    return -error;
}

static const char *describe(struct arena *arena, struct listener *listener)
{
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(listener->fd, (struct sockaddr *)&bound, &length) < 0 ||
        getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        close(listener->fd);
        return "its address cannot be read";
    }
    listener->host = arena_printf(arena, strchr(host, ':') ? "[%s]" : "%s", host);
    listener->port = arena_strdup(arena, port);
    listener->any_host = str_eq(host, "::") || str_eq(host, "0.0.0.0");
    return NULL;
}

static const char *open_host(struct arena *arena, const char *host, const char *port,
                             struct listener *listener)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int error = getaddrinfo(host, port, &hints, &found);
    if (error)
        return gai_strerror(error);
    listener->fd = listen_on(found);
    freeaddrinfo(found);
    return listener->fd < 0 ? strerror(-listener->fd) : describe(arena, listener);
}

const char *listener_open(struct arena *arena, const char *address, struct listener *listener)
{
    char *host = arena_strdup(arena, address), *port = strrchr(host, ':');
    int64_t number;
    if (!port || str_to_int(port + 1, &number) < 0 || number < 0 || number > UINT16_MAX)
        return "write it as HOST:PORT or :PORT";
    *port++ = '\0';
    if (*host == '[' && str_ends(host, "]")) {
        host[strlen(host) - 1] = '\0';
        host++;
    }
    if (*host)
        return open_host(arena, host, port, listener);
    /* Both families where the machine has IPv6. */
    return open_host(arena, "::", port, listener) ? open_host(arena, "0.0.0.0", port, listener) : NULL;
}
