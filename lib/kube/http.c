#include "kube/http.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

#include "kube/settings.h"
#include "util/str.h"
#include "util/timefmt.h"

enum {
    CONNECT_TIMEOUT_MS = 10 * SECOND_MS,
    KEEPALIVE_SECONDS = 15,
    TLS_RECORD_BYTES = 16 * 1024,
    SMALL_BUFFER_BYTES = 2048,
    UNACKNOWLEDGED_TIMEOUT_MS = 45 * SECOND_MS,
    MAX_RETRY_AFTER_SECONDS = 300,
    MAX_MESSAGE_BYTES = 4096,
    MAX_FOREIGN_TEXT_BYTES = 256,
};

static int tune_socket(void *user, curl_socket_t fd, curlsocktype purpose)
{
    (void)user, (void)purpose;
    unsigned timeout_ms = UNACKNOWLEDGED_TIMEOUT_MS;
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout_ms, sizeof timeout_ms);
    return CURL_SOCKOPT_OK;
}

static void set_connection(CURL *easy, const struct kube_config *config)
{
    /* libcurl cannot ping HTTP/2 here, and keeps a dead connection after a stream on it has timed out. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)TLS_RECORD_BYTES);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, tune_socket);
    curl_easy_setopt(easy, CURLOPT_PROXY, config->route.proxy);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, config->disable_compression ? NULL : "gzip");
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* or cancelling would wait for a name look-up */
#endif
}

/* libcurl compares blobs by content before it reuses a connection, so a rotation takes effect at once. */
static void set_pem(CURL *easy, CURLoption option, char *pem)
{
    if (pem)
        curl_easy_setopt(easy, option, &((struct curl_blob){pem, strlen(pem), CURL_BLOB_COPY}));
}

/* Most connections are idle, and each would keep two buffers of the size of a TLS record. */
static CURLcode release_idle_buffers(CURL *easy, void *context, void *user)
{
    (void)easy, (void)user;
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return CURLE_OK;
}

static void set_tls(CURL *easy, const struct kube_config *config)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, release_idle_buffers);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, config->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, config->insecure ? 0L : 2L);
    if (config->credential.authority || config->insecure) { /* or the system's roots would count too */
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    set_pem(easy, CURLOPT_CAINFO_BLOB, config->credential.authority);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, config->credential.certificate);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, config->credential.key);
}

static void add_header(struct kube_transfer *transfer, const char *name, const char *value)
{
    if (!value)
        return;
    struct buf line = {0};
    buf_printf(&line, "%s: %s", name, value);
    transfer->headers = must(curl_slist_append(transfer->headers, line.data));
    buf_fini(&line);
}

void kube_http_prepare(struct kube_transfer *transfer, const struct kube_config *config,
                       const char *user_agent, const struct kube_request *request)
{
    CURL *easy = transfer->easy = must(curl_easy_init());
    set_connection(easy, config);
    set_tls(easy, config);
    if (request->body || request->shares_connection) /* there are many of them, and each brings little */
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)SMALL_BUFFER_BYTES);
    if (request->shares_connection) {
        curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2TLS);
        curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L);
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, NULL);
    }

    char *url = xasprintf("%s%s%s", config->route.base_url, *request->path == '/' ? "" : "/", request->path);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L); /* an object named ".." must not name its parent */
    if (config->route.connect_to) {
        transfer->connect_to = must(curl_slist_append(NULL, config->route.connect_to));
        curl_easy_setopt(easy, CURLOPT_CONNECT_TO, transfer->connect_to);
    }

    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, str_or(request->method, "GET"));
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
        add_header(transfer, "Content-Type", str_or(request->content_type, "application/json"));
        add_header(transfer, "Expect", ""); /* saves a round trip on large bodies */
    }
    add_header(transfer, "Host", config->route.host_header);
    add_header(transfer, "User-Agent", user_agent);
    add_header(transfer, "Accept", str_or(request->accept, "application/json"));
    add_header(transfer, "Authorization", config->credential.authorization);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
}

static int64_t pause_ms(double seconds)
{
    return seconds > 0 ? (int64_t)MIN(seconds, MAX_RETRY_AFTER_SECONDS) * SECOND_MS : 0;
}

struct kube_response kube_http_failure(struct arena *arena, int code, const cJSON *status)
{
    const char *message = str_tidy(arena, json_text_at(status, "message"), MAX_MESSAGE_BYTES);
    return (struct kube_response){
        .code = code,
        .maybe_applied = code >= 500,
        .reason = str_or(json_text_at(status, "reason"), ""),
        .message = *message ? message : arena_printf(arena, "HTTP %d", code),
        .retry_after_ms = pause_ms(cJSON_GetNumberValue(json_at(status, "details.retryAfterSeconds"))),
        .body = status,
    };
}

struct kube_response kube_http_response(struct arena *arena, const struct kube_transfer *transfer,
                                        const cJSON *body)
{
    struct kube_response response = {.code = transfer->code, .reason = "", .message = "", .body = body};
    if (transfer->error) {
        const char *message = str_tidy(arena, transfer->error, MAX_MESSAGE_BYTES);
        return (struct kube_response){.maybe_applied = transfer->sends > 0, .reason = "", .message = message};
    }
    if (kube_succeeded(&response))
        return response;

    response = kube_http_failure(arena, transfer->code, body);
    if (transfer->sends > 1)
        response.maybe_applied = true;
    const char *text = str_tidy(arena, buf_text(&transfer->body), MAX_FOREIGN_TEXT_BYTES);
    if (*text && !json_text_at(body, "message"))
        response.message = arena_printf(arena, "HTTP %d: %s", transfer->code, text);

    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
    response.retry_after_ms = MAX(response.retry_after_ms, pause_ms((double)seconds));
    return response;
}
