#include "ccm.h"

#define LEAST_TAG_BYTES 4

static bool has(const struct aes_context *context, enum aes_view_flag flag)
{
    return (context->view.flags & flag) != 0;
}

static bool is_tag(const OSSL_PARAM *param)
{
    return param->data_type == OSSL_PARAM_OCTET_STRING && param->data_size >= LEAST_TAG_BYTES &&
           param->data_size <= AES_TAG_BYTES && param->data_size % 2 == 0;
}

bool aes_ccm_defer_data(struct aes_context *context, struct aes_step step, const void *input)
{
    if (step.op == AES_OP_FINAL)
        return has(context, AES_FINISHED);
    if (step.op != AES_OP_UPDATE || (step.flags & AES_HAS_OUTPUT) != 0 || step.spare_output < 0 ||
        !has(context, input == NULL ? AES_TAKES_LENGTH : AES_TAKES_AAD) ||
        (input != NULL && step.size > AES_MOST_PARAM_BYTES))
        return false;
    if (!aes_defer_step(context, step, input, input != NULL ? step.size : 0))
        return false;
    context->view.flags |= AES_TAKES_AAD;
    aes_forget_tag(context);
    return true;
}

bool aes_ccm_defer_set_tag(struct aes_context *context, const struct aes_script *script,
                           const OSSL_PARAM *tag)
{
    return (tag->data == NULL || !context->encrypting) && is_tag(tag) && aes_defer(context, script);
}

bool aes_ccm_defer_get_tag(struct aes_context *context, OSSL_PARAM *tag)
{
    struct aes_step question = {
        .op = AES_OP_PARAM,
        .flags = AES_HAS_INPUT,
        .subject = AES_PARAM_TAG,
        .data_type = OSSL_PARAM_OCTET_STRING,
        .size = tag->data_size,
    };
    struct aes_script script;

    if (context->tag_state != AES_TAG_FINAL || !is_tag(tag) ||
        tag->data_size != context->view.tag_size)
        return false;
    /* OpenSSL must still be asked, since that ends the message. */
    aes_script_start(&script);
    aes_script_add(&script, question, NULL, AES_TAG_BYTES);
    aes_script_add(&script, (struct aes_step){.op = AES_OP_GET}, NULL, 0);
    if (!aes_defer(context, &script))
        return false;
    memcpy(tag->data, context->tag, tag->data_size);
    context->view.flags &= ~(AES_TAKES_LENGTH | AES_TAKES_AAD);
    aes_forget_tag(context);
    return true;
}

void aes_ccm_note_init(struct aes_context *context, bool has_iv)
{
    context->view.flags &= ~AES_FINISHED;
    if (has_iv && has(context, AES_TAKES_IV))
        context->view.flags |= AES_TAKES_LENGTH;
}
