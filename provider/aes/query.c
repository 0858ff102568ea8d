/* Getting a context's parameters. */
#include <stdlib.h>

#include <openssl/err.h>
#include <openssl/params.h>
#include <openssl/proverr.h>

#include "script.h"

#define NOT_A_NUMBER 0
#define MOST_MULTIBLOCK_OUTPUT ((size_t)1 << 24)

/* Applications size buffers and copies by these, so each has a most that the guest may claim. */
static size_t most_for(enum aes_param id)
{
    switch (id) {
    case AES_PARAM_PADDING:
    case AES_PARAM_IV_GENERATED:
        return 1;
    case AES_PARAM_MULTI_INTERLEAVE:
        return 8;
    case AES_PARAM_NUM:
        return 15;
    case AES_PARAM_TAGLEN:
        return AES_TAG_BYTES;
    case AES_PARAM_MULTI_BUFFER_SIZE:
    case AES_PARAM_MULTI_PACKLEN:
    case AES_PARAM_MULTI_OUT_SIZE:
        return MOST_MULTIBLOCK_OUTPUT;
    default:
        return NOT_A_NUMBER;
    }
}

static bool give_number(const struct aes_context *context, OSSL_PARAM *param, enum aes_param id,
                        size_t number)
{
    bool narrow = id == AES_PARAM_PADDING || id == AES_PARAM_NUM || id == AES_PARAM_IV_GENERATED ||
                  id == AES_PARAM_MULTI_INTERLEAVE || id == AES_PARAM_MULTI_PACKLEN;

    return (narrow ? OSSL_PARAM_set_uint(param, (unsigned)number)
                   : OSSL_PARAM_set_size_t(param, number)) ||
           provider_raise(context->provider,
                          ERR_PACK(ERR_LIB_PROV, 0, PROV_R_FAILED_TO_SET_PARAMETER), NULL);
}

static bool has_final_tag(const struct aes_context *context, const OSSL_PARAM *param)
{
    return context->tag_state == AES_TAG_FINAL && param->data_type == OSSL_PARAM_OCTET_STRING &&
           param->data != NULL && param->data_size > 0 && param->data_size <= AES_TAG_BYTES;
}

static bool is_known_here(const struct aes_context *context, enum aes_param id,
                          const OSSL_PARAM *param)
{
    return id == AES_PARAM_KEYLEN || id == AES_PARAM_IVLEN || id == AES_PARAM_TLS_AAD_PAD ||
           id == AES_PARAM_UNKNOWN || (id == AES_PARAM_TAG && has_final_tag(context, param));
}

static bool answer_here(const struct aes_context *context, enum aes_param id, OSSL_PARAM *param)
{
    enum aes_family family = aes_family_of(context);

    if (id == AES_PARAM_KEYLEN)
        return give_number(context, param, id, context->cipher->key_size);
    if (id == AES_PARAM_IVLEN && family != AES_SIV && family != AES_GCM_SIV)
        return give_number(context, param, id, context->bounds.iv_size);
    if (id == AES_PARAM_TLS_AAD_PAD &&
        (family == AES_GCM || family == AES_CCM || family == AES_STITCHED))
        return give_number(context, param, id, context->view.tls_aad_pad);
    if (id == AES_PARAM_TAG) {
        memcpy(param->data, context->tag, param->data_size);
        param->return_size = param->data_size;
    }
    return true;
}

/* Numbers are asked for at full width, and converted here. Nothing of the application's buffer
 * goes to the guest. */
static bool add_question(const struct aes_context *context, struct aes_script *script,
                         enum aes_param id, const OSSL_PARAM *param)
{
    struct aes_step step = {.flags = AES_HAS_INPUT, .subject = (uint8_t)id};

    if (most_for(id) != NOT_A_NUMBER) {
        step.data_type = OSSL_PARAM_UNSIGNED_INTEGER;
        step.size = sizeof(uint64_t);
        return aes_script_add_param(context, script, step, NULL, sizeof(uint64_t));
    }
    step.flags = param->data != NULL ? AES_HAS_INPUT : 0;
    step.data_type = param->data_type <= UINT8_MAX ? (uint8_t)param->data_type : 0;
    step.size = param->data_size < AES_MOST_PARAM_BYTES ? param->data_size : AES_MOST_PARAM_BYTES;
    return aes_script_add_param(context, script, step, NULL, AES_MOST_PARAM_BYTES);
}

static bool take_number(struct aes_context *context, enum aes_param id, OSSL_PARAM *param,
                        const struct aes_result *result)
{
    uint64_t number;

    memcpy(&number, result->data, sizeof number);
    if (number > (id == AES_PARAM_MULTI_OUT_SIZE ? context->multiblock_size : most_for(id)))
        return provider_raise_false_reply(context->provider, param->key);
    if (id == AES_PARAM_MULTI_PACKLEN)
        context->multiblock_size = number;
    return give_number(context, param, id, number);
}

/* The buffers are whole and zeroed, since the application reads as much as it expects. */
static bool take_pointer(struct aes_context *context, enum aes_param id, OSSL_PARAM *param,
                         const struct aes_result *result)
{
    unsigned char *lent;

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

    if (most_for(id) != NOT_A_NUMBER)
        return !answered || take_number(context, id, param, result);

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
    if (pointer)
        return !answered || param->data == NULL || take_pointer(context, id, param, result);
    if (result->written > 0)
        memcpy(param->data, result->data, result->written);
    return true;
}

static int ask_guest(struct aes_context *context, OSSL_PARAM params[])
{
    OSSL_PARAM *asked[AES_MOST_PARAMS];
    struct aes_script script;
    union aes_answer answer;

    aes_script_start(&script);
    for (OSSL_PARAM *param = params; param->key != NULL; param++) {
        enum aes_param id = aes_param_of(param);

        if (id != AES_PARAM_TAG && is_known_here(context, id, param)) {
            if (!answer_here(context, id, param))
                return 0;
        } else {
            if (!add_question(context, &script, id, param))
                return 0;
            asked[script.param_count - 1] = param;
        }
    }
    aes_script_add(&script, (struct aes_step){.op = AES_OP_GET}, NULL, 0);
    if (!aes_cross(context, &script, &answer))
        return 0;
    for (unsigned i = 0; i < script.param_count; i++) {
        if (!take_result(context, aes_param_of(asked[i]), asked[i], &answer.reply.results[i],
                         answer.reply.succeeded != 0))
            return 0;
    }
    return answer.reply.succeeded != 0;
}

int aes_get_params(void *cctx, OSSL_PARAM params[])
{
    enum aes_param id;

    if (params == NULL || params[0].key == NULL)
        return 1;
    id = aes_param_of(params);
    if (params[1].key == NULL && is_known_here(cctx, id, params))
        return answer_here(cctx, id, params);
    return ask_guest(cctx, params);
}
