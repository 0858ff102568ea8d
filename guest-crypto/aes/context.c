#include "context.h"

#include <string.h>

#include <openssl/prov_ssl.h>

#include "cipher_aes_cbc_hmac_sha.h"
#include "cipher_aes_ccm.h"
#include "cipher_aes_gcm.h"
#include "cipher_aes_ocb.h"
#include "cipher_aes_siv.h"
#include "prov/implementations.h"

#define CIPHER(id, its_family, key_size, iv_size, its_names) \
    {.family = (its_family), .names = (its_names), .table = ossl_##id##_functions},
struct cipher ciphers[AES_CIPHER_COUNT] = {AES_CIPHERS(CIPHER)};

static void read_row(struct cipher *cipher, const OSSL_DISPATCH *row)
{
    switch (row->function_id) {
    case OSSL_FUNC_CIPHER_NEWCTX:
        cipher->new_context = OSSL_FUNC_cipher_newctx(row);
        break;
    case OSSL_FUNC_CIPHER_DECRYPT_INIT:
        cipher->init[0] = OSSL_FUNC_cipher_decrypt_init(row);
        break;
    case OSSL_FUNC_CIPHER_ENCRYPT_INIT:
        cipher->init[1] = OSSL_FUNC_cipher_encrypt_init(row);
        break;
    case OSSL_FUNC_CIPHER_UPDATE:
        cipher->update = OSSL_FUNC_cipher_update(row);
        break;
    case OSSL_FUNC_CIPHER_CIPHER:
        cipher->one_call = OSSL_FUNC_cipher_cipher(row);
        break;
    case OSSL_FUNC_CIPHER_FINAL:
        cipher->final = OSSL_FUNC_cipher_final(row);
        break;
    case OSSL_FUNC_CIPHER_GET_CTX_PARAMS:
        cipher->get = OSSL_FUNC_cipher_get_ctx_params(row);
        break;
    case OSSL_FUNC_CIPHER_SET_CTX_PARAMS:
        cipher->set = OSSL_FUNC_cipher_set_ctx_params(row);
        break;
    default:
        break;
    }
}

virtine_setup void read_tables(void);
virtine_setup void read_tables(void)
{
    for (struct cipher *cipher = ciphers; cipher < ciphers + AES_CIPHER_COUNT; cipher++) {
        for (const OSSL_DISPATCH *row = cipher->table; row->function_id != 0; row++)
            read_row(cipher, row);
    }
}

/* Returns NULL for the families whose contexts do not start with the common part. */
static PROV_CIPHER_CTX *common_part(const struct context *context)
{
    return context->cipher->family <= AES_OCB ? context->openssl : NULL;
}

static bool gcm_is_in_record(const PROV_GCM_CTX *gcm)
{
    return gcm->tls_aad_len != UNINITIALISED_SIZET;
}

static bool starts_gcm_data(const struct context *context)
{
    const PROV_GCM_CTX *gcm = context->openssl;

    return context->cipher->family == AES_GCM && gcm->key_set && !gcm_is_in_record(gcm) &&
           (gcm->iv_state == IV_STATE_BUFFERED ||
            (gcm->iv_state == IV_STATE_COPIED && gcm->gcm.len.u[1] == 0));
}

bool context_update_brings_tag(const struct context *context)
{
    const PROV_CCM_CTX *ccm = context->openssl;

    if (context->cipher->family == AES_CCM)
        return ccm->enc && ccm->tls_aad_len == UNINITIALISED_SIZET;
    return starts_gcm_data(context);
}

static uint16_t flag_if(bool condition, enum aes_view_flag flag)
{
    return condition ? flag : 0;
}

static uint16_t ccm_flags(const PROV_CCM_CTX *ccm)
{
    /* The size of the length field, as it was when the key was set. */
    size_t keyed_l = (ccm->ccm_ctx.nonce.c[0] & 7U) + 1;
    bool usable = ccm->key_set && ccm->tls_aad_len == UNINITIALISED_SIZET && ccm->l <= keyed_l;

    return flag_if(usable, AES_TAKES_IV) | flag_if(usable && ccm->iv_set, AES_TAKES_LENGTH) |
           flag_if(usable && ccm->iv_set && ccm->len_set, AES_TAKES_AAD) |
           flag_if(usable && (!ccm->iv_set || (ccm->enc && ccm->tag_set)), AES_FINISHED);
}

struct aes_view context_view(const struct context *context)
{
    const PROV_CIPHER_CTX *common = common_part(context);
    const PROV_GCM_CTX *gcm = context->openssl;
    const PROV_CCM_CTX *ccm = context->openssl;
    const PROV_AES_HMAC_SHA_CTX *stitched = context->openssl;
    struct aes_view view = {0};

    if (context->cipher->family <= AES_OCB) {
        view.iv_size = (uint8_t)common->ivlen;
        view.tls_mac_size = (uint16_t)common->tlsmacsize;
        view.flags = flag_if(common->key_set, AES_KEYED) | flag_if(common->pad, AES_PADS) |
                     flag_if(common->tlsversion > 0, AES_IN_RECORD) |
                     flag_if(common->use_bits, AES_COUNTS_BITS);
    }
    if (context->cipher->family == AES_STITCHED) {
        view.tls_aad_pad = (uint16_t)stitched->tls_aad_pad;
        view.flags |= flag_if(stitched->payload_length != NO_PAYLOAD_LENGTH, AES_IN_RECORD);
    } else if (context->cipher->family == AES_GCM) {
        view.iv_size = (uint8_t)gcm->ivlen;
        view.tls_aad_pad = (uint16_t)gcm->tls_aad_pad_sz;
        view.flags = flag_if(gcm->key_set, AES_KEYED) |
                     flag_if(gcm_is_in_record(gcm), AES_IN_RECORD) |
                     flag_if(starts_gcm_data(context), AES_TAKES_AAD);
    } else if (context->cipher->family == AES_SIV) {
        view.flags = flag_if(((const PROV_AES_SIV_CTX *)context->openssl)->ctr != NULL, AES_KEYED);
    } else if (context->cipher->family == AES_CCM) {
        view.iv_size = (uint8_t)(15 - ccm->l);
        view.tls_aad_pad = (uint16_t)ccm->tls_aad_pad_sz;
        view.tag_size = (uint8_t)ccm->m;
        view.flags = ccm_flags(ccm);
    }
    return view;
}

size_t context_held(const struct context *context)
{
    if (context->cipher->family == AES_OCB)
        return ((const PROV_AES_OCB_CTX *)context->openssl)->data_buf_len;
    return context->cipher->family <= AES_CBC ? common_part(context)->bufsz : 0;
}

bool context_is_stream(const struct context *context)
{
    return context->cipher->family >= AES_OFB && context->cipher->family <= AES_CTR;
}

bool context_is_serial(const struct context *context)
{
    enum aes_family family = context->cipher->family;

    return family == AES_CBC ? common_part(context)->enc : family >= AES_OFB && family < AES_CTR;
}

bool context_skips_explicit_iv(const struct context *context)
{
    const PROV_AES_HMAC_SHA_CTX *stitched = context->openssl;

    return (context->cipher == &ciphers[AES_CIPHER_aes128cbc_hmac_sha1] ||
            context->cipher == &ciphers[AES_CIPHER_aes256cbc_hmac_sha1]) &&
           !stitched->base.enc && stitched->payload_length == EVP_AEAD_TLS1_AAD_LEN &&
           (stitched->aux.tls_aad[9] << 8 | stitched->aux.tls_aad[10]) >= TLS1_1_VERSION;
}

size_t context_multiblock_output(const struct context *context)
{
    return ((const PROV_AES_HMAC_SHA_CTX *)context->openssl)->multiblock_encrypt_len;
}

bool context_spend_on_tag(const struct context *context, unsigned char tag[AES_TAG_BYTES])
{
    PROV_GCM_CTX *gcm = context->openssl;
    PROV_CCM_CTX *ccm = context->openssl;

    if (context->cipher->family == AES_CCM)
        return ccm->hw->gettag(ccm, tag, ccm->m);
    gcm->enc = 1; /* so that it writes the tag, and does not compare it */
    return gcm->hw->cipherfinal(gcm, tag);
}

int context_update(const struct context *context, OSSL_FUNC_cipher_update_fn *update,
                   unsigned char *out, size_t *out_size, size_t room, const unsigned char *in,
                   size_t in_size)
{
    PROV_CIPHER_CTX *stream = context_is_stream(context) ? context->openssl : NULL;
    unsigned char *old_mac = stream != NULL ? stream->tlsmac : NULL;
    int result = update(context->openssl, out, out_size, room, in, in_size);

    /* A stream mode points at the TLS MAC in its output, which the next call will not have. If it
     * counts bits, it points past the output. */
    if (stream != NULL && stream->tlsmac != old_mac) {
        OPENSSL_free(old_mac);
        stream->tlsmac = stream->use_bits && context->cipher->family == AES_CFB1
                             ? OPENSSL_zalloc(stream->tlsmacsize)
                             : OPENSSL_memdup(stream->tlsmac, stream->tlsmacsize);
    }
    return result;
}
