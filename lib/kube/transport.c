#include "kube/transport.h"

#include <stdlib.h>
#include <sys/ioctl.h>

#include "kube/timer.h"
#include "util/str.h"
#include "util/vec.h"

enum {
    KEPT_CONNECTIONS = 32, /* with those of the watches; a burst has more only while it lasts */
    SPARE_CONNECTIONS = 4, /* since the size of a burst wavers */
    MAX_BODY_BYTES = 32U << 20U,
    MOST_READS = 32, /* of one socket in one turn, each of up to 16 KiB */
};

/* A multi handle with its connections. One that is no longer current lives as long as its transfers. */
struct kube_pool {
    struct kube_transport *transport;
    CURLM *multi;
    ev_timer timer;
    struct vec sockets; /* ev_io, owned */
    size_t transfers;
};

struct kube_transport {
    struct ev_loop *loop;
    struct kube_pool *current;
    CURLSH *tls_sessions; /* resuming one spares a new connection the certificates */
    struct vec news;      /* transfers that have something to tell their owners */
};

static void note_news(struct kube_transfer *transfer)
{
    if (!transfer->queued)
        vec_push(&transfer->pool->transport->news, transfer);
    transfer->queued = true;
}

static bool is_streaming(const struct kube_transfer *transfer)
{
    return transfer->received && transfer->code == 200;
}

/* One callback a round, since any of them may stop any transfer. */
static void tell_news(struct kube_transport *transport)
{
    for (struct kube_transfer *transfer; (transfer = vec_get(&transport->news, 0));) {
        bool has_data = is_streaming(transfer) && (transfer->body.len || !transfer->announced);
        if (!has_data || !transfer->done) {
            vec_remove(&transport->news, transfer);
            transfer->queued = false;
        }
        if (has_data) {
            struct buf data = transfer->body;
            transfer->body = (struct buf){0};
            transfer->announced = true;
            transfer->received(transfer->user, buf_text(&data), data.len);
            buf_fini(&data);
        } else if (transfer->done) {
            transfer->finished(transfer->user);
        }
    }
}

static bool has_input(curl_socket_t fd)
{
    int bytes = 0;
    return fd != CURL_SOCKET_TIMEOUT && ioctl(fd, FIONREAD, &bytes) == 0 && bytes > 0;
}

/* libcurl reads one TLS record at a time, and each would otherwise take a turn of the loop. */
static void drive(struct kube_pool *pool, curl_socket_t fd, int events)
{
    int count = 0, reads = 0;
    do
        curl_multi_socket_action(pool->multi, fd, events, &count);
    while (++reads < MOST_READS && has_input(fd));
    for (const CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        struct kube_transfer *transfer = (void *)owner;
        if (message->data.result != CURLE_OK && !transfer->error)
            transfer->error = str_or(transfer->error_text, curl_easy_strerror(message->data.result));
        transfer->done = true;
        note_news(transfer);
    }
    tell_news(pool->transport);
}

/* `to` if `flags` has `from`: for turning libev's flags into libcurl's, and back. */
static unsigned translate(int flags, unsigned from, unsigned to)
{
    return (unsigned)flags & from ? to : 0;
}

static void on_socket_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    unsigned ready =
        translate(events, EV_READ, CURL_CSELECT_IN) | translate(events, EV_WRITE, CURL_CSELECT_OUT);
    drive(watcher->data, watcher->fd, (int)ready);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static void drop_socket(struct kube_pool *pool, ev_io *watcher)
{
    ev_io_stop(pool->transport->loop, watcher);
    vec_remove(&pool->sockets, watcher);
    free(watcher);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *pool_pointer, void *assigned)
{
    (void)easy;
    struct kube_pool *pool = pool_pointer;
    if (assigned)
        drop_socket(pool, assigned);
    if (what == CURL_POLL_REMOVE)
        return 0;
    ev_io *watcher = xcalloc(1, sizeof *watcher);
    unsigned events = translate(what, CURL_POLL_IN, EV_READ) | translate(what, CURL_POLL_OUT, EV_WRITE);
    ev_io_init(watcher, on_socket_ready, fd, (int)events);
    watcher->data = pool;
    ev_io_start(pool->transport->loop, watcher);
    vec_push(&pool->sockets, watcher);
    curl_multi_assign(pool->multi, fd, watcher);
    return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *pool_pointer)
{
    (void)multi;
    struct kube_pool *pool = pool_pointer;
    if (delay_ms < 0)
        ev_timer_stop(pool->transport->loop, &pool->timer);
    else
        kube_timer_set(pool->transport->loop, &pool->timer, delay_ms);
    return 0;
}

static struct kube_pool *pool_new(struct kube_transport *transport)
{
    struct kube_pool *pool = xcalloc(1, sizeof *pool);
    pool->transport = transport;
    pool->multi = must(curl_multi_init());
    kube_timer_init(&pool->timer, on_timer, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    return pool;
}

static void pool_free(struct kube_pool *pool)
{
    curl_multi_cleanup(pool->multi);
    ev_timer_stop(pool->transport->loop, &pool->timer);
    VEC_EACH(ev_io, watcher, &pool->sockets) {
        ev_io_stop(pool->transport->loop, watcher);
        free(watcher);
    }
    vec_fini(&pool->sockets);
    free(pool);
}

struct kube_transport *kube_transport_new(struct ev_loop *loop)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        must(NULL);
    struct kube_transport *transport = xcalloc(1, sizeof *transport);
    transport->loop = loop;
    transport->tls_sessions = must(curl_share_init());
    curl_share_setopt(transport->tls_sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    return transport;
}

void kube_transport_free(struct kube_transport *transport)
{
    if (transport->current)
        pool_free(transport->current);
    curl_share_cleanup(transport->tls_sessions);
    vec_fini(&transport->news);
    free(transport);
    curl_global_cleanup();
}

static int note_send(void *user, char *remote, char *local, int remote_port, int local_port)
{
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    struct kube_transfer *transfer = user;
    transfer->sends++;
    return CURL_PREREQFUNC_OK;
}

static size_t note_header(char *line, size_t size, size_t count, void *user)
{
    struct kube_transfer *transfer = user;
    long code = 0;
    if (count && (*line == '\r' || *line == '\n')) {
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &code);
        transfer->code = (int)code;
        if (is_streaming(transfer))
            note_news(transfer);
    }
    return size * count;
}

static size_t note_body(char *bytes, size_t size, size_t count, void *user)
{
    struct kube_transfer *transfer = user;
    if (transfer->body.len + size * count > MAX_BODY_BYTES) {
        transfer->error = "the reply is larger than 32 MiB";
        return 0;
    }
    buf_add(&transfer->body, bytes, size * count);
    if (is_streaming(transfer))
        note_news(transfer);
    return size * count;
}

void kube_transfer_start(struct kube_transport *transport, struct kube_transfer *transfer)
{
    if (!transport->current)
        transport->current = pool_new(transport);
    transfer->pool = transport->current;
    transfer->pool->transfers++;
    curl_multi_setopt(transfer->pool->multi, CURLMOPT_MAXCONNECTS,
                      (long)MAX(transfer->pool->transfers + SPARE_CONNECTIONS, KEPT_CONNECTIONS));

    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_SHARE, transport->tls_sessions);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error_text);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, note_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, note_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, note_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    if (curl_multi_add_handle(transfer->pool->multi, easy) != CURLM_OK)
        must(NULL);
}

void kube_transfer_stop(struct kube_transfer *transfer)
{
    struct kube_pool *pool = transfer->pool;
    if (!pool)
        return;
    curl_multi_remove_handle(pool->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->connect_to);
    buf_fini(&transfer->body);
    vec_remove(&pool->transport->news, transfer);
    *transfer = (struct kube_transfer){0};
    if (--pool->transfers == 0 && pool != pool->transport->current)
        pool_free(pool);
}

void kube_transfer_distrust_connections(const struct kube_transfer *transfer)
{
    if (transfer->pool && transfer->pool == transfer->pool->transport->current)
        transfer->pool->transport->current = NULL;
}
