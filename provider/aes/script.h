/* Writes one call as steps, and either puts it off or crosses with it. */
#ifndef PROVIDER_AES_SCRIPT_H
#define PROVIDER_AES_SCRIPT_H

#include <string.h>

#include "context.h"

#define AES_MOST_STEP_BYTES (sizeof(struct aes_step) + AES_MOST_PARAM_BYTES)

struct aes_script {
    size_t end;
    unsigned param_count;

    /* What travels beside the steps. */
    const void *key, *mac_key;
    size_t key_size, mac_key_size;
    struct virtine_stream *data;
    size_t state_growth;

    /* The call's steps start at AES_DEFERRED_BYTES, and the earlier ones go in front. */
    _Alignas(
        8) unsigned char bytes[AES_DEFERRED_BYTES + (AES_MOST_PARAMS + 1) * AES_MOST_STEP_BYTES];
};

/* A reply with room for all its results. It is a private copy, of the full size expected, but its
 * values are the guest's word. */
union aes_answer {
    struct aes_reply reply;
    unsigned char bytes[sizeof(struct aes_reply) + AES_MOST_PARAMS * sizeof(struct aes_result)];
};

static inline void aes_script_start(struct aes_script *script)
{
    memset(script, 0, offsetof(struct aes_script, bytes));
    script->end = AES_DEFERRED_BYTES;
}

/* Adds a step with `size` bytes of payload, at most AES_MOST_PARAM_BYTES. They are zeros if
 * `payload` is NULL. */
static inline void aes_script_add(struct aes_script *script, struct aes_step step,
                                  const void *payload, size_t size)
{
    unsigned char *place = script->bytes + script->end + sizeof step;

    step.words = (uint32_t)((size + 7) / 8);
    memcpy(place - sizeof step, &step, sizeof step);
    if (payload == NULL) {
        memset(place, 0, (size_t)step.words * 8);
    } else if (size > 0) {
        memset(place + ((size_t)step.words - 1) * 8, 0, 8);
        memcpy(place, payload, size);
    }
    script->end += sizeof step + (size_t)step.words * 8;
    script->param_count += step.op == AES_OP_PARAM;
}

enum aes_param aes_param_of(const OSSL_PARAM *param);

/* Adds a parameter step. Refuses more than AES_MOST_PARAMS. */
MUST_USE bool aes_script_add_param(const struct aes_context *context, struct aes_script *script,
                                   struct aes_step step, const void *payload, size_t size);

/* Keeps the steps for the next crossing. Returns false if there is no room; then cross now. */
bool aes_defer(struct aes_context *context, const struct aes_script *script);

/* The same, for a call of one step. */
bool aes_defer_step(struct aes_context *context, struct aes_step step, const void *payload,
                    size_t size);

/* Runs the steps put off and then these, and raises the errors that OpenSSL raised. Returns false,
 * with an error raised, no output written and the context as it was, if the guest could not. */
MUST_USE bool aes_cross(struct aes_context *context, struct aes_script *script,
                        union aes_answer *answer);

#endif
