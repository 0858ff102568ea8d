/* Signing in a virtine, and verifying by the twin. RSA's and ECDSA's messages are hashed here. */
#include "operation.h"

/* Of a digest */

static int sign_init(void *operation, void *key, const OSSL_PARAM params[])
{
    return operation_begin(operation, key, EVP_PKEY_sign_init_ex, params);
}

static int sign_as(enum key_operation kind, struct operation *operation, unsigned char *signature,
                   size_t *size, size_t room, const unsigned char *input, size_t input_size)
{
    if (signature != NULL)
        return operation_run(operation, kind, signature, size, room, input, input_size);
    *size = (size_t)EVP_PKEY_get_size(operation->key->public_half);
    return 1;
}

static int sign(void *operation, unsigned char *signature, size_t *size, size_t room,
                const unsigned char *digest, size_t digest_size)
{
    return sign_as(KEY_SIGN, operation, signature, size, room, digest, digest_size);
}

static int verify_init(void *operation, void *key, const OSSL_PARAM params[])
{
    return operation_begin(operation, key, EVP_PKEY_verify_init_ex, params);
}

static int verify(void *context, const unsigned char *signature, size_t size,
                  const unsigned char *digest, size_t digest_size)
{
    const struct operation *operation = context;

    return EVP_PKEY_verify(operation->twin, signature, size, digest, digest_size);
}

static int recover_init(void *operation, void *key, const OSSL_PARAM params[])
{
    return operation_begin(operation, key, EVP_PKEY_verify_recover_init_ex, params);
}

static int recover(void *context, unsigned char *out, size_t *out_size, size_t room,
                   const unsigned char *signature, size_t size)
{
    const struct operation *operation = context;

    *out_size = room;
    return EVP_PKEY_verify_recover(operation->twin, out, out_size, signature, size);
}

/* Of a message */

/* Without a key, libcrypto means to start again with the same key and settings. */
static bool begin_message(struct operation *operation, struct key *key,
                          __typeof__(EVP_DigestSignInit_ex) *begin, const char *digest,
                          const OSSL_PARAM params[])
{
    if (key != NULL) {
        operation_reset(operation, key);
        operation->message = EVP_MD_CTX_new();
    }
    operation->request.numbers[KEY_MU] = 0; /* the one setting that does not last */
    return operation->message != NULL &&
           begin(operation->message, &operation->twin, digest,
                 provider_library(operation->provider), operation->properties,
                 key != NULL ? key->public_half : NULL, params) > 0 &&
           operation_note(operation, params);
}

static int sign_message_init(void *operation, const char *digest, void *key,
                             const OSSL_PARAM params[])
{
    return begin_message(operation, key, EVP_DigestSignInit_ex, digest, params);
}

static int sign_message(void *operation, unsigned char *signature, size_t *size, size_t room,
                        const unsigned char *message, size_t message_size)
{
    return sign_as(KEY_SIGN_MESSAGE, operation, signature, size, room, message, message_size);
}

static int hash_and_sign_init(void *context, const char *digest, void *key,
                              const OSSL_PARAM params[])
{
    struct operation *operation = context;

    return sign_message_init(operation, digest, key, params) &&
           (operation->hash != NULL || (operation->hash = EVP_MD_CTX_new()) != NULL) &&
           EVP_DigestInit_ex(operation->hash, EVP_MD_CTX_get0_md(operation->message), NULL);
}

static int hash_and_sign_update(void *context, const unsigned char *data, size_t size)
{
    const struct operation *operation = context;

    return EVP_DigestUpdate(operation->hash, data, size);
}

static int hash_and_sign_final(void *context, unsigned char *signature, size_t *size, size_t room)
{
    struct operation *operation = context;
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned digest_size = 0;

    return (signature == NULL || EVP_DigestFinal_ex(operation->hash, digest, &digest_size)) &&
           sign(operation, signature, size, room, digest, digest_size);
}

static int verify_message_init(void *operation, const char *digest, void *key,
                               const OSSL_PARAM params[])
{
    return begin_message(operation, key, EVP_DigestVerifyInit_ex, digest, params);
}

static int verify_message(void *context, const unsigned char *signature, size_t size,
                          const unsigned char *message, size_t message_size)
{
    const struct operation *operation = context;

    return EVP_DigestVerify(operation->message, signature, size, message, message_size);
}

static int verify_update(void *context, const unsigned char *data, size_t size)
{
    const struct operation *operation = context;

    return EVP_DigestVerifyUpdate(operation->message, data, size);
}

static int verify_final(void *context, const unsigned char *signature, size_t size)
{
    const struct operation *operation = context;

    return EVP_DigestVerifyFinal(operation->message, signature, size);
}

#define COMMON_DISPATCH                                                      \
    DISPATCH(SIGNATURE_NEWCTX, signature_newctx, operation_new),             \
        OPERATION_DISPATCH(SIGNATURE, signature),                            \
        DISPATCH(SIGNATURE_SIGN_INIT, signature_sign_init, sign_init),       \
        DISPATCH(SIGNATURE_SIGN, signature_sign, sign),                      \
        DISPATCH(SIGNATURE_VERIFY_INIT, signature_verify_init, verify_init), \
        DISPATCH(SIGNATURE_VERIFY, signature_verify, verify),                \
        DISPATCH(SIGNATURE_DIGEST_VERIFY_INIT, signature_digest_verify_init, verify_message_init)

static const OSSL_DISPATCH hashing[] = {
    COMMON_DISPATCH,
    DISPATCH(SIGNATURE_VERIFY_RECOVER_INIT, signature_verify_recover_init, recover_init),
    DISPATCH(SIGNATURE_VERIFY_RECOVER, signature_verify_recover, recover),
    DISPATCH(SIGNATURE_DIGEST_SIGN_INIT, signature_digest_sign_init, hash_and_sign_init),
    DISPATCH(SIGNATURE_DIGEST_SIGN_UPDATE, signature_digest_sign_update, hash_and_sign_update),
    DISPATCH(SIGNATURE_DIGEST_SIGN_FINAL, signature_digest_sign_final, hash_and_sign_final),
    DISPATCH(SIGNATURE_DIGEST_VERIFY_UPDATE, signature_digest_verify_update, verify_update),
    DISPATCH(SIGNATURE_DIGEST_VERIFY_FINAL, signature_digest_verify_final, verify_final),
    {0, NULL},
};

static const OSSL_DISPATCH whole_message[] = {
    COMMON_DISPATCH,
    DISPATCH(SIGNATURE_DIGEST_SIGN_INIT, signature_digest_sign_init, sign_message_init),
    DISPATCH(SIGNATURE_DIGEST_SIGN, signature_digest_sign, sign_message),
    DISPATCH(SIGNATURE_DIGEST_VERIFY, signature_digest_verify, verify_message),
    {0, NULL},
};

const OSSL_ALGORITHM key_signatures[] = {
    {HASH_AND_SIGN_NAME, PROVIDER_PROPERTIES, hashing, "RSA and ECDSA with a protected key"},
    {SIGN_MESSAGE_NAME, PROVIDER_PROPERTIES, whole_message,
     "Ed25519 and ML-DSA with a protected key"},
    {NULL, NULL, NULL, NULL},
};
