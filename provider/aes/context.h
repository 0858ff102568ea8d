/* A cipher context on the host: the sealed state, the calls put off, and a few facts.
 *
 * OpenSSL's own code, in the guest, decides everything. The host answers a call itself only when
 * it knows that OpenSSL could not refuse it, and then the guest replays it at the next crossing.
 */
#ifndef PROVIDER_AES_CONTEXT_H
#define PROVIDER_AES_CONTEXT_H

#include "../provider.h"
#include "families.h"
#include "guest-crypto/aes/protocol.h"

#define AES_DEFERRED_BYTES 320

/* These decide how many of the application's bytes are read or written, so they come from the
 * application's calls and never from the guest. */
struct aes_bounds {
    size_t iv_size, tls_mac_size;
    size_t explicit_iv_size; /* libssl skips this much of a decrypted record, then reads on */
    bool pads, counts_bits, in_tls;
};

/* GCM's and CCM's first update of a message brings the tag, so that a record takes one crossing. */
enum aes_tag_state {
    AES_TAG_UNKNOWN,
    AES_TAG_IF_FINISHED,
    AES_TAG_FINAL,
};

struct aes_context {
    const struct provider *provider;
    const struct aes_cipher *cipher;

    unsigned char *sealed;
    size_t sealed_size, sealed_capacity;

    bool encrypting;
    struct aes_bounds bounds;
    size_t held;            /* bytes of input that a block mode has not yet given back */
    size_t buffered_aad;    /* GCM-SIV's */
    size_t multiblock_size; /* what the application was told to make room for */
    size_t multiblock_written;

    /* The guest's word, brought up to date by the calls put off since. A lie gains it nothing but a
     * wrong result, which it could give anyway. */
    struct aes_view view;

    enum aes_tag_state tag_state;
    size_t given_tag_size; /* 0 unless `given_tag` is the one that the guest would check */
    unsigned char tag[AES_TAG_BYTES], given_tag[AES_TAG_BYTES];

    /* What parameters of pointer type point to. Made on demand. */
    struct aes_lent {
        unsigned char iv[AES_MOST_PARAM_BYTES], updated_iv[AES_MOST_PARAM_BYTES];
        unsigned char tls_mac[AES_MOST_PARAM_BYTES];
    } *lent;

    size_t deferred_size;
    _Alignas(8) unsigned char deferred[AES_DEFERRED_BYTES];
};

static inline enum aes_family aes_family_of(const struct aes_context *context)
{
    return context->cipher->family;
}

void aes_forget_tag(struct aes_context *context);

void *aes_new(const struct provider *provider, const struct aes_cipher *cipher);
OSSL_FUNC_cipher_dupctx_fn aes_copy;
OSSL_FUNC_cipher_freectx_fn aes_free;

/* In setup.c. */
OSSL_FUNC_cipher_encrypt_init_fn aes_encrypt_init, aes_decrypt_init;
OSSL_FUNC_cipher_set_ctx_params_fn aes_set_params;

/* In query.c. */
OSSL_FUNC_cipher_get_ctx_params_fn aes_get_params;

/* In data.c. */
OSSL_FUNC_cipher_update_fn aes_update, aes_one_call;
OSSL_FUNC_cipher_final_fn aes_final;

#endif
