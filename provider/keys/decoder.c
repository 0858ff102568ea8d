/* Turns a reference file into a key, in the two steps that libcrypto expects of PEM.
 *
 * The first step reads the block and hands on a token. The second runs only if the caller wants a
 * private key, and loads it. The file store runs that step in a chain of its own and discards the
 * errors, so the two share the load through a thread-local pointer, and the first raises them.
 */
#include <stdlib.h>
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/core_object.h>
#include <openssl/err.h>
#include <openssl/params.h>

#include "algorithms.h"
#include "load.h"

#define STRUCTURE "VirtineKeyReference"

struct decoder {
    const struct provider *provider;
    void *learned;
};

static _Thread_local struct load *current_load;

static void *new_decoder(void *provider)
{
    struct decoder *decoder = malloc(sizeof *decoder);

    if (decoder != NULL)
        *decoder = (struct decoder){.provider = provider};
    return decoder;
}

static const OSSL_PARAM *settable_params(void *provider)
{
    static const OSSL_PARAM params[] = {OSSL_PARAM_octet_ptr(KEY_PARAM_LEARN_FINGERPRINT, NULL, 0),
                                        OSSL_PARAM_END};

    (void)provider;
    return params;
}

static int set_params(void *argument, const OSSL_PARAM params[])
{
    const OSSL_PARAM *param = OSSL_PARAM_locate_const(params, KEY_PARAM_LEARN_FINGERPRINT);
    struct decoder *decoder = argument;

    if (param == NULL)
        return 1;
    if (param->data_type != OSSL_PARAM_OCTET_PTR || param->data_size != KEY_FINGERPRINT_BYTES)
        return 0;
    decoder->learned = *(void **)param->data;
    return 1;
}

/* From PEM */

struct source {
    const struct provider *provider;
    OSSL_CORE_BIO *bio;
};

static int read_line(void *argument, char *line, int capacity)
{
    const struct source *source = argument;

    return source->provider->read_line(source->bio, line, capacity);
}

static int hand_on(struct load *load, OSSL_CALLBACK *take, void *argument)
{
    /* DER's TRUE, which no other decoder takes for anything. */
    unsigned char token[] = {0x01, 0x01, 0xff};
    int type = OSSL_OBJECT_PKEY, taken;
    const OSSL_PARAM object[] = {
        OSSL_PARAM_int(OSSL_OBJECT_PARAM_TYPE, &type),
        OSSL_PARAM_utf8_string(OSSL_OBJECT_PARAM_DATA_STRUCTURE, STRUCTURE, sizeof STRUCTURE - 1),
        OSSL_PARAM_octet_string(OSSL_OBJECT_PARAM_DATA, token, sizeof token),
        OSSL_PARAM_END,
    };

    ERR_set_mark();
    current_load = load;
    taken = take(object, argument);
    current_load = NULL;
    if (load->reason == 0) {
        ERR_clear_last_mark();
        return taken;
    }
    ERR_pop_to_mark();
    return provider_raise(load->provider, load->reason, "%s", load->message);
}

static int decode_pem(void *context, OSSL_CORE_BIO *in, int selection, OSSL_CALLBACK *take,
                      void *take_argument, OSSL_PASSPHRASE_CALLBACK *ask, void *ask_argument)
{
    const struct decoder *decoder = context;
    struct source source = {decoder->provider, in};
    struct load *load = malloc(sizeof *load);
    int result = 1; /* another decoder's business */

    (void)selection;
    (void)ask;
    (void)ask_argument;
    if (load == NULL)
        return provider_raise(decoder->provider, REASON_NO_MEMORY, NULL);
    if (reference_read(read_line, &source, &load->reference)) {
        load->provider = decoder->provider;
        load->learned = decoder->learned;
        load->key = NULL;
        load->reason = 0;
        result = hand_on(load, take, take_argument);
        key_release(load->key);
    }
    free(load);
    return result;
}

/* To a key */

static int does_selection(void *provider, int selection)
{
    (void)provider;
    return selection == 0 || (selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 0;
}

static int give_key(struct key *key, OSSL_CALLBACK *take, void *argument)
{
    const char *name = key_type_names[key->type];
    int type = OSSL_OBJECT_PKEY;
    const OSSL_PARAM object[] = {
        OSSL_PARAM_int(OSSL_OBJECT_PARAM_TYPE, &type),
        OSSL_PARAM_utf8_string(OSSL_OBJECT_PARAM_DATA_TYPE, (char *)name, strlen(name)),
        OSSL_PARAM_octet_string(OSSL_OBJECT_PARAM_REFERENCE, (void *)&key, sizeof(void *)),
        OSSL_PARAM_END,
    };

    return take(object, argument);
}

static int decode_token(void *context, OSSL_CORE_BIO *in, int selection, OSSL_CALLBACK *take,
                        void *take_argument, OSSL_PASSPHRASE_CALLBACK *ask, void *ask_argument)
{
    struct load *load = current_load;

    (void)context;
    (void)in;
    (void)selection;
    if (load == NULL)
        return 1;
    current_load = NULL; /* the callback and the load use decoders too */
    key_load_file(load, ask, ask_argument);
    return load->key != NULL && give_key(load->key, take, take_argument);
}

/* libcrypto tries this if it has no key manager of ours for the type that it was asked for. */
static int export_object(void *context, const void *reference, size_t reference_size,
                         OSSL_CALLBACK *take, void *argument)
{
    const struct decoder *decoder = context;

    (void)reference;
    (void)reference_size;
    (void)take;
    (void)argument;
    return provider_raise(decoder->provider, REASON_KEY_REFUSED,
                          "the program asked for a key of another type or provider");
}

static const OSSL_DISPATCH from_pem[] = {
    DISPATCH(DECODER_NEWCTX, decoder_newctx, new_decoder),
    DISPATCH(DECODER_FREECTX, decoder_freectx, free),
    DISPATCH(DECODER_SETTABLE_CTX_PARAMS, decoder_settable_ctx_params, settable_params),
    DISPATCH(DECODER_SET_CTX_PARAMS, decoder_set_ctx_params, set_params),
    DISPATCH(DECODER_DECODE, decoder_decode, decode_pem),
    {0, NULL},
};

static const OSSL_DISPATCH to_key[] = {
    DISPATCH(DECODER_NEWCTX, decoder_newctx, new_decoder),
    DISPATCH(DECODER_FREECTX, decoder_freectx, free),
    DISPATCH(DECODER_DOES_SELECTION, decoder_does_selection, does_selection),
    DISPATCH(DECODER_DECODE, decoder_decode, decode_token),
    DISPATCH(DECODER_EXPORT_OBJECT, decoder_export_object, export_object),
    {0, NULL},
};

/* The second step must bear the name of some type of key, and serves for them all. The first is
 * named for the format between the two. */
#define DECODERS(format)                                                                     \
    {                                                                                        \
        {format, PROVIDER_PROPERTIES ",input=pem", from_pem, NULL},                          \
        {"RSA", PROVIDER_PROPERTIES ",input=" format ",structure=" STRUCTURE, to_key, NULL}, \
        {NULL, NULL, NULL, NULL},                                                            \
    }

/* libcrypto 3.0 builds a chain of decoders for the key of every certificate, and each one that
 * makes DER slows that down. One that makes PVK, a format for private keys alone, is left out of
 * it. Later versions keep their chains, and their file store may leave out PVK. */
const OSSL_ALGORITHM *key_decoders(void)
{
    static const OSSL_ALGORITHM by_der[] = DECODERS("DER"), by_pvk[] = DECODERS("PVK");

    return OpenSSL_version_num() < 0x30100000 ? by_pvk : by_der;
}
