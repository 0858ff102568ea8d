/* The peers that are reached through EVP. */
#include <stdlib.h>
#include <string.h>

#include "library.h"

#define AEAD_IV_SIZE 12
#define AAD_SIZE 5 /* a TLS 1.3 record's header */

struct state {
    const struct library *library;
    EVP_CIPHER *cipher;
    EVP_CIPHER_CTX *context;
    bool aead, ccm, in_place;
};

#define CALL(function, ...)                                        \
    do {                                                           \
        if (library->function(state->context, __VA_ARGS__) <= 0)   \
            library_fail(library, #function "(" #__VA_ARGS__ ")"); \
    } while (0)

static void *open_state(void *peer, const struct job *job)
{
    const struct library *library = peer;
    struct state *state = allocate(sizeof *state);
    size_t block;

    state->library = library;
    state->cipher = library->EVP_CIPHER_fetch(library->context, job->cipher, library->properties);
    state->context = library->EVP_CIPHER_CTX_new();
    if (state->cipher == NULL || state->context == NULL)
        library_fail(library, job->cipher);

    state->aead = library->EVP_CIPHER_get_flags(state->cipher) & EVP_CIPH_FLAG_AEAD_CIPHER &&
                  library->EVP_CIPHER_get_mode(state->cipher) != EVP_CIPH_CBC_MODE;
    state->ccm = library->EVP_CIPHER_get_mode(state->cipher) == EVP_CIPH_CCM_MODE;
    /* As applications do, unless the size changes or the next call needs the same ciphertext. */
    block = (size_t)library->EVP_CIPHER_get_block_size(state->cipher);
    state->in_place = job->pattern == STREAM ? job->size % block == 0 : block == 1 && !job->decrypt;
    return state;
}

static void restart(struct session *session)
{
    static const unsigned char iv[EVP_MAX_IV_LENGTH];
    const struct state *state = session->state;
    const struct library *library = state->library;

    CALL(EVP_CipherInit_ex, state->cipher, NULL, NULL, NULL, !session->job->decrypt);
    if (state->ccm) {
        CALL(EVP_CIPHER_CTX_ctrl, EVP_CTRL_AEAD_SET_IVLEN, AEAD_IV_SIZE, NULL);
        CALL(EVP_CIPHER_CTX_ctrl, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, NULL);
    }
    CALL(EVP_CipherInit_ex, NULL, NULL, bench_key, iv, -1);
    if (session->job->pattern == STREAM)
        CALL(EVP_CIPHER_CTX_set_padding, 0);
}

static void update(struct session *session)
{
    const struct state *state = session->state;
    const struct library *library = state->library;
    const unsigned char *input = state->in_place ? session->output : session->job->input;
    int size;

    CALL(EVP_CipherUpdate, session->output, &size, input, (int)session->job->input_size);
    session->output_size = (size_t)size;
}

static void record(struct session *session)
{
    static const unsigned char aad[AAD_SIZE] = {23, 3, 3};
    const struct state *state = session->state;
    const struct library *library = state->library;
    const struct job *job = session->job;
    unsigned char iv[EVP_MAX_IV_LENGTH] = {0};
    int size;

    if (!job->decrypt)
        memcpy(iv, &session->calls, sizeof session->calls);
    CALL(EVP_CipherInit_ex, NULL, NULL, job->pattern == MESSAGE ? bench_key : NULL, iv,
         !job->decrypt);
    if (state->aead && job->decrypt)
        CALL(EVP_CIPHER_CTX_ctrl, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, session->tag);
    if (state->ccm)
        CALL(EVP_CipherUpdate, NULL, &size, NULL, (int)job->size);
    if (state->aead && job->pattern == RECORD)
        CALL(EVP_CipherUpdate, NULL, &size, aad, AAD_SIZE);
    update(session);
    CALL(EVP_CipherFinal_ex, session->output + session->output_size, &size);
    session->output_size += (size_t)size;
    if (state->aead && !job->decrypt)
        CALL(EVP_CIPHER_CTX_ctrl, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, session->tag);
}

static void run(struct session *session, uint64_t count)
{
    for (; count > 0; count--, session->calls++)
        (session->job->pattern == STREAM ? update : record)(session);
}

static void close_state(struct session *session)
{
    struct state *state = session->state;

    state->library->EVP_CIPHER_CTX_free(state->context);
    state->library->EVP_CIPHER_free(state->cipher);
    free(state);
}

#define THROUGH_EVP .open = open_state, .restart = restart, .run = run, .close = close_state
#define VIRTINE .load = library_load_virtine, .crossings = library_crossings, THROUGH_EVP

const struct peer_kind native_kind = {
    .name = "native", .native = true, .load = library_load_native, THROUGH_EVP};
const struct peer_kind auto_kind = {.name = "auto", VIRTINE};
const struct peer_kind direct_kind = {.name = "direct", VIRTINE};
const struct peer_kind polled_kind = {.name = "polled", VIRTINE};
