/* The AES guest's entry points: open a context, run a script on it, and seal it again. */
#include <string.h>

#include <openssl/err.h>
#include <openssl/params.h>
#include <openssl/proverr.h>
#include <virtine/guest.h>

#include "../arena.h"
#include "data.h"
#include "sealer.h"

#define CCM_IV_BYTES 16
/* Less output than this is as quickly fetched with the reply. */
#define WORTH_RELEASING 2048

_Static_assert(sizeof(struct context) <= ARENA_ROOTS * sizeof(void *), "too few roots");

static const char *const param_keys[] = {AES_PARAMS(AES_PARAM_KEY)};

struct keys {
    const void *key, *mac_key;
    size_t key_size;
};

struct session {
    struct context *context;
    const struct keys *keys;
    struct virtine_stream *data;
    size_t output_size;
    bool tag_ahead, skipped_iv;

    /* For the next init, set or get. */
    unsigned param_count, params_got;
    uint8_t param_ids[AES_MOST_PARAMS];
    OSSL_PARAM params[AES_MOST_PARAMS + 1];
};

static void add_param(struct session *session, struct aes_step *step)
{
    void *data = step + 1;

    if (step->subject == AES_PARAM_MAC_KEY && session->keys->mac_key != NULL)
        data = (void *)session->keys->mac_key;
    else if (step->subject == AES_PARAM_MULTI_IN && session->data != NULL)
        data = (void *)session->data->in;
    else if (step->subject == AES_PARAM_MULTI_OUT && session->data != NULL)
        data = start_apart(session->data);

    session->param_ids[session->param_count] = step->subject;
    session->params[session->param_count++] = (OSSL_PARAM){
        .key = param_keys[step->subject],
        .data_type = step->data_type,
        .data = (step->flags & AES_HAS_INPUT) != 0 ? data : NULL,
        .data_size = step->size,
        .return_size = OSSL_PARAM_UNMODIFIED,
    };
}

/* CCM copies out as many bytes of IV as it is asked for, and its key comes next in memory. */
static void limit_ccm_iv(struct session *session)
{
    for (unsigned i = 0; i < session->param_count; i++) {
        if ((session->param_ids[i] == AES_PARAM_IV ||
             session->param_ids[i] == AES_PARAM_UPDATED_IV) &&
            session->params[i].data_size > CCM_IV_BYTES)
            session->params[i].data_size = CCM_IV_BYTES;
    }
}

/* GCM answers in order and stops at a failure. Its generated IV gets no return size, so we count.
 */
static int get_one_by_one(struct session *session)
{
    for (session->params_got = 0; session->params_got < session->param_count;
         session->params_got++) {
        OSSL_PARAM *param = &session->params[session->params_got];
        OSSL_PARAM alone[] = {*param, OSSL_PARAM_END};
        int result = session->context->cipher->get(session->context->openssl, alone);

        *param = alone[0];
        if (!result)
            return 0;
    }
    return 1;
}

static int run_step(struct session *session, const struct aes_step *step, bool last)
{
    struct context *context = session->context;
    const struct cipher *cipher = context->cipher;
    const void *payload = (step->flags & AES_HAS_INPUT) != 0 ? step + 1 : NULL;
    const struct keys *keys = session->keys;
    bool has_key = (step->flags & AES_HAS_KEY) != 0;
    bool brings_tag;
    int result;

    session->params[session->param_count].key = NULL;
    switch (step->op) {
    case AES_OP_NEW:
        context->cipher = &ciphers[step->subject];
        context->openssl = context->cipher->new_context(NULL);
        return context->openssl != NULL;
    case AES_OP_INIT:
        return cipher->init[(step->flags & AES_ENCRYPT) != 0](
            context->openssl, has_key ? keys->key : NULL, has_key ? keys->key_size : 0, payload,
            step->size, session->params);
    case AES_OP_SET:
        return cipher->set(context->openssl, session->params);
    case AES_OP_GET:
        if (cipher->family == AES_CCM)
            limit_ccm_iv(session);
        if (cipher->family == AES_GCM)
            return get_one_by_one(session);
        return cipher->get(context->openssl, session->params);
    default:
        if (!last)
            return run_data_step(context, step, NULL, &session->output_size);
        brings_tag = context_update_brings_tag(context);
        session->skipped_iv = context_skips_explicit_iv(context);
        session->output_size = 0;
        result = run_data_step(context, step, session->data, &session->output_size);
        session->tag_ahead =
            brings_tag && result && session->data != NULL && session->data->out_size > 0;
        return result;
    }
}

/* Bytes that OpenSSL has put in a parameter's data. Some tags and IVs get no return size. */
static size_t written_to(const struct session *session, unsigned index, enum aes_op op, int result)
{
    const OSSL_PARAM *param = &session->params[index];
    enum aes_family family = session->context->cipher->family;
    size_t iv_size;

    if (param->data == NULL)
        return 0;
    if (op != AES_OP_GET)
        return family == AES_STITCHED && session->param_ids[index] == AES_PARAM_TLS_AAD &&
                       param->data_size <= AES_MOST_PARAM_BYTES
                   ? param->data_size
                   : 0;
    if (param->return_size != OSSL_PARAM_UNMODIFIED) {
        if (param->data_type == OSSL_PARAM_OCTET_PTR) /* 0 stands for NULL */
            return *(void **)param->data != NULL ? param->return_size + !param->return_size : 0;
        if (param->return_size == 0 || param->return_size > param->data_size)
            return 0;
        return param->return_size + (param->data_type == OSSL_PARAM_UTF8_STRING &&
                                     param->return_size < param->data_size);
    }
    if (result && session->param_ids[index] == AES_PARAM_TAG &&
        (family == AES_CCM || family == AES_OCB) &&
        OSSL_PARAM_locate_const(session->params, param->key) == param)
        return param->data_size;
    if (session->param_ids[index] != AES_PARAM_TLS_IV_GEN || family != AES_GCM ||
        index >= session->params_got)
        return 0;
    iv_size = context_view(session->context).iv_size;
    return param->data_size == 0 || param->data_size > iv_size ? iv_size : param->data_size;
}

/* The parameters' data is in the script, which the reply is about to replace. */
__attribute__((noinline)) static void report_params(const struct session *session, enum aes_op op,
                                                    int result, struct aes_reply *reply)
{
    struct aes_result results[AES_MOST_PARAMS];

    memset(results, 0, session->param_count * sizeof *results);
    for (unsigned i = 0; i < session->param_count; i++) {
        const OSSL_PARAM *param = &session->params[i];
        size_t written = written_to(session, i, op, result);

        results[i].return_size = param->return_size;
        results[i].written = written < AES_MOST_PARAM_BYTES ? written : AES_MOST_PARAM_BYTES;
        if (written > 0)
            memcpy(results[i].data,
                   param->data_type == OSSL_PARAM_OCTET_PTR && op == AES_OP_GET
                       ? *(void **)param->data
                       : param->data,
                   results[i].written);
    }
    memcpy(reply->results, results, session->param_count * sizeof *results);
}

/* Returns the last step's result, and leaves the step in `*step`. */
static int run_steps(struct session *session, const struct virtine_stream *script,
                     struct aes_step **step)
{
    unsigned char *next = (unsigned char *)script->in, *end = next + script->in_size;

    for (;;) {
        int result;

        *step = (struct aes_step *)next;
        next += sizeof **step + (size_t)(*step)->words * 8;
        if ((*step)->op == AES_OP_PARAM) {
            add_param(session, *step);
            continue;
        }
        result = run_step(session, *step, next == end);
        if (next == end)
            return result;
        if (!result && ((*step)->flags & AES_MAY_FAIL) == 0)
            virtine_abort("OpenSSL refused a call that the provider had accepted");
        guest_errors_take();
        session->param_count = 0;
    }
}

/* Records that the application has not made room for are an error, and not cut short. */
static int finish_multiblock(const struct session *session, int result)
{
    size_t size = result ? context_multiblock_output(session->context) : 0;

    if (size > session->data->out_capacity) {
        ERR_raise(ERR_LIB_PROV, PROV_R_OUTPUT_BUFFER_TOO_SMALL);
        size = result = 0;
    }
    session->data->out_size = size;
    return result;
}

static void run_script(const struct keys *keys, struct virtine_stream *script,
                       struct virtine_stream *state, struct virtine_stream *data)
{
    struct aes_reply *reply = script->out;
    struct session session;
    struct sealer sealer;
    struct aes_step *last;
    int result;

    if (data != NULL)
        expect_data(data);
    sealer_resume(&sealer);
    session.context = (struct context *)arena_unseal(&sealer, state);
    session.keys = keys;
    session.data = data;
    session.output_size = session.param_count = 0;
    session.tag_ahead = session.skipped_iv = false;

    result = run_steps(&session, script, &last);
    if (data != NULL && last->op < AES_OP_UPDATE)
        result = finish_multiblock(&session, result);
    /* The host copies the output while the guest seals and wipes. */
    if (data != NULL && data->out_size > WORTH_RELEASING)
        virtine_release(data, data->out_size);
    if (session.param_count > 0)
        report_params(&session, last->op, result, reply);
    script->out_size = sizeof *reply + session.param_count * sizeof reply->results[0];
    *reply = (struct aes_reply){
        .output_size = session.output_size,
        .succeeded = result != 0,
        .view = context_view(session.context),
        .errors = guest_errors_take(),
    };
    if (session.skipped_iv)
        reply->view.flags |= AES_SKIPPED_IV;

    arena_seal(&sealer, state);
    if (session.tag_ahead && context_spend_on_tag(session.context, reply->tag))
        reply->view.flags |= AES_TAG_AHEAD;
    arena_wipe();
    sealer_suspend(&sealer);
}

virtine void aes_run(virtine_via struct virtine_route *route,
                     virtine_streamed struct virtine_stream *script,
                     virtine_streamed struct virtine_stream *state,
                     virtine_streamed struct virtine_stream *data)
{
    (void)route;
    run_script(&(struct keys){0}, script, state, data);
}

virtine void aes_run_with_keys(virtine_via struct virtine_route *route,
                               virtine_secret(key_size) const void *key, size_t key_size,
                               virtine_secret(mac_key_size) const void *mac_key,
                               size_t mac_key_size, virtine_streamed struct virtine_stream *script,
                               virtine_streamed struct virtine_stream *state,
                               virtine_streamed struct virtine_stream *data)
{
    (void)route;
    (void)mac_key_size;
    run_script(&(struct keys){key, mac_key, key_size}, script, state, data);
}
