#include "algorithms.h"

#include <pthread.h>

#include "context.h"

/* libcrypto tells these four functions nothing of which cipher it means. */
#define DEFINE_CIPHER(id, family, key_size, iv_size, names)                           \
    static const struct aes_cipher id = {family, AES_CIPHER_##id, key_size, iv_size}; \
    static void *id##_new(void *provider)                                             \
    {                                                                                 \
        return aes_new(provider, &(id));                                              \
    }                                                                                 \
    static int id##_constants(OSSL_PARAM params[])                                    \
    {                                                                                 \
        return aes_get_constants(&(id), params);                                      \
    }                                                                                 \
    static const OSSL_PARAM *id##_gettable(void *context, void *provider)             \
    {                                                                                 \
        return (void)context, (void)provider, aes_families[family].gettable;          \
    }                                                                                 \
    static const OSSL_PARAM *id##_settable(void *context, void *provider)             \
    {                                                                                 \
        return (void)context, (void)provider, aes_families[family].settable;          \
    }
AES_CIPHERS(DEFINE_CIPHER)

#define FUNCTION(name, function) {OSSL_FUNC_CIPHER_##name, (void (*)(void))(function)}
#define FUNCTION_COUNT 14

/* Filled in on demand: as constants, these 800 pointers would be relocated at every load. */
static OSSL_DISPATCH functions[AES_CIPHER_COUNT][FUNCTION_COUNT + 1];
static OSSL_ALGORITHM algorithms[AES_CIPHER_COUNT + 1];

/* As OpenSSL decides it. Its SHA-256 code also needs AVX. */
static bool cpu_runs(const struct aes_cipher *cipher)
{
    if (cipher->family != AES_STITCHED)
        return true;
    return __builtin_cpu_supports("aes") &&
           (cipher->number < AES_CIPHER_aes128cbc_hmac_sha256 || __builtin_cpu_supports("avx"));
}

static void offer(const struct aes_cipher *cipher, const char *names,
                  OSSL_FUNC_cipher_newctx_fn *new_context,
                  OSSL_FUNC_cipher_get_params_fn *constants,
                  OSSL_FUNC_cipher_gettable_ctx_params_fn *gettable,
                  OSSL_FUNC_cipher_settable_ctx_params_fn *settable)
{
    const OSSL_DISPATCH rows[FUNCTION_COUNT] = {
        FUNCTION(NEWCTX, new_context),
        FUNCTION(DUPCTX, aes_copy),
        FUNCTION(FREECTX, aes_free),
        FUNCTION(ENCRYPT_INIT, aes_encrypt_init),
        FUNCTION(DECRYPT_INIT, aes_decrypt_init),
        FUNCTION(UPDATE, aes_update),
        FUNCTION(FINAL, aes_final),
        FUNCTION(GET_PARAMS, constants),
        FUNCTION(GETTABLE_PARAMS, aes_gettable_constants),
        FUNCTION(GET_CTX_PARAMS, aes_get_params),
        FUNCTION(GETTABLE_CTX_PARAMS, gettable),
        FUNCTION(SET_CTX_PARAMS, aes_set_params),
        FUNCTION(SETTABLE_CTX_PARAMS, settable),
        FUNCTION(CIPHER, aes_one_call), /* last, because key wrapping has none */
    };

    if (!cpu_runs(cipher))
        return;
    for (size_t i = 0; i < FUNCTION_COUNT - (cipher->family == AES_WRAP); i++)
        functions[cipher->number][i] = rows[i];
    algorithms[cipher->number] =
        (OSSL_ALGORITHM){names, PROVIDER_PROPERTIES, functions[cipher->number], NULL};
}

static void offer_all(void)
{
#define OFFER(id, family, key_size, iv_size, names) \
    offer(&(id), names, id##_new, id##_constants, id##_gettable, id##_settable);
    AES_CIPHERS(OFFER)
}

const OSSL_ALGORITHM *aes_algorithms(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, offer_all);
    return algorithms;
}
