/* Certificates made on the spot, so that the repository holds no key. */
#pragma once

#include <openssl/ssl.h>

/* PEM texts in unit_arena. */
struct mock_identity {
    const char *certificate, *key;
};

struct mock_identity mock_authority(const char *name);

/* `names` is a list such as "IP:127.0.0.1,DNS:api". A negative number of days gives an expired one. */
struct mock_identity mock_issue(struct mock_identity authority, const char *common_name, const char *names,
                                int days);

/* For a server that asks for a client certificate of `authority`, but does without. The caller frees it. */
SSL_CTX *mock_tls_context(struct mock_identity server, struct mock_identity authority);
