/* RSA decryption in a virtine, and encryption by the twin. */
#include "operation.h"

static void *new_cipher(void *provider)
{
    return operation_new(provider, NULL);
}

static int encrypt_init(void *operation, void *key, const OSSL_PARAM params[])
{
    return operation_begin(operation, key, EVP_PKEY_encrypt_init_ex, params);
}

static int encrypt(void *context, unsigned char *out, size_t *out_size, size_t room,
                   const unsigned char *in, size_t in_size)
{
    const struct operation *operation = context;

    *out_size = room;
    return EVP_PKEY_encrypt(operation->twin, out, out_size, in, in_size);
}

static int decrypt_init(void *operation, void *key, const OSSL_PARAM params[])
{
    return operation_begin(operation, key, EVP_PKEY_decrypt_init_ex, params);
}

static int decrypt(void *context, unsigned char *out, size_t *out_size, size_t room,
                   const unsigned char *in, size_t in_size)
{
    struct operation *operation = context;

    if (out == NULL)
        return EVP_PKEY_decrypt(operation->twin, NULL, out_size, in, in_size);
    return operation_run(operation, KEY_DECRYPT, out, out_size, room, in, in_size);
}

static const OSSL_DISPATCH rsa[] = {
    DISPATCH(ASYM_CIPHER_NEWCTX, asym_cipher_newctx, new_cipher),
    OPERATION_DISPATCH(ASYM_CIPHER, asym_cipher),
    DISPATCH(ASYM_CIPHER_ENCRYPT_INIT, asym_cipher_encrypt_init, encrypt_init),
    DISPATCH(ASYM_CIPHER_ENCRYPT, asym_cipher_encrypt, encrypt),
    DISPATCH(ASYM_CIPHER_DECRYPT_INIT, asym_cipher_decrypt_init, decrypt_init),
    DISPATCH(ASYM_CIPHER_DECRYPT, asym_cipher_decrypt, decrypt),
    {0, NULL},
};

const OSSL_ALGORITHM key_ciphers[] = {
    {RSA_CIPHER_NAME, PROVIDER_PROPERTIES, rsa, "RSA with a protected key"},
    {NULL, NULL, NULL, NULL},
};
