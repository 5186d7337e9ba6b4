#include <microhttpd.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

#include "dashboard/dashboard.h"

#define COMMANDS "/api/run/"

static const char *const headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

static void respond(struct exchange *exchange, unsigned code, const char *type, struct MHD_Response *response)
{
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    for (size_t i = 0; i < ARRAY_LEN(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    server_respond(exchange, code, response);
}

/* Takes over the text. */
static void send_text(struct exchange *exchange, unsigned code, const char *type, char *text)
{
    respond(exchange, code, type,
            must(MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE)));
}

static void refuse(struct exchange *exchange, unsigned code, const char *why)
{
    send_text(exchange, code, "text/plain; charset=utf-8", xstrdup(why));
}

/* Any other name is someone else's, even if it leads here. */
static bool is_from_our_page(const struct dashboard *dashboard, const struct exchange *exchange)
{
    struct cli *cli = dashboard->cli;
    const char *host = exchange_header(exchange, "Host"), *origin = exchange_header(exchange, "Origin"),
               *port = dashboard->listener.port;
    return (str_eq(host, textf(cli, "127.0.0.1:%s", port)) ||
            str_eq(host, textf(cli, "localhost:%s", port))) &&
           (!origin || str_eq(origin, textf(cli, "http://%s", host)));
}

static bool has_token(const struct dashboard *dashboard, const struct exchange *exchange)
{
    const char *given = str_or(exchange->bearer_token, "");
    return strlen(given) == strlen(dashboard->token) &&
           CRYPTO_memcmp(given, dashboard->token, strlen(given)) == 0;
}

static void run_command(struct dashboard *dashboard, struct exchange *exchange)
{
    text_list words = command_line_for(dashboard->cli, exchange->path + strlen(COMMANDS), exchange);
    struct MHD_Response *response = words.len ? child_start(dashboard, exchange, words) : NULL;
    if (response)
        respond(exchange, MHD_HTTP_OK, "application/octet-stream", response);
    else if (words.len)
        refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
               "The command cannot be started now. Close some of the dashboard's tabs.");
    else
        refuse(exchange, MHD_HTTP_NOT_FOUND, "The dashboard runs no such command.");
}

static void route(struct dashboard *dashboard, struct exchange *exchange)
{
    bool gets = str_eq(exchange->method, "GET");
    const struct file *file = gets ? file_at(exchange->path) : NULL;
    if (!is_from_our_page(dashboard, exchange))
        refuse(exchange, MHD_HTTP_FORBIDDEN, "Open the address that 'kubectl tpu dashboard' printed.");
    else if (file)
        send_text(exchange, MHD_HTTP_OK, file->type, xstrdup(file->text));
    else if (!has_token(dashboard, exchange))
        refuse(exchange, MHD_HTTP_UNAUTHORIZED,
               "This needs the token in the address that 'kubectl tpu dashboard' printed.");
    else if (exchange->too_large)
        refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE,
               "That is more than 1 MiB. Use 'kubectl tpu plan -f' for it.");
    else if (gets && str_eq(exchange->path, "/api/state"))
        vec_push(&dashboard->waiting, exchange);
    else if (str_eq(exchange->method, "POST") && str_starts(exchange->path, COMMANDS))
        run_command(dashboard, exchange);
    else
        refuse(exchange, MHD_HTTP_NOT_FOUND, "There is no such route.");
}

void routes_answer_waiting(struct dashboard *dashboard)
{
    if (state_is_loading(dashboard))
        return;
    VEC_EACH(struct exchange, exchange, &dashboard->waiting)
        send_text(exchange, MHD_HTTP_OK, "application/json", json_finish(state_render(dashboard, exchange)));
    vec_fini(&dashboard->waiting);
}

void routes_answer(void *dashboard, struct exchange *exchange)
{
    struct cli *cli = ((struct dashboard *)dashboard)->cli;
    struct arena *lasting = cli->arena;
    cli->arena = arena_new();
    route(dashboard, exchange);
    routes_answer_waiting(dashboard);
    arena_free(cli->arena);
    cli->arena = lasting;
}
