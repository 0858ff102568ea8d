/* One of OpenSSL's cipher contexts, with what the guest needs to know of its insides. */
#ifndef GUEST_AES_CONTEXT_H
#define GUEST_AES_CONTEXT_H

#include <openssl/core_dispatch.h>

#include "protocol.h"

struct cipher {
    enum aes_family family;
    const char *names;
    const OSSL_DISPATCH *table;

    /* From the table, at boot. */
    OSSL_FUNC_cipher_newctx_fn *new_context;
    OSSL_FUNC_cipher_encrypt_init_fn *init[2]; /* to decrypt, to encrypt */
    OSSL_FUNC_cipher_update_fn *update, *one_call;
    OSSL_FUNC_cipher_final_fn *final;
    OSSL_FUNC_cipher_get_ctx_params_fn *get;
    OSSL_FUNC_cipher_set_ctx_params_fn *set;
};

extern struct cipher ciphers[AES_CIPHER_COUNT];

/* These are the arena's roots. */
struct context {
    const struct cipher *cipher;
    void *openssl;
};

struct aes_view context_view(const struct context *context);

/* Bytes of earlier input that the next output starts with. */
size_t context_held(const struct context *context);

/* Outside TLS 1.2: is this CCM encrypting, or GCM with no data yet in this message? */
bool context_update_brings_tag(const struct context *context);

/* Is this OFB, CFB or CTR? */
bool context_is_stream(const struct context *context);

/* Does OpenSSL's code for this mode and direction take one block at a time? */
bool context_is_serial(const struct context *context);

/* Would the next update leave the first block of its output alone, as stitched SHA-1 may? */
bool context_skips_explicit_iv(const struct context *context);

/* Bytes that a stitched cipher's last multiblock call wrote. */
size_t context_multiblock_output(const struct context *context);

/* Gives the tag of the message so far, or returns false. The context is of no use afterwards. */
bool context_spend_on_tag(const struct context *context, unsigned char tag[AES_TAG_BYTES]);

/* Calls `update`, which is the cipher's `update` or `one_call`. */
int context_update(const struct context *context, OSSL_FUNC_cipher_update_fn *update,
                   unsigned char *out, size_t *out_size, size_t room, const unsigned char *in,
                   size_t in_size);

#endif
