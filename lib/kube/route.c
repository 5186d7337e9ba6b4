#include "kube/route.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "util/str.h"

struct url {
    const char *scheme, *user, *port, *path;
    const char *host; /* an IPv6 address is in brackets */
};

struct address {
    unsigned char bytes[16];
    int64_t bits; /* 32 or 128; 0 for a name */
};

static const char *url_part(struct arena *arena, CURLU *url, CURLUPart which)
{
    char *part = NULL;
    curl_url_get(url, which, &part, CURLU_DEFAULT_PORT);
    const char *copy = arena_strdup(arena, part);
    curl_free(part);
    return copy;
}

static bool parse_url(struct arena *arena, const char *text, struct url *url)
{
    CURLU *parsed = must(curl_url());
    bool valid = curl_url_set(parsed, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK;
    *url = (struct url){
        .scheme = url_part(arena, parsed, CURLUPART_SCHEME),
        .user = url_part(arena, parsed, CURLUPART_USER),
        .host = url_part(arena, parsed, CURLUPART_HOST),
        .port = url_part(arena, parsed, CURLUPART_PORT),
        .path = url_part(arena, parsed, CURLUPART_PATH),
    };
    curl_url_cleanup(parsed);
    return valid && url->host && url->path;
}

static struct address parse_address(const char *text)
{
    struct address address = {0};
    char bare[INET6_ADDRSTRLEN] = "";
    text += *text == '[';
    memcpy(bare, text, MIN(strcspn(text, "]/"), sizeof bare - 1));
    if (inet_pton(AF_INET, bare, address.bytes) == 1)
        address.bits = 32;
    else if (inet_pton(AF_INET6, bare, address.bytes) == 1)
        address.bits = 128;
    return address;
}

static bool bit_at(const struct address *address, int64_t index)
{
    return address->bytes[index / 8] & (0x80U >> (unsigned)(index % 8));
}

/* `range` is an address, with or without a prefix length. */
static bool in_range(const char *host, const char *range)
{
    struct address address = parse_address(host), network = parse_address(range);
    const char *slash = strchr(range, '/');
    int64_t prefix = network.bits;
    if (!address.bits || address.bits != network.bits || (slash && str_to_int(slash + 1, &prefix) < 0))
        return false;
    for (int64_t bit = 0; bit < MIN(prefix, address.bits); bit++)
        if (bit_at(&address, bit) != bit_at(&network, bit))
            return false;
    return true;
}

/* "example.com" covers itself and its subdomains; ".example.com" and "*.example.com" only the latter. */
static bool in_domain(const char *host, const char *domain)
{
    domain += str_starts(domain, "*.");
    if (strlen(domain) > strlen(host))
        return false;
    const char *tail = host + strlen(host) - strlen(domain);
    return strcasecmp(tail, domain) == 0 && (tail == host || *domain == '.' || tail[-1] == '.');
}

static const char *variable(const char *upper, const char *lower)
{
    return str_or(getenv(upper), str_or(getenv(lower), ""));
}

static bool bypasses_proxy(struct arena *arena, const struct url *server)
{
    char *list = arena_printf(arena, "localhost,127.0.0.0/8,::1,%s", variable("NO_PROXY", "no_proxy"));
    const char *own_port = arena_printf(arena, ":%s", server->port);
    for (char *entry; (entry = strtok_r(list, ", ", &list));) {
        if (str_ends(entry, own_port))
            entry[strlen(entry) - strlen(own_port)] = '\0';
        if (str_eq(entry, "*") || in_range(server->host, entry) || in_domain(server->host, entry))
            return true;
    }
    return false;
}

static const char *plan_proxy(struct kube_config *config, const struct url *server)
{
    static const char *const schemes[] = {"http", "https", "socks5", "socks5h"};
    const char *proxy = config->proxy_url;
    struct url url;
    if (proxy) {
        if (!parse_url(config->arena, proxy, &url) || str_index(url.scheme, schemes, ARRAY_LEN(schemes)) < 0)
            return "proxy-url must be an http://, https:// or socks5:// URL";
    } else if (bypasses_proxy(config->arena, server)) {
        proxy = "";
    } else {
        proxy =
            config->route.tls ? variable("HTTPS_PROXY", "https_proxy") : variable("HTTP_PROXY", "http_proxy");
    }
    /* Go lets a SOCKS proxy resolve the name, which libcurl spells differently. */
    if (str_starts(proxy, "socks5:"))
        proxy = arena_printf(config->arena, "socks5h%s", strchr(proxy, ':'));
    config->route.proxy = arena_strdup(config->arena, proxy);
    return NULL;
}

const char *kube_route_plan(struct kube_config *config)
{
    struct arena *arena = config->arena;
    struct kube_route *route = &config->route;
    struct url server, named;
    if (!config->server || !parse_url(arena, config->server, &server) ||
        !(str_eq(server.scheme, "https") || str_eq(server.scheme, "http")))
        return "server must be a URL such as https://host:6443";
    if (server.user)
        return "server must not hold a user name or password";
    route->tls = str_eq(server.scheme, "https");

    /* libcurl checks the certificate against the name in the URL, so that is where this name must go. */
    const char *host = server.host;
    if (route->tls && config->tls_server_name) {
        host = arena_printf(arena, strchr(config->tls_server_name, ':') ? "[%s]" : "%s",
                            config->tls_server_name);
        if (strpbrk(host, "/@?#") || !parse_url(arena, arena_printf(arena, "https://%s", host), &named))
            return "tls-server-name must be a host name or an address";
        route->connect_to = arena_printf(arena, "::%s:%s", server.host, server.port);
        route->host_header = arena_printf(arena, "%s:%s", server.host, server.port);
    }
    int path_length = (int)strlen(server.path) - str_ends(server.path, "/");
    route->base_url =
        arena_printf(arena, "%s://%s:%s%.*s", server.scheme, host, server.port, path_length, server.path);
    return plan_proxy(config, &server);
}
