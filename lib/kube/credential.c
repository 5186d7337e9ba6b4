#include "kube/credential.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>

#include "kube/settings.h"
#include "util/file.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { MAX_FILE_BYTES = 4U << 20U };

static const char *read_source(struct json_reader *reader, struct kube_source source, const char *what)
{
    struct buf text = {0};
    int status = source.path ? file_read(source.path, MAX_FILE_BYTES, &text) : 0;
    if (source.path && status == 0)
        return buf_move_to(&text, reader->arena);
    buf_fini(&text);
    if (status < 0 && !source.text)
        json_complain(reader, "cannot read the %s %s: %s", what, source.path, strerror(-status));
    return source.text;
}

static const char *origin(struct kube_source source)
{
    return str_or(source.path, "the kubeconfig");
}

static X509 *parse_certificate(const char *pem)
{
    BIO *input = must(BIO_new_mem_buf(pem, -1));
    X509 *certificate = PEM_read_bio_X509(input, NULL, NULL, "");
    BIO_free(input);
    ERR_clear_error();
    return certificate;
}

/* Returns NULL, or what is wrong. The empty passphrase keeps OpenSSL from asking for one. */
static const char *check_pair(const char *certificate_pem, const char *key_pem)
{
    X509 *certificate = parse_certificate(certificate_pem);
    BIO *input = must(BIO_new_mem_buf(key_pem, -1));
    EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, "");
    const char *problem = NULL;
    if (!certificate)
        problem = "is not in PEM form";
    else if (!key)
        problem = "needs a key in PEM form, without a passphrase";
    else if (X509_check_private_key(certificate, key) != 1)
        problem = "does not match its key";
    EVP_PKEY_free(key);
    BIO_free(input);
    X509_free(certificate);
    ERR_clear_error();
    return problem;
}

/* NULL if the token is empty or would break out of its header. */
static const char *bearer(struct arena *arena, const char *token)
{
    static const char spaces[] = " \t\r\n";
    token += strspn(token, spaces);
    size_t length = strlen(token);
    while (length && strchr(spaces, token[length - 1]))
        length--;
    const char *value = arena_printf(arena, "Bearer %.*s", (int)length, token);
    return length && str_is_printable(value) ? value : NULL;
}

static void read_authority(struct json_reader *reader, const struct kube_config *config,
                           struct kube_credential *credential)
{
    const char *pem = read_source(reader, config->authority, "certificate authority");
    X509 *first = pem ? parse_certificate(pem) : NULL;
    if (first)
        str_set(&credential->authority, pem);
    else if (pem)
        json_complain(reader, "the certificate authority in %s is not in PEM form",
                      origin(config->authority));
    X509_free(first);
}

static void read_pair(struct json_reader *reader, const struct kube_config *config,
                      struct kube_credential *credential)
{
    const char *certificate = read_source(reader, config->certificate, "client certificate");
    const char *key = certificate ? read_source(reader, config->key, "client key") : NULL;
    if (!key)
        return;
    const char *problem = check_pair(certificate, key);
    if (problem) {
        json_complain(reader, "the client certificate in %s %s", origin(config->certificate), problem);
        return;
    }
    str_set(&credential->certificate, certificate);
    str_set(&credential->key, key);
}

static void read_authorization(struct json_reader *reader, const struct kube_config *config,
                               struct kube_credential *credential)
{
    /* A token in the kubeconfig stands in for its file only until that has been read. */
    struct kube_source source = config->token;
    if (source.path && credential->authorization)
        source.text = NULL;
    const char *token = read_source(reader, source, "token file");
    const char *value = token ? bearer(reader->arena, token) : NULL;
    if (config->basic_auth)
        value = arena_printf(reader->arena, "Basic %s", config->basic_auth);
    if (value)
        str_set(&credential->authorization, value);
    else if (token)
        json_complain(reader, "the token in %s must be one line of text", origin(source));
}

static char *finish(struct json_reader *reader)
{
    char *error = xstrdup(reader->error);
    arena_free(reader->arena);
    return error;
}

char *kube_credential_read(struct kube_credential *credential, const struct kube_config *config)
{
    struct json_reader reader = {.arena = arena_new()};
    read_authorization(&reader, config, credential);
    read_authority(&reader, config, credential);
    read_pair(&reader, config, credential);
    return finish(&reader);
}

char *kube_credential_decode(struct kube_credential *credential, const char *api_version, const cJSON *reply)
{
    struct json_reader reader = {.arena = arena_new()};
    if (!str_eq(json_text_at(reply, "kind"), "ExecCredential") ||
        !str_eq(json_text_at(reply, "apiVersion"), api_version))
        json_complain(&reader, "it must print an ExecCredential of %s as JSON", api_version);

    const char *token = str_or(json_read_string(&reader, reply, "status.token"), NULL);
    const char *certificate = str_or(json_read_string(&reader, reply, "status.clientCertificateData"), NULL);
    const char *key = str_or(json_read_string(&reader, reply, "status.clientKeyData"), "");
    int64_t expires_ms = json_read_time(&reader, reply, "status.expirationTimestamp");
    const char *authorization = token ? bearer(reader.arena, token) : NULL;
    const char *problem = certificate ? check_pair(certificate, key) : NULL;
    if (!token && !certificate)
        json_complain(&reader, "it gave neither a token nor a certificate");
    if (token && !authorization)
        json_complain(&reader, "its token must be one line of text");
    if (problem)
        json_complain(&reader, "its certificate %s", problem);

    if (!reader.error) {
        str_set(&credential->authorization, authorization);
        str_set(&credential->certificate, certificate);
        str_set(&credential->key, certificate ? key : NULL);
        credential->expires_ms = expires_ms ? expires_ms : NEVER_MS;
    }
    return finish(&reader);
}

void kube_credential_fini(struct kube_credential *credential)
{
    free(credential->authorization);
    free(credential->authority);
    free(credential->certificate);
    free(credential->key);
}
