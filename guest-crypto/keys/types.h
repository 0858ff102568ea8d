/* What differs between the types of key. */
#ifndef KEYS_TYPES_H
#define KEYS_TYPES_H

#include <openssl/core.h>

#include "file.h"

struct key {
    enum key_type type;
    void *openssl; /* as OpenSSL's provider for the type has it */
};

/* Decodes the key, checks that its parts agree, and makes its SubjectPublicKeyInfo the stream's
 * output. On success the heap holds the key and nothing else. */
enum key_verdict key_decode(struct key_der der, struct key *key,
                            struct virtine_stream *public_half);

/* Returns a function of the type's signature or, to decrypt, of its cipher; or NULL. */
const OSSL_DISPATCH *key_function(enum key_type type, enum key_operation operation, int id);

#endif
