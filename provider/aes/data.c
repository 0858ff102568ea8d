/* The calls that take data: update, final and cipher. */
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/proverr.h>

#include "ccm.h"

#define BLOCK ((size_t)16)
/* What one crossing carries for the modes that stream. */
#define CHUNK ((size_t)256 * 1024)
#define MOST_AT_ONCE ((size_t)256 << 20)

struct call {
    enum aes_op op;
    unsigned char *out;
    size_t room; /* as the caller states it */
    const unsigned char *in;
    size_t size; /* of the input; in bits, if CFB1 is counting them */
};

enum outcome {
    BROKE_DOWN,
    REFUSED,
    DONE
};

static size_t min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool counts_bits(const struct aes_context *context)
{
    return aes_family_of(context) == AES_CFB1 && context->bounds.counts_bits;
}

static size_t in_bytes(const struct aes_context *context, size_t size)
{
    return counts_bits(context) ? size / 8 + (size % 8 != 0) : size;
}

static bool holds_blocks(const struct aes_context *context)
{
    return aes_family_of(context) <= AES_CBC || aes_family_of(context) == AES_OCB;
}

static bool is_final(const struct aes_context *context, const struct call *call)
{
    return call->op == AES_OP_FINAL ||
           (call->op == AES_OP_CIPHER && call->in == NULL && aes_family_of(context) == AES_OCB);
}

/* An empty update needs no input, and gives the block that was held back if padding is now off. */
static bool has_input(const struct aes_context *context, const struct call *call)
{
    return call->in != NULL || (aes_family_of(context) <= AES_CBC && call->op == AES_OP_UPDATE &&
                                call->size == 0 && !context->bounds.in_tls);
}

/* What a block mode will hold once it has taken this update. */
static size_t held_after(const struct aes_context *context, const struct call *call)
{
    size_t total = context->held + call->size;
    bool may_be_padding =
        aes_family_of(context) != AES_OCB && context->bounds.pads && !context->encrypting;

    return total % BLOCK == 0 && total > 0 && may_be_padding ? BLOCK : total % BLOCK;
}

/* The most bytes that OpenSSL's own provider would write. EVP states a block more room than many
 * applications give, so that is no bound to hold a guest to. */
static size_t most_output(const struct aes_context *context, const struct call *call)
{
    enum aes_family family = aes_family_of(context);
    bool pads = family <= AES_CBC && context->bounds.pads && context->encrypting;

    if (call->out == NULL)
        return 0;
    if (is_final(context, call))
        return holds_blocks(context) ? min(call->room, pads ? BLOCK : context->held) : 0;
    if (!has_input(context, call))
        return 0;
    if (family == AES_WRAP && context->encrypting)
        return (call->size + 7) / 8 * 8 + 8;
    if (!holds_blocks(context) || call->op == AES_OP_CIPHER)
        return in_bytes(context, call->size);
    if (context->bounds.in_tls)
        return min(call->room, pads ? call->size / BLOCK * BLOCK + BLOCK : call->size);
    return context->held + call->size - held_after(context, call);
}

static bool is_believable(const struct aes_context *context, const struct call *call,
                          const struct virtine_stream *data, size_t output_size)
{
    size_t skipped =
        call->op == AES_OP_UPDATE && !context->encrypting ? context->bounds.explicit_iv_size : 0;

    /* OpenSSL's key wrapping reports failure so, and EVP knows it. */
    if (aes_family_of(context) == AES_WRAP && output_size == SIZE_MAX)
        return true;
    /* With no buffers, the size is only an echo of the input's, or an estimate. */
    if (call->out == NULL)
        return output_size <= call->size + 2 * BLOCK;
    if (!has_input(context, call) && !is_final(context, call))
        return output_size <= call->size;
    if (skipped > 0 && output_size > call->size - min(skipped, call->size))
        return false;
    return in_bytes(context, output_size) <= data->out_size;
}

static void keep_count(struct aes_context *context, const struct call *call)
{
    if (aes_family_of(context) == AES_GCM_SIV && call->out == NULL && call->in != NULL)
        context->buffered_aad = call->size == 0 ? 0 : context->buffered_aad + call->size;
    if (is_final(context, call))
        context->held = 0;
    else if (holds_blocks(context) && call->op == AES_OP_UPDATE && call->out != NULL &&
             !context->bounds.in_tls)
        context->held = held_after(context, call);
}

static struct aes_step step_for(const struct call *call)
{
    int spare = call->room >= call->size ? (int)min(call->room - call->size, INT16_MAX)
                                         : -(int)min(call->size - call->room, INT16_MAX);

    return (struct aes_step){
        .op = call->op,
        .flags = (call->in != NULL ? AES_HAS_INPUT : 0) | (call->out != NULL ? AES_HAS_OUTPUT : 0) |
                 (call->in == call->out ? AES_IN_PLACE : 0),
        .spare_output = (int16_t)spare,
        .size = call->size,
    };
}

/* Output that OpenSSL may leave as it was, though it lies among what comes back: the rest of CFB1's
 * last byte, and the place of the explicit IV in a record that a stitched cipher decrypts. */
struct spared {
    unsigned char *place;
    size_t size;
    unsigned char mask, bytes[BLOCK];
};

static struct spared spare(const struct aes_context *context, const struct call *call, size_t most)
{
    struct spared spared = {0};

    if (counts_bits(context) && most > 0)
        spared = (struct spared){call->out + most - 1, 1, (1U << (-call->size % 8)) - 1, {0}};
    else if (aes_family_of(context) == AES_STITCHED && call->out != call->in && most >= BLOCK)
        spared = (struct spared){call->out, BLOCK, UINT8_MAX, {0}};
    if (spared.size > 0)
        memcpy(spared.bytes, spared.place, spared.size);
    return spared;
}

static void put_back(const struct aes_context *context, const struct spared *spared)
{
    if (spared->size == BLOCK && (context->view.flags & AES_SKIPPED_IV) == 0)
        return;
    for (size_t i = 0; i < spared->size; i++)
        spared->place[i] = (spared->place[i] & ~spared->mask) | (spared->bytes[i] & spared->mask);
}

/* One call, one crossing. */
static enum outcome cross(struct aes_context *context, const struct call *call, size_t *output_size)
{
    struct virtine_stream data = {
        .in = call->in,
        .in_size = call->in != NULL ? in_bytes(context, call->size) : 0,
        .out = call->out,
        .out_capacity = most_output(context, call),
        .overlap = true,
    };
    struct spared spared = spare(context, call, data.out_capacity);
    struct aes_script script;
    union aes_answer answer;
    bool believable;

    aes_script_start(&script);
    aes_script_add(&script, step_for(call), NULL, 0);
    script.data = &data;
    if (aes_family_of(context) == AES_GCM_SIV && call->out == NULL)
        script.state_growth = data.in_size;
    if (!aes_cross(context, &script, &answer))
        return BROKE_DOWN;
    if (context->tag_state == AES_TAG_UNKNOWN && (call->in == NULL || call->out != NULL))
        context->given_tag_size = 0;
    if (data.out_size == data.out_capacity)
        put_back(context, &spared);
    believable = is_believable(context, call, &data, answer.reply.output_size);
    if (aes_family_of(context) == AES_GCM) /* its TLS AAD lasts for one call */
        context->bounds.explicit_iv_size = 0;
    if (aes_family_of(context) == AES_OCB && is_final(context, call) && data.out_size > 0)
        context->held = 0; /* even if the tag is wrong */
    if (!answer.reply.succeeded)
        return REFUSED;
    if (!believable) {
        if (data.out_size > 0)
            explicit_bzero(call->out, data.out_size);
        (void)provider_raise_false_reply(context->provider, "length");
        return BROKE_DOWN;
    }
    keep_count(context, call);
    *output_size = answer.reply.output_size;
    return DONE;
}

/* If a guest breaks down half way, the context goes back to where it was and no output is left. */
static enum outcome cross_in_chunks(struct aes_context *context, const struct call *call,
                                    size_t *output_size)
{
    size_t unit = counts_bits(context) ? 8 : 1, done = 0, produced = 0;
    struct aes_context *before = aes_copy(context);
    enum outcome outcome = before != NULL ? DONE : BROKE_DOWN;

    while (outcome == DONE && done < call->size) {
        struct call chunk = {
            .op = call->op,
            .out = call->out != NULL ? call->out + produced / unit : NULL,
            .in = call->in + done / unit,
            .size = min(call->size - done, CHUNK * unit),
        };
        size_t chunk_output = 0;

        chunk.room = chunk.size + (call->room - call->size);
        outcome = cross(context, &chunk, &chunk_output);
        done += chunk.size;
        produced += chunk_output;
    }
    if (outcome == DONE) {
        *output_size = produced;
    } else if (outcome == BROKE_DOWN && before != NULL) {
        struct aes_context after = *context;

        *context = *before;
        *before = after;
        context->lent = after.lent;
        before->lent = NULL;
        if (call->out != NULL)
            explicit_bzero(call->out, produced / unit);
    }
    aes_free(before);
    return outcome;
}

static bool can_be_split(const struct aes_context *context, const struct call *call)
{
    enum aes_family family = aes_family_of(context);

    return (aes_family_streams(family) || (family == AES_STITCHED && call->size % BLOCK == 0)) &&
           (context->view.flags & AES_IN_RECORD) == 0 && !context->bounds.in_tls &&
           call->room >= call->size;
}

/* GCM's associated data can wait, and so can the end of a message whose tag is already here. */
static bool defer_gcm(struct aes_context *context, const struct call *call, int *result)
{
    bool ends = call->in == NULL && call->size == 0 && call->op != AES_OP_UPDATE;
    struct aes_step step = step_for(call);

    if (call->in != NULL && call->out == NULL && (context->view.flags & AES_TAKES_AAD) != 0 &&
        call->size <= min(call->room, AES_MOST_PARAM_BYTES)) {
        *result = 1;
        return aes_defer_step(context, step, call->in, call->size);
    }
    if (!ends || context->tag_state != AES_TAG_IF_FINISHED ||
        (!context->encrypting && context->given_tag_size == 0))
        return false;
    step.flags |= AES_MAY_FAIL;
    if (!aes_defer_step(context, step, NULL, 0))
        return false;
    if (context->encrypting) {
        context->tag_state = AES_TAG_FINAL;
        *result = 1;
    } else {
        *result = CRYPTO_memcmp(context->tag, context->given_tag, context->given_tag_size) == 0;
        aes_forget_tag(context);
    }
    context->given_tag_size = 0;
    return true;
}

static bool is_within_limits(const struct aes_context *context, const struct call *call)
{
    if (aes_family_of(context) == AES_XTS && call->size > MOST_AT_ONCE) /* its own limit is lower */
        return provider_raise(context->provider,
                              ERR_PACK(ERR_LIB_PROV, 0, PROV_R_XTS_DATA_UNIT_IS_TOO_LARGE), NULL);
    if (call->in != NULL && in_bytes(context, call->size) > MOST_AT_ONCE)
        return provider_raise(context->provider, REASON_BEYOND_LIMIT,
                              "this mode takes its message at once, and the limit is 256 MiB");
    if (aes_family_of(context) == AES_GCM_SIV && call->in != NULL && call->out == NULL &&
        call->size > AES_MOST_BUFFERED_AAD - context->buffered_aad)
        return provider_raise(context->provider, REASON_BEYOND_LIMIT,
                              "the limit on GCM-SIV's associated data is 256 KiB");
    return true;
}

static int run(struct aes_context *context, const struct call *call, size_t *output_size)
{
    int result;

    if (aes_family_of(context) == AES_GCM && (call->in == NULL || call->out == NULL) &&
        defer_gcm(context, call, &result)) {
        *output_size = call->size;
        return result;
    }
    if (aes_family_of(context) == AES_CCM &&
        aes_ccm_defer_data(context, step_for(call), call->in)) {
        *output_size = call->size;
        return 1;
    }
    if (call->in != NULL && in_bytes(context, call->size) > CHUNK && can_be_split(context, call))
        return cross_in_chunks(context, call, output_size) == DONE;
    return is_within_limits(context, call) && cross(context, call, output_size) == DONE;
}

int aes_update(void *cctx, unsigned char *out, size_t *outl, size_t outsize,
               const unsigned char *in, size_t inl)
{
    return run(cctx, &(struct call){AES_OP_UPDATE, out, outsize, in, inl}, outl);
}

int aes_one_call(void *cctx, unsigned char *out, size_t *outl, size_t outsize,
                 const unsigned char *in, size_t inl)
{
    return run(cctx, &(struct call){AES_OP_CIPHER, out, outsize, in, inl}, outl);
}

int aes_final(void *cctx, unsigned char *out, size_t *outl, size_t outsize)
{
    const struct aes_context *context = cctx;
    enum aes_family family = aes_family_of(context);

    /* These modes have nothing to finish, and at most check that there is a key. */
    if (family >= AES_CTS && family <= AES_STITCHED &&
        (family == AES_XTS || family == AES_WRAP || (context->view.flags & AES_KEYED) != 0)) {
        *outl = 0;
        return 1;
    }
    return run(cctx, &(struct call){AES_OP_FINAL, out, outsize, NULL, 0}, outl);
}
