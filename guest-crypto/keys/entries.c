/* The key guest's entry points. Each leaves the heap and the statics as it found them. */
#include <string.h>

#include <openssl/core_dispatch.h>
#include <openssl/err.h>
#include <openssl/params.h>
#include <virtine/guest.h>

#include "heap.h"
#include "types.h"

#define MOST_PARAMS (KEY_NUMBER_COUNT + KEY_TEXT_COUNT + 1)

virtine void key_load(virtine_via struct virtine_route *route,
                      virtine_streamed struct virtine_stream *file,
                      virtine_secret(passphrase_size) const char *passphrase,
                      size_t passphrase_size, virtine_streamed struct virtine_stream *state,
                      virtine_streamed struct virtine_stream *public_half,
                      virtine_out(sizeof *report) struct key_report *report)
{
    struct key_der der;
    struct key key = {0};
    enum key_verdict verdict =
        key_file_unwrap(file, (struct passphrase){passphrase, passphrase_size}, &der);

    (void)route;
    if (verdict == KEY_LOADED) {
        der.bytes = heap_keep_only(der.bytes, (size_t)der.size);
        verdict = key_decode(der, &key, public_half);
    }
    if (verdict == KEY_LOADED) {
        struct key *root = OPENSSL_memdup(&key, sizeof key);
        struct sealer sealer;

        if (root == NULL)
            virtine_abort("out of memory");
        sealer_init(&sealer);
        heap_seal(&sealer, root, state);
    }
    *report = (struct key_report){verdict, key.type};
    guest_errors_take();
    heap_wipe();
}

struct job {
    const struct key *key;
    enum key_operation operation;
    OSSL_PARAM params[MOST_PARAMS + 1];
    const unsigned char *input;
    size_t input_size;
    unsigned char *output;
    size_t output_size; /* at first, the room for it */
};

static void make_params(const struct key_request *request, const void *label, size_t label_size,
                        OSSL_PARAM *param)
{
    static const char *const number_names[] = {KEY_NUMBERS(KEY_SETTING_NAME)};
    static const char *const text_names[] = {KEY_TEXTS(KEY_SETTING_NAME)};

    for (unsigned i = 0; i < KEY_NUMBER_COUNT; i++) {
        if ((request->given >> i & 1) != 0)
            *param++ = OSSL_PARAM_construct_int32(number_names[i], (int32_t *)&request->numbers[i]);
    }
    for (unsigned i = 0; i < KEY_TEXT_COUNT; i++) {
        if (request->texts[i][0] != '\0')
            *param++ =
                OSSL_PARAM_construct_utf8_string(text_names[i], (char *)request->texts[i], 0);
    }
    if (label != NULL)
        *param++ = OSSL_PARAM_construct_octet_string(
            request->operation == KEY_DECRYPT ? KEY_DECRYPTION_LABEL : KEY_SIGNATURE_LABEL,
            (void *)label, label_size);
    *param = OSSL_PARAM_construct_end();
}

static const OSSL_DISPATCH *function(const struct job *job, int id)
{
    const OSSL_DISPATCH *found = key_function(job->key->type, job->operation, id);

    if (found == NULL)
        virtine_abort("the guest's OpenSSL has no such operation for this type of key");
    return found;
}

static bool sign(struct job *job)
{
    void *context =
        OSSL_FUNC_signature_newctx(function(job, OSSL_FUNC_SIGNATURE_NEWCTX))(NULL, NULL);
    OSSL_FUNC_signature_sign_fn *run;
    bool done;

    if (job->operation == KEY_SIGN_MESSAGE) {
        run = OSSL_FUNC_signature_digest_sign(function(job, OSSL_FUNC_SIGNATURE_DIGEST_SIGN));
        done = OSSL_FUNC_signature_digest_sign_init(
            function(job, OSSL_FUNC_SIGNATURE_DIGEST_SIGN_INIT))(context, NULL, job->key->openssl,
                                                                 job->params);
    } else {
        run = OSSL_FUNC_signature_sign(function(job, OSSL_FUNC_SIGNATURE_SIGN));
        done = OSSL_FUNC_signature_sign_init(function(job, OSSL_FUNC_SIGNATURE_SIGN_INIT))(
            context, job->key->openssl, job->params);
    }
    done = done && run(context, job->output, &job->output_size, job->output_size, job->input,
                       job->input_size) > 0;
    OSSL_FUNC_signature_freectx(function(job, OSSL_FUNC_SIGNATURE_FREECTX))(context);
    return done;
}

static bool decrypt(struct job *job)
{
    void *context = OSSL_FUNC_asym_cipher_newctx(function(job, OSSL_FUNC_ASYM_CIPHER_NEWCTX))(NULL);
    bool done =
        OSSL_FUNC_asym_cipher_decrypt_init(function(job, OSSL_FUNC_ASYM_CIPHER_DECRYPT_INIT))(
            context, job->key->openssl, job->params) &&
        OSSL_FUNC_asym_cipher_decrypt(function(job, OSSL_FUNC_ASYM_CIPHER_DECRYPT))(
            context, job->output, &job->output_size, job->output_size, job->input,
            job->input_size) > 0;

    OSSL_FUNC_asym_cipher_freectx(function(job, OSSL_FUNC_ASYM_CIPHER_FREECTX))(context);
    return done;
}

virtine void key_use(virtine_via struct virtine_route *route,
                     virtine_in(sizeof *request) const struct key_request *request,
                     virtine_in(label_size) const void *label, size_t label_size,
                     virtine_in(input_size) const void *input, size_t input_size,
                     virtine_streamed struct virtine_stream *output,
                     virtine_out(sizeof *reply) struct key_reply *reply,
                     virtine_streamed struct virtine_stream *state)
{
    struct sealer sealer;
    struct job job;
    bool done;

    (void)route;
    sealer_init(&sealer);
    job.key = heap_unseal(&sealer, state);
    job.operation = request->operation;
    job.input = input;
    job.input_size = input_size;
    job.output = output->out;
    job.output_size = output->out_capacity;
    make_params(request, label, label_size, job.params);

    done = job.operation == KEY_DECRYPT ? decrypt(&job) : sign(&job);
    output->out_size = done ? job.output_size : 0;
    *reply = (struct key_reply){done, guest_errors_take()};
    if (state->out_capacity > 0)
        heap_seal(&sealer, (void *)job.key, state);
    heap_wipe();
}
