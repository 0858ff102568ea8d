#include "context.h"

#include <stdlib.h>
#include <string.h>

#include <openssl/err.h>
#include <openssl/evperr.h>

#include "script.h"

#define CCM_FIRST_IV_SIZE 7 /* although the cipher declares 12 */

static void *no_memory(const struct provider *provider)
{
    (void)provider_raise(provider, REASON_NO_MEMORY, NULL);
    return NULL;
}

void *aes_new(const struct provider *provider, const struct aes_cipher *cipher)
{
    struct aes_context *context;

    if (provider->pool == NULL) {
        (void)provider_raise_runtime(provider, &provider->failure);
        return NULL;
    }
    context = calloc(1, sizeof *context);
    if (context == NULL)
        return no_memory(provider);
    context->provider = provider;
    context->cipher = cipher;
    context->bounds.iv_size = cipher->family == AES_CCM ? CCM_FIRST_IV_SIZE : cipher->iv_size;
    context->bounds.pads = true;

    /* The first step always fits. */
    (void)aes_defer_step(context, (struct aes_step){.op = AES_OP_NEW, .subject = cipher->number},
                         NULL, 0);
    return context;
}

static void *copy_of(const void *bytes, size_t size, size_t capacity)
{
    void *copy = bytes != NULL ? malloc(capacity) : NULL;

    return copy != NULL ? memcpy(copy, bytes, size) : NULL;
}

void *aes_copy(void *cctx)
{
    const struct aes_context *context = cctx;
    struct aes_context *copy;

    /* OpenSSL's SIV copies an inner context, which comes with the key. */
    if (aes_family_of(context) == AES_SIV && (context->view.flags & AES_KEYED) == 0) {
        (void)provider_raise(context->provider,
                             ERR_PACK(ERR_LIB_EVP, 0, EVP_R_INPUT_NOT_INITIALIZED), NULL);
        return NULL;
    }
    copy = copy_of(context, sizeof *context, sizeof *context);
    if (copy == NULL)
        return no_memory(context->provider);
    copy->lent = NULL;
    copy->sealed = copy_of(context->sealed, context->sealed_size, context->sealed_capacity);
    if (copy->sealed == NULL && context->sealed != NULL) {
        aes_free(copy);
        return no_memory(context->provider);
    }
    return copy;
}

void aes_free(void *cctx)
{
    struct aes_context *context = cctx;

    if (context == NULL)
        return;
    if (context->lent != NULL)
        explicit_bzero(context->lent, sizeof *context->lent);
    free(context->lent);
    free(context->sealed);
    explicit_bzero(context, sizeof *context);
    free(context);
}

/* Two tags under one IV give away the GHASH key, so one that was never asked for must not linger.
 */
void aes_forget_tag(struct aes_context *context)
{
    context->tag_state = AES_TAG_UNKNOWN;
    memset(context->tag, 0, sizeof context->tag);
}
