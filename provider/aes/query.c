/* Getting a context's parameters. */
#include <stdlib.h>

#include <openssl/params.h>

#include "ccm.h"

#define NOT_A_NUMBER SIZE_MAX
#define MOST_MULTIBLOCK_OUTPUT ((size_t)1 << 24)

/* Applications size buffers and copies by these, so each has a most that the guest may claim. */
static size_t most_for(const struct aes_context *context, enum aes_param id)
{
    switch (id) {
    case AES_PARAM_KEYLEN:
        return context->cipher->key_size;
    case AES_PARAM_IVLEN:
        return context->bounds.iv_size;
    case AES_PARAM_TLS_AAD_PAD:
        return context->view.tls_aad_pad;
    case AES_PARAM_PADDING:
    case AES_PARAM_IV_GENERATED:
        return 1;
    case AES_PARAM_MULTI_INTERLEAVE:
        return 8;
    case AES_PARAM_NUM:
        return 15;
    case AES_PARAM_TAGLEN:
        return AES_TAG_BYTES;
    case AES_PARAM_MULTI_OUT_SIZE:
        return context->multiblock_written;
    case AES_PARAM_MULTI_BUFFER_SIZE:
    case AES_PARAM_MULTI_PACKLEN:
        return MOST_MULTIBLOCK_OUTPUT;
    default:
        return NOT_A_NUMBER;
    }
}

/* The host knows these exactly. */
static bool is_length(enum aes_param id)
{
    return id == AES_PARAM_KEYLEN || id == AES_PARAM_IVLEN || id == AES_PARAM_TLS_AAD_PAD;
}

static bool has_length(enum aes_family family, enum aes_param id)
{
    if (id == AES_PARAM_TLS_AAD_PAD)
        return family == AES_GCM || family == AES_CCM || family == AES_STITCHED;
    return id == AES_PARAM_KEYLEN || (family != AES_SIV && family != AES_GCM_SIV);
}

/* Returns false, having done nothing, unless OpenSSL is sure to succeed and we know with what. */
static bool answer_here(struct aes_context *context, OSSL_PARAM *param)
{
    enum aes_param id = aes_param_of(param);

    /* DTLS asks every cipher for a MAC, though only the generic ones keep it. */
    if (id == AES_PARAM_UNKNOWN ||
        (id == AES_PARAM_TLS_MAC && aes_family_of(context) >= AES_STITCHED))
        return true;
    if (param->data == NULL)
        return false;
    if (is_length(id) && param->data_type == OSSL_PARAM_UNSIGNED_INTEGER && param->data_size > 0)
        return !has_length(aes_family_of(context), id) ||
               OSSL_PARAM_set_size_t(param, most_for(context, id));
    if (id == AES_PARAM_TAG && aes_family_of(context) == AES_CCM)
        return aes_ccm_defer_get_tag(context, param);
    if (id == AES_PARAM_TAG && context->tag_state == AES_TAG_FINAL &&
        param->data_type == OSSL_PARAM_OCTET_STRING && param->data_size > 0 &&
        param->data_size <= AES_TAG_BYTES) {
        memcpy(param->data, context->tag, param->data_size);
        param->return_size = param->data_size;
        return true;
    }
    return false;
}

/* The guest gets a buffer of the same type and size. Nothing of the application's goes with it. */
static bool add_question(const struct aes_context *context, struct aes_script *script,
                         enum aes_param id, const OSSL_PARAM *param)
{
    struct aes_step step = {
        .flags = param->data != NULL ? AES_HAS_INPUT : 0,
        .subject = (uint8_t)id,
        .data_type = param->data_type <= UINT8_MAX ? (uint8_t)param->data_type : 0,
        .size = param->data_size < AES_MOST_PARAM_BYTES ? param->data_size : AES_MOST_PARAM_BYTES,
    };

    return aes_script_add_param(context, script, step, NULL, AES_MOST_PARAM_BYTES);
}

/* The number is checked as the application will read it: in its type, at its full width. */
static bool take_number(struct aes_context *context, enum aes_param id, OSSL_PARAM *param,
                        const struct aes_result *result, bool succeeded)
{
    OSSL_PARAM given = *param;
    size_t number, most = most_for(context, id);

    if (result->written == 0 && (!succeeded || param->data == NULL))
        return true;
    given.data = (void *)result->data;
    if (param->data == NULL || param->data_size > AES_MOST_PARAM_BYTES ||
        !OSSL_PARAM_get_size_t(&given, &number) || number > most ||
        (is_length(id) && number != most))
        return provider_raise_false_reply(context->provider, param->key);
    if (id == AES_PARAM_MULTI_PACKLEN)
        context->multiblock_size = number;
    memcpy(param->data, result->data, param->data_size);
    return true;
}

/* The buffers are whole and zeroed, since the application reads as much as it expects. */
static bool take_pointer(struct aes_context *context, enum aes_param id, OSSL_PARAM *param,
                         const struct aes_result *result)
{
    unsigned char *lent;

    if (id != AES_PARAM_IV && id != AES_PARAM_UPDATED_IV && id != AES_PARAM_TLS_MAC)
        return true;
    if (context->lent == NULL && (context->lent = calloc(1, sizeof *context->lent)) == NULL)
        return provider_raise(context->provider, REASON_NO_MEMORY, NULL);
    lent = id == AES_PARAM_TLS_MAC ? context->lent->tls_mac
           : id == AES_PARAM_IV    ? context->lent->iv
                                   : context->lent->updated_iv;
    memcpy(lent, result->data, AES_MOST_PARAM_BYTES);
    /* Before its first record, OpenSSL has no MAC to point to. */
    *(unsigned char **)param->data = id == AES_PARAM_TLS_MAC && result->written == 0 ? NULL : lent;
    return true;
}

static bool take_result(struct aes_context *context, enum aes_param id, OSSL_PARAM *param,
                        const struct aes_result *result, bool succeeded)
{
    bool answered = result->return_size != OSSL_PARAM_UNMODIFIED;
    bool pointer = param->data_type == OSSL_PARAM_OCTET_PTR;
    size_t room = param->data_size, most_stated;

    if (id == AES_PARAM_TLS_IV_GEN && (room == 0 || room > context->bounds.iv_size))
        room = context->bounds.iv_size;
    if (param->data == NULL || param->data_type == OSSL_PARAM_UTF8_PTR)
        room = 0;
    /* A failed call states the size that it would need. */
    most_stated = succeeded && !pointer && param->data != NULL ? room : AES_MOST_PARAM_BYTES;
    if (result->written > AES_MOST_PARAM_BYTES || (!pointer && result->written > room) ||
        (answered &&
         (result->return_size > AES_MOST_PARAM_BYTES || result->return_size > most_stated)))
        return provider_raise_false_reply(context->provider, "length");
    if (answered)
        param->return_size = result->return_size;
    if (most_for(context, id) != NOT_A_NUMBER)
        return !answered || take_number(context, id, param, result, succeeded);
    if (pointer)
        return !answered || param->data == NULL || take_pointer(context, id, param, result);
    if (result->written > 0)
        memcpy(param->data, result->data, result->written);
    return true;
}

static int ask_guest(struct aes_context *context, OSSL_PARAM params[])
{
    OSSL_PARAM *asked[AES_MOST_PARAMS];
    unsigned count = 0;
    struct aes_script script;
    union aes_answer answer;

    aes_script_start(&script);
    for (OSSL_PARAM *param = params; param->key != NULL; param++) {
        enum aes_param id = aes_param_of(param);

        if (id == AES_PARAM_UNKNOWN)
            continue;
        if (!add_question(context, &script, id, param))
            return 0;
        asked[count++] = param;
    }
    aes_script_add(&script, (struct aes_step){.op = AES_OP_GET}, NULL, 0);
    if (!aes_cross(context, &script, &answer))
        return 0;
    for (unsigned i = 0; i < count; i++) {
        if (!take_result(context, aes_param_of(asked[i]), asked[i], &answer.reply.results[i],
                         answer.reply.succeeded != 0))
            return 0;
    }
    return answer.reply.succeeded != 0;
}

int aes_get_params(void *cctx, OSSL_PARAM params[])
{
    if (params == NULL || params[0].key == NULL)
        return 1;
    return (params[1].key == NULL && answer_here(cctx, params)) || ask_guest(cctx, params);
}
