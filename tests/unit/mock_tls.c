#include "mock_tls.h"

#include <openssl/x509v3.h>

#include "unit.h"

enum { DAY_SECONDS = 86400 };

struct pair {
    X509 *certificate;
    EVP_PKEY *key;
};

static struct pair load(struct mock_identity identity)
{
    BIO *pem = BIO_new_mem_buf(arena_printf(unit_arena, "%s%s", identity.certificate, identity.key), -1);
    struct pair pair = {.certificate = must(PEM_read_bio_X509(pem, NULL, NULL, NULL))};
    pair.key = must(PEM_read_bio_PrivateKey(pem, NULL, NULL, NULL));
    BIO_free(pem);
    return pair;
}

static void release(struct pair pair)
{
    X509_free(pair.certificate);
    EVP_PKEY_free(pair.key);
}

static const char *take_text(BIO *memory)
{
    char *text = arena_alloc(unit_arena, (size_t)BIO_pending(memory) + 1, 1);
    BIO_read(memory, text, BIO_pending(memory));
    return text;
}

/* Without an issuer, it signs itself. */
static struct mock_identity make(const struct pair *issuer, const char *common_name, int extension_id,
                                 const char *extension_value, int days)
{
    struct pair made = {X509_new(), EVP_EC_gen("P-256")};
    issuer = issuer ? issuer : &made;
    X509_set_version(made.certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(made.certificate), -10 * DAY_SECONDS);
    X509_gmtime_adj(X509_getm_notAfter(made.certificate), days * DAY_SECONDS);
    X509_set_pubkey(made.certificate, made.key);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made.certificate), "CN", MBSTRING_ASC,
                               (const unsigned char *)common_name, -1, -1, 0);
    X509_set_issuer_name(made.certificate, X509_get_subject_name(issuer->certificate));
    X509_EXTENSION *extension = must(X509V3_EXT_conf_nid(NULL, NULL, extension_id, extension_value));
    X509_add_ext(made.certificate, extension, -1);
    X509_EXTENSION_free(extension);
    ck_assert(X509_sign(made.certificate, issuer->key, EVP_sha256()));

    BIO *memory = BIO_new(BIO_s_mem());
    PEM_write_bio_X509(memory, made.certificate);
    struct mock_identity identity = {.certificate = take_text(memory)};
    PEM_write_bio_PrivateKey(memory, made.key, NULL, NULL, 0, NULL, NULL);
    identity.key = take_text(memory);
    BIO_free(memory);
    release(made);
    return identity;
}

struct mock_identity mock_authority(const char *name)
{
    return make(NULL, name, NID_basic_constraints, "critical,CA:TRUE", 1);
}

struct mock_identity mock_issue(struct mock_identity authority, const char *common_name, const char *names,
                                int days)
{
    struct pair issuer = load(authority);
    struct mock_identity identity = make(&issuer, common_name, NID_subject_alt_name, names, days);
    release(issuer);
    return identity;
}

SSL_CTX *mock_tls_context(struct mock_identity server, struct mock_identity authority)
{
    SSL_CTX *context = must(SSL_CTX_new(TLS_server_method()));
    struct pair own = load(server), trusted = load(authority);
    SSL_CTX_use_certificate(context, own.certificate);
    SSL_CTX_use_PrivateKey(context, own.key);
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), trusted.certificate);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_session_id_context(context, (const unsigned char *)"mock", 4);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    release(own);
    release(trusted);
    return context;
}
