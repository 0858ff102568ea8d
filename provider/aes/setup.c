/* The calls that set a context up: init, and setting parameters. */
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/params.h>
#include <openssl/prov_ssl.h>
#include <openssl/proverr.h>

#include "ccm.h"

#define TLS_AAD_SIZE ((size_t)EVP_AEAD_TLS1_AAD_LEN)
#define MOST_MULTIBLOCK_INPUT ((size_t)8 * 16384)

/* One init or set, as it is being written. */
struct setup {
    struct aes_context *context;
    bool restarts, encrypting;
    struct aes_bounds proposed;          /* if OpenSSL accepts it all */
    unsigned __int128 proposed_iv_sizes; /* a bit for each; one call can give GCM several */
    struct virtine_stream multiblock;
    unsigned char *tls_aad; /* the application's, which a stitched cipher amends */
    unsigned tls_aad_index;
    struct aes_script script;
};

static void start(struct setup *setup, struct aes_context *context)
{
    setup->context = context;
    setup->restarts = false;
    setup->encrypting = context->encrypting;
    setup->proposed = context->bounds;
    setup->proposed_iv_sizes = 0;
    setup->multiblock = (struct virtine_stream){.overlap = true};
    setup->tls_aad = NULL;
    aes_script_start(&setup->script);
}

static bool has_variable_iv(enum aes_family family)
{
    return family == AES_GCM || family == AES_CCM || family == AES_OCB;
}

/* Reads a number as OpenSSL will, leaving any complaint to OpenSSL. */
static bool peek(const OSSL_PARAM *param, size_t *number)
{
    bool read;

    if (param->data == NULL)
        return false;
    if (param->data_type == OSSL_PARAM_UNSIGNED_INTEGER &&
        (param->data_size == sizeof(uint32_t) || param->data_size == sizeof(uint64_t)))
        return OSSL_PARAM_get_size_t(param, number);
    ERR_set_mark();
    read = OSSL_PARAM_get_size_t(param, number);
    ERR_pop_to_mark();
    return read;
}

/* OpenSSL refuses any other size. */
static void propose_iv_size(struct setup *setup, size_t size)
{
    if (size == 0 || size > AES_MOST_PARAM_BYTES)
        return;
    setup->proposed.iv_size = size;
    setup->proposed_iv_sizes |= (unsigned __int128)1 << (size - 1);
}

static void propose(struct setup *setup, enum aes_param id, const OSSL_PARAM *param)
{
    enum aes_family family = aes_family_of(setup->context);
    bool generic = family <= AES_CTR;
    size_t number;

    if (id == AES_PARAM_IVLEN && has_variable_iv(family) && peek(param, &number))
        propose_iv_size(setup, number);
    else if (id == AES_PARAM_PADDING && generic && peek(param, &number))
        setup->proposed.pads = number != 0;
    else if (id == AES_PARAM_USE_BITS && generic && peek(param, &number))
        setup->proposed.counts_bits = number != 0;
    else if (id == AES_PARAM_TLS_VERSION && generic && peek(param, &number))
        setup->proposed.in_tls = number != 0;
    else if (id == AES_PARAM_TLS_MAC_SIZE && generic && peek(param, &number))
        setup->proposed.tls_mac_size = number;

    if (id == AES_PARAM_TLS_AAD && (family == AES_GCM || family == AES_CCM))
        setup->proposed.explicit_iv_size = EVP_GCM_TLS_EXPLICIT_IV_LEN;
    else if (id == AES_PARAM_TLS_VERSION && (family == AES_CBC || family == AES_STITCHED) &&
             peek(param, &number))
        setup->proposed.explicit_iv_size =
            number > TLS1_VERSION || number == DTLS1_BAD_VER ? setup->context->cipher->iv_size : 0;
}

/* Bytes of the parameter's data that OpenSSL may read. Anything longer it refuses unread. */
static size_t payload_size(const struct setup *setup, enum aes_param id, const OSSL_PARAM *param)
{
    if (param->data == NULL || id == AES_PARAM_UNKNOWN || id == AES_PARAM_MAC_KEY ||
        id == AES_PARAM_MULTI_IN || id == AES_PARAM_MULTI_OUT ||
        param->data_type == OSSL_PARAM_OCTET_PTR || param->data_type == OSSL_PARAM_UTF8_PTR)
        return 0;
    if (id == AES_PARAM_TLS_IV_FIXED && param->data_size == SIZE_MAX)
        return aes_family_of(setup->context) == AES_GCM ? setup->proposed.iv_size : 0;
    if (id == AES_PARAM_MULTI_AAD) /* its size is that of the records, not its own */
        return param->data_size >= TLS_AAD_SIZE ? TLS_AAD_SIZE : 0;
    if (param->data_type == OSSL_PARAM_UTF8_STRING)
        return strnlen(param->data, AES_MOST_PARAM_BYTES - 1) + 1;
    return param->data_size <= AES_MOST_PARAM_BYTES ? param->data_size : 0;
}

/* OpenSSL would write outside its context with these IVs, and we have no room for such a MAC. */
static bool is_too_long(const struct setup *setup, enum aes_param id, const OSSL_PARAM *param)
{
    const struct aes_context *context = setup->context;

    if (id == AES_PARAM_TLS_MAC_SIZE)
        return setup->proposed.tls_mac_size > AES_MOST_PARAM_BYTES;
    if (aes_family_of(context) != AES_GCM || param->data_type != OSSL_PARAM_OCTET_STRING)
        return false;
    if (id == AES_PARAM_TLS_IV_INV)
        return param->data_size > setup->proposed.iv_size;
    return id == AES_PARAM_TLS_IV_FIXED && param->data_size != SIZE_MAX &&
           param->data_size > (setup->encrypting ? setup->proposed.iv_size : AES_MOST_PARAM_BYTES);
}

/* The data of these does not travel in the script. */
static void attach_stitched(struct setup *setup, enum aes_param id, const OSSL_PARAM *param)
{
    if (id == AES_PARAM_MAC_KEY) {
        setup->script.mac_key = param->data;
        setup->script.mac_key_size = param->data_size;
    } else if (id == AES_PARAM_MULTI_IN && param->data_size <= MOST_MULTIBLOCK_INPUT) {
        setup->multiblock.in = param->data;
        setup->multiblock.in_size = param->data_size;
    } else if (id == AES_PARAM_MULTI_OUT) {
        setup->multiblock.out = param->data;
        setup->multiblock.out_capacity = setup->context->multiblock_size;
        setup->script.data = &setup->multiblock;
    } else if (id == AES_PARAM_TLS_AAD && param->data_size == TLS_AAD_SIZE) {
        setup->tls_aad = param->data;
        setup->tls_aad_index = setup->script.param_count;
    }
}

static bool add_params(struct setup *setup, const OSSL_PARAM *params)
{
    const struct aes_context *context = setup->context;
    bool seen[AES_PARAM_UNKNOWN + 1] = {false};

    for (const OSSL_PARAM *param = params; param != NULL && param->key != NULL; param++) {
        enum aes_param id = aes_param_of(param);
        struct aes_step step = {
            .flags = param->data != NULL ? AES_HAS_INPUT : 0,
            .subject = (uint8_t)id,
            .data_type = param->data_type <= UINT8_MAX ? (uint8_t)param->data_type : 0,
            .size = param->data_size,
        };

        /* That there are parameters at all matters to SIV, so the first always goes. Only GCM looks
         * at a repeated one. */
        if (param != params &&
            (id == AES_PARAM_UNKNOWN || (aes_family_of(context) != AES_GCM && seen[id])))
            continue;
        seen[id] = true;
        propose(setup, id, param);
        if (is_too_long(setup, id, param))
            return provider_raise(context->provider,
                                  ERR_PACK(ERR_LIB_PROV, 0, PROV_R_FAILED_TO_GET_PARAMETER),
                                  "%s is too long", param->key);
        if (aes_family_of(context) == AES_STITCHED && param->data != NULL &&
            param->data_type == OSSL_PARAM_OCTET_STRING)
            attach_stitched(setup, id, param);
        if (!aes_script_add_param(context, &setup->script, step, param->data,
                                  payload_size(setup, id, param)))
            return false;
    }
    return true;
}

/* A call that fails may have taken effect in part. The guest may say which, but can only choose
 * between what the application had and what it asked for. */
static void settle_bounds(const struct setup *setup, const struct aes_reply *reply)
{
    struct aes_bounds *bounds = &setup->context->bounds;
    const struct aes_bounds *proposed = &setup->proposed;
    const struct aes_view *view = &reply->view;
    bool all = reply->succeeded != 0;

    if (all)
        bounds->iv_size = proposed->iv_size;
    else if (view->iv_size - 1U < AES_MOST_PARAM_BYTES &&
             (setup->proposed_iv_sizes >> (view->iv_size - 1) & 1) != 0)
        bounds->iv_size = view->iv_size;
    if (all || view->tls_mac_size == proposed->tls_mac_size)
        bounds->tls_mac_size = proposed->tls_mac_size;
    if (all || ((view->flags & AES_PADS) != 0) == proposed->pads)
        bounds->pads = proposed->pads;
    if (all || ((view->flags & AES_COUNTS_BITS) != 0) == proposed->counts_bits)
        bounds->counts_bits = proposed->counts_bits;
    if (all || ((view->flags & AES_IN_RECORD) != 0) == proposed->in_tls)
        bounds->in_tls = proposed->in_tls;
    if (all || proposed->explicit_iv_size == 0)
        bounds->explicit_iv_size = proposed->explicit_iv_size;
}

/* Even an init that OpenSSL refuses has this effect. */
static void note_restart(const struct setup *setup)
{
    setup->context->encrypting = setup->encrypting;
    setup->context->held = 0;
}

static int cross(struct setup *setup)
{
    struct aes_context *context = setup->context;
    const struct virtine_stream *records = &setup->multiblock;
    union aes_answer answer;

    if (!aes_cross(context, &setup->script, &answer))
        return 0;
    if (setup->restarts)
        note_restart(setup);
    if (setup->script.param_count > 0)
        context->given_tag_size = 0;
    settle_bounds(setup, &answer.reply);
    if (setup->tls_aad != NULL && setup->encrypting) /* the record's length */
        memcpy(setup->tls_aad + TLS_AAD_SIZE - 2,
               answer.reply.results[setup->tls_aad_index].data + TLS_AAD_SIZE - 2, 2);
    if (answer.reply.succeeded && setup->script.data != NULL)
        context->multiblock_written = records->out_size;
    /* libssl sends as many bytes as it was told to expect, whatever is in its buffer. */
    if (answer.reply.succeeded && records->out_size < records->out_capacity)
        memset((unsigned char *)records->out + records->out_size, 0,
               records->out_capacity - records->out_size);
    return answer.reply.succeeded != 0;
}

static int init(struct aes_context *context, bool encrypt, const unsigned char *key,
                size_t key_size, const unsigned char *iv, size_t iv_size, const OSSL_PARAM params[])
{
    enum aes_family family = aes_family_of(context);
    struct aes_step step = {
        .op = AES_OP_INIT,
        .flags = (iv != NULL ? AES_HAS_INPUT : 0) | (key != NULL ? AES_HAS_KEY : 0) |
                 (encrypt ? AES_ENCRYPT : 0),
        .size = iv_size,
    };
    struct setup setup;

    start(&setup, context);
    if (iv != NULL && (family == AES_GCM || family == AES_OCB))
        propose_iv_size(&setup, iv_size);
    setup.encrypting = encrypt;
    if (!add_params(&setup, params))
        return 0;
    aes_script_add(&setup.script, step, iv,
                   iv != NULL && iv_size <= AES_MOST_PARAM_BYTES ? iv_size : 0);
    setup.restarts = true;

    if (key == NULL && setup.script.param_count == 0 &&
        (iv == NULL || iv_size == context->bounds.iv_size) && aes_defer(context, &setup.script)) {
        note_restart(&setup);
        aes_forget_tag(context);
        if (family == AES_GCM && iv != NULL &&
            (context->view.flags & (AES_KEYED | AES_IN_RECORD)) == AES_KEYED)
            context->view.flags |= AES_TAKES_AAD;
        if (family == AES_CCM)
            aes_ccm_note_init(context, iv != NULL);
        return 1;
    }
    setup.script.key = key;
    setup.script.key_size = key_size;
    return cross(&setup);
}

int aes_encrypt_init(void *cctx, const unsigned char *key, size_t keylen, const unsigned char *iv,
                     size_t ivlen, const OSSL_PARAM params[])
{
    return init(cctx, true, key, keylen, iv, ivlen, params);
}

int aes_decrypt_init(void *cctx, const unsigned char *key, size_t keylen, const unsigned char *iv,
                     size_t ivlen, const OSSL_PARAM params[])
{
    return init(cctx, false, key, keylen, iv, ivlen, params);
}

static bool is_bytes(const OSSL_PARAM *param, size_t least, size_t most)
{
    return param->data_type == OSSL_PARAM_OCTET_STRING && param->data != NULL &&
           param->data_size >= least && param->data_size <= most;
}

/* Is the record, whose length ends the AAD, long enough for its explicit IV and its tag? */
static bool holds_gcm_record(const struct aes_context *context, const unsigned char *aad)
{
    return (aad[TLS_AAD_SIZE - 2] << 8 | aad[TLS_AAD_SIZE - 1]) >=
           EVP_GCM_TLS_EXPLICIT_IV_LEN + (context->encrypting ? 0 : EVP_GCM_TLS_TAG_LEN);
}

/* Puts off the setting of one parameter, if OpenSSL is sure to accept it. */
static bool defer_set(struct setup *setup, const OSSL_PARAM *param)
{
    struct aes_context *context = setup->context;
    bool gcm = aes_family_of(context) == AES_GCM;
    size_t number;

    switch (aes_param_of(param)) {
    case AES_PARAM_PADDING:
        return peek(param, &number) && number <= UINT_MAX && aes_defer(context, &setup->script);
    case AES_PARAM_IVLEN:
        if (!gcm || !peek(param, &number) || number == 0 || number > AES_MOST_PARAM_BYTES ||
            !aes_defer(context, &setup->script))
            return false;
        if (number != context->bounds.iv_size) {
            context->view.flags &= ~AES_TAKES_AAD;
            aes_forget_tag(context);
        }
        return true;
    case AES_PARAM_TAG:
        if (aes_family_of(context) == AES_CCM)
            return aes_ccm_defer_set_tag(context, &setup->script, param);
        if (!gcm || context->encrypting || !is_bytes(param, 1, AES_TAG_BYTES) ||
            !aes_defer(context, &setup->script))
            return false;
        memcpy(context->given_tag, param->data, param->data_size);
        context->given_tag_size = param->data_size;
        return true;
    case AES_PARAM_TLS_AAD:
        if (!gcm || !is_bytes(param, TLS_AAD_SIZE, TLS_AAD_SIZE) ||
            !holds_gcm_record(context, param->data) || !aes_defer(context, &setup->script))
            return false;
        context->view.flags = (context->view.flags | AES_IN_RECORD) & ~AES_TAKES_AAD;
        context->view.tls_aad_pad = EVP_GCM_TLS_TAG_LEN;
        context->given_tag_size = 0;
        aes_forget_tag(context);
        return true;
    default:
        return false;
    }
}

int aes_set_params(void *cctx, const OSSL_PARAM params[])
{
    struct setup setup;

    if (params == NULL || params[0].key == NULL)
        return 1;
    start(&setup, cctx);
    if (!add_params(&setup, params))
        return 0;
    aes_script_add(&setup.script, (struct aes_step){.op = AES_OP_SET}, NULL, 0);
    if (params[1].key != NULL || !defer_set(&setup, params))
        return cross(&setup);
    setup.context->bounds = setup.proposed;
    return 1;
}
