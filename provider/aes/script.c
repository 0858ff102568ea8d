#include "script.h"

#include <stdlib.h>

/* libssl lengthens its record by this before it hands the record over. */
#define MOST_AEAD_PAD 16
#define MOST_STITCHED_PAD 48

enum aes_param aes_param_of(const OSSL_PARAM *param)
{
    static const char *const keys[] = {AES_PARAMS(AES_PARAM_KEY)};
    enum aes_param id = 0;

    while (id < AES_PARAM_UNKNOWN &&
           (keys[id][0] != param->key[0] || strcmp(keys[id], param->key) != 0))
        id++;
    return id;
}

bool aes_script_add_param(const struct aes_context *context, struct aes_script *script,
                          struct aes_step step, const void *payload, size_t size)
{
    if (script->param_count == AES_MOST_PARAMS)
        return provider_raise(context->provider, REASON_BEYOND_LIMIT,
                              "one call takes at most %d cipher parameters", AES_MOST_PARAMS);
    step.op = AES_OP_PARAM;
    aes_script_add(script, step, payload, size);
    return true;
}

bool aes_defer(struct aes_context *context, const struct aes_script *script)
{
    size_t size = script->end - AES_DEFERRED_BYTES;

    if (size > AES_DEFERRED_BYTES - context->deferred_size)
        return false;
    memcpy(context->deferred + context->deferred_size, script->bytes + AES_DEFERRED_BYTES, size);
    context->deferred_size += size;
    return true;
}

bool aes_defer_step(struct aes_context *context, struct aes_step step, const void *payload,
                    size_t size)
{
    struct aes_script script;

    aes_script_start(&script);
    aes_script_add(&script, step, payload, size);
    return aes_defer(context, &script);
}

static bool make_room(struct aes_context *context, size_t growth)
{
    size_t capacity = aes_families[aes_family_of(context)].state_size;
    unsigned char *sealed;

    /* The buffer may move when it grows, and leave a gap. */
    capacity += 2 * context->buffered_aad + growth;
    if (capacity <= context->sealed_capacity)
        return true;
    sealed = realloc(context->sealed, capacity);
    if (sealed == NULL)
        return provider_raise(context->provider, REASON_NO_MEMORY, NULL);
    context->sealed = sealed;
    context->sealed_capacity = capacity;
    return true;
}

static bool is_believable(const struct aes_context *context, const struct virtine_stream *steps,
                          const struct aes_reply *reply)
{
    return steps->out_size == steps->out_capacity &&
           reply->view.tls_aad_pad <=
               (aes_family_of(context) == AES_STITCHED ? MOST_STITCHED_PAD : MOST_AEAD_PAD);
}

bool aes_cross(struct aes_context *context, struct aes_script *script, union aes_answer *answer)
{
    size_t start = AES_DEFERRED_BYTES - context->deferred_size;
    enum aes_family family = aes_family_of(context);
    struct aes_reply *reply = &answer->reply;
    struct virtine_stream steps = {
        .in = script->bytes + start,
        .in_size = script->end - start,
        .out = answer,
        .out_capacity = sizeof *reply + script->param_count * sizeof reply->results[0],
    };
    struct virtine_stream state;
    struct virtine_route route;

    if (!make_room(context, script->state_growth))
        return false;
    state = (struct virtine_stream){
        .in = context->sealed,
        .in_size = context->sealed_size,
        .out = context->sealed,
        .out_capacity = context->sealed_capacity,
    };
    memcpy(script->bytes + start, context->deferred, context->deferred_size);

    route.pool = context->provider->pool;
    if (script->key != NULL || script->mac_key != NULL)
        aes_run_with_keys(&route, script->key, script->key_size, script->mac_key,
                          script->mac_key_size, &steps, &state, script->data);
    else
        aes_run(&route, &steps, &state, script->data);
    if (route.error.status != VIRTINE_OK)
        return provider_raise_runtime(context->provider, &route.error);

    context->sealed_size = state.out_size;
    context->deferred_size = 0;
    aes_forget_tag(context);
    if (!is_believable(context, &steps, reply)) {
        if (script->data != NULL && script->data->out_size > 0)
            explicit_bzero(script->data->out, script->data->out_size);
        return provider_raise_false_reply(context->provider, "length");
    }
    context->view = reply->view;
    if ((reply->view.flags & AES_TAG_AHEAD) != 0 && (family == AES_GCM || family == AES_CCM)) {
        context->tag_state = family == AES_GCM ? AES_TAG_IF_FINISHED : AES_TAG_FINAL;
        memcpy(context->tag, reply->tag, sizeof context->tag);
        explicit_bzero(reply->tag, sizeof reply->tag);
    }
    if (reply->errors.codes[0] != 0)
        provider_raise_guest_errors(context->provider, &reply->errors);
    return true;
}
