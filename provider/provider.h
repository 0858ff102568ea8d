/* One loaded instance of the provider, and how it reports errors. */
#ifndef PROVIDER_H
#define PROVIDER_H

#include <openssl/core_dispatch.h>
#include <virtine/runtime.h>

#define MUST_USE __attribute__((warn_unused_result))

#define PROVIDER_PROPERTIES "provider=virtine"

struct provider {
    const OSSL_CORE_HANDLE *handle;
    OSSL_FUNC_core_get_params_fn *get_core_params;
    OSSL_FUNC_core_get_libctx_fn *get_library_context;
    OSSL_FUNC_core_new_error_fn *new_error;
    OSSL_FUNC_core_set_error_debug_fn *set_error_debug;
    OSSL_FUNC_core_vset_error_fn *set_error;
    OSSL_FUNC_BIO_gets_fn *read_line;

    /* This program is one of exempt_programs, and is offered nothing. */
    bool exempt;
    /* OpenSSL may ignore a provider that fails to load, and use the default one without a word.
     * So we always load; if a pool is NULL, its operations fail with `failure`. */
    struct virtine_pool *pool, *key_pool;
    struct virtine_error failure;

    struct stand_in_random *_Atomic random;
    OSSL_ALGORITHM *_Atomic key_managers;
};

/* The library context that the provider is loaded into. */
static inline OSSL_LIB_CTX *provider_library(const struct provider *provider)
{
    return (OSSL_LIB_CTX *)provider->get_library_context(provider->handle);
}

/* Our own reasons. Those of OpenSSL are given whole, as ERR_PACK() makes them. */
enum provider_reason {
    REASON_UNAVAILABLE = 1, /* the virtine could not be run */
    REASON_GUEST_FAILED,
    REASON_BEYOND_LIMIT,
    REASON_NO_MEMORY,
    REASON_KEY_NOT_LOADED,
    REASON_KEY_REFUSED,
};

extern const OSSL_ITEM provider_reason_strings[];

/* Puts an error on the caller's queue. `format` may be NULL. */
__attribute__((format(printf, 6, 7), cold)) void
provider_raise_at(const struct provider *provider, const char *file, int line, const char *function,
                  uint32_t reason, const char *format, ...);

/* These three are false, as expressions. */
#define provider_raise(provider, ...) \
    (provider_raise_at(provider, __FILE_NAME__, __LINE__, __func__, __VA_ARGS__), false)

#define provider_raise_runtime(provider, error)                                                 \
    provider_raise(provider,                                                                    \
                   (error)->status >= VIRTINE_FAULT ? REASON_GUEST_FAILED : REASON_UNAVAILABLE, \
                   "%s", (error)->message)

#define provider_raise_false_reply(provider, what) \
    provider_raise(provider, REASON_GUEST_FAILED, "the guest returned a false %s", what)

struct guest_errors;

/* Raises again what OpenSSL raised in a guest. */
void provider_raise_guest_errors(const struct provider *provider,
                                 const struct guest_errors *errors);

#endif
