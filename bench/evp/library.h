/* A libcrypto and a library context in it. Calls go through a table, so that several versions of
 * OpenSSL can be timed in one process, all at the same cost for a call. */
#ifndef BENCH_LIBRARY_H
#define BENCH_LIBRARY_H

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include "peer.h"

#define LIBRARY_FUNCTIONS(X)      \
    X(ERR_print_errors_fp)        \
    X(EVP_CIPHER_CTX_ctrl)        \
    X(EVP_CIPHER_CTX_free)        \
    X(EVP_CIPHER_CTX_new)         \
    X(EVP_CIPHER_CTX_set_padding) \
    X(EVP_CIPHER_fetch)           \
    X(EVP_CIPHER_free)            \
    X(EVP_CIPHER_get_block_size)  \
    X(EVP_CIPHER_get_flags)       \
    X(EVP_CIPHER_get_mode)        \
    X(EVP_CipherFinal_ex)         \
    X(EVP_CipherInit_ex)          \
    X(EVP_CipherUpdate)           \
    X(OPENSSL_init_crypto)        \
    X(OSSL_LIB_CTX_new)

struct library {
#define DECLARE(name) __typeof__(name) *(name);
    LIBRARY_FUNCTIONS(DECLARE)
#undef DECLARE
    OSSL_LIB_CTX *context;
    const char *properties;
    OSSL_PROVIDER *provider; /* ours, or NULL */
};

/* The default provider of the libcrypto at `path`, or of the system's. */
void *library_load_native(const char *name, const char *path);

/* The module at `path`, or the one just built, in the system's libcrypto. It has the shipped
 * config, but for `crossing`. */
void *library_load_virtine(const char *crossing, const char *path);

struct crossings library_crossings(void *peer);

/* Ends the program, with OpenSSL's errors. */
_Noreturn void library_fail(const struct library *library, const char *what);

#endif
