/* One signing, verifying, decrypting or encrypting context.
 *
 * It has a twin: the same operation, begun by another provider on the public half. The twin takes
 * and answers every parameter, so they behave as the host's OpenSSL has it, and it does the public
 * operations. The guest gets the twin's settings along with each private one.
 */
#ifndef KEYS_OPERATION_H
#define KEYS_OPERATION_H

#include "algorithms.h"
#include "key.h"

struct operation {
    const struct provider *provider;
    char *properties; /* the caller's query, or NULL */
    struct key *key;

    EVP_PKEY_CTX *twin;
    EVP_MD_CTX *message; /* owns the twin, if the operation takes a whole message */
    EVP_MD_CTX *hash;    /* of a message to sign */

    struct key_request request;
    bool request_is_stale;
    void *label; /* for OAEP, or the context string of a signature */
    size_t label_size;
};

void *operation_new(void *provider, const char *properties);
OSSL_FUNC_signature_freectx_fn operation_free;
OSSL_FUNC_signature_dupctx_fn operation_duplicate;
OSSL_FUNC_signature_get_ctx_params_fn operation_get_params;
OSSL_FUNC_signature_gettable_ctx_params_fn operation_gettable_params;
OSSL_FUNC_signature_set_ctx_params_fn operation_set_params;
OSSL_FUNC_signature_settable_ctx_params_fn operation_settable_params;

/* Forgets any earlier key, twin and settings. */
void operation_reset(struct operation *operation, struct key *key);

/* Notes parameters that the twin has accepted. */
MUST_USE bool operation_note(struct operation *operation, const OSSL_PARAM params[]);

/* Starts anew, with a twin that `begin`, such as EVP_PKEY_sign_init_ex(), initialises. */
MUST_USE bool operation_begin(struct operation *operation, struct key *key,
                              int (*begin)(EVP_PKEY_CTX *, const OSSL_PARAM[]),
                              const OSSL_PARAM params[]);

/* Runs a private operation in a virtine. */
MUST_USE bool operation_run(struct operation *operation, enum key_operation kind, void *output,
                            size_t *output_size, size_t room, const void *input, size_t input_size);

/* The rows of a dispatch table that signatures and ciphers have in common. */
#define OPERATION_DISPATCH(KIND, kind)                                                \
    DISPATCH(KIND##_FREECTX, kind##_freectx, operation_free),                         \
        DISPATCH(KIND##_DUPCTX, kind##_dupctx, operation_duplicate),                  \
        DISPATCH(KIND##_GET_CTX_PARAMS, kind##_get_ctx_params, operation_get_params), \
        DISPATCH(KIND##_GETTABLE_CTX_PARAMS, kind##_gettable_ctx_params,              \
                 operation_gettable_params),                                          \
        DISPATCH(KIND##_SET_CTX_PARAMS, kind##_set_ctx_params, operation_set_params), \
        DISPATCH(KIND##_SETTABLE_CTX_PARAMS, kind##_settable_ctx_params,              \
                 operation_settable_params)

#endif
