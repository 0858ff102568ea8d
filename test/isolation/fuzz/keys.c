/* The key guest lies about the key that it has loaded, and then about each use of it. */
#include <sys/mman.h>

#include <openssl/err.h>
#include <openssl/x509.h>

#include "mock_guest.h"
#include "provider/keys/load.h"
#include "provider/keys/operation.h"

#define LOAD_ARGS 6
#define MOST_USES 4

static struct input input;
static struct provider *provider;
static OSSL_PROVIDER *loaded[2];
static int key_file;

static struct sample {
    enum key_type type;
    unsigned char *der;
    size_t size;
} samples[3];

static struct sample make_sample(enum key_type type, EVP_PKEY *key)
{
    struct sample sample = {.type = type};

    require(key != NULL);
    sample.size = (size_t)i2d_PUBKEY(key, &sample.der);
    EVP_PKEY_free(key);
    return sample;
}

static void report_load(struct virtine_stream *public_half, struct key_report *report)
{
    const struct sample *sample = &samples[take_below(&input, COUNT(samples))];
    unsigned char *der = memcpy(public_half->out, sample->der, sample->size);

    public_half->out_size = take_claim(&input, sample->size) % public_half->out_capacity;
    for (size_t edits = take_below(&input, 3); edits > 0; edits--) {
        size_t offset = take_below(&input, sample->size);

        der[offset] = (unsigned char)take(&input, 1);
    }
    report->verdict = (uint32_t)take_claim(&input, KEY_LOADED);
    report->type = (uint32_t)take_claim(&input, sample->type);
}

/* The arguments are those of key_load() and key_use(). */
static void write_reply(const struct virtine_arg *args, unsigned count)
{
    struct key_reply *reply = args[count - 2].data;

    if (count == LOAD_ARGS) {
        report_load(args[count - 2].data, args[count - 1].data);
        return;
    }
    reply->succeeded = (uint32_t)take_claim(&input, true);
    for (size_t i = 0; i < GUEST_MOST_ERRORS; i++)
        reply->errors.codes[i] = (uint32_t)take_claim(&input, 0);
}

static int give_passphrase(char *text, size_t room, size_t *size, const OSSL_PARAM params[],
                           void *unused)
{
    (void)params;
    (void)unused;
    memset(text, 'p', *size = room);
    return 1;
}

/* Twice with the same choices, so that the reference has the fingerprint of the guest's lie. */
static struct key *load_key(void)
{
    static struct load load;
    struct input start = input;

    load = (struct load){.provider = provider, .learned = load.reference.fingerprint};
    snprintf(load.reference.path, sizeof load.reference.path, "/proc/self/fd/%d", key_file);
    key_load_file(&load, give_passphrase, NULL);
    input = start;
    load.learned = NULL;
    key_load_file(&load, give_passphrase, NULL);
    require(load.key != NULL || (load.reason != 0 && load.message[0] != '\0'));
    return load.key;
}

static void use_key(struct key *key)
{
    struct operation *operation = operation_new(provider, NULL);
    enum key_operation kind = take_below(&input, KEY_DECRYPT + 1);
    size_t room = take_below(&input, 300), size = 0;
    unsigned char *output = filled(room, 0), digest[32] = {0};

    operation_reset(operation, key);
    if ((kind == KEY_SIGN_MESSAGE ||
         operation_begin(operation, key,
                         kind == KEY_SIGN ? EVP_PKEY_sign_init_ex : EVP_PKEY_decrypt_init_ex,
                         NULL)) &&
        operation_run(operation, kind, output, &size, room, digest, sizeof digest))
        require(size <= room && size <= (size_t)EVP_PKEY_get_size(key->public_half));
    operation_free(operation);
    free(output);
}

static void unload(void)
{
    OSSL_PROVIDER_unload(loaded[1]);
    OSSL_PROVIDER_unload(loaded[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct key *key;

    if (provider == NULL) {
        loaded[0] = OSSL_PROVIDER_load(NULL, "default");
        samples[0] = make_sample(KEY_RSA, EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)1024));
        samples[1] = make_sample(KEY_EC, EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256"));
        samples[2] = make_sample(KEY_ED25519, EVP_PKEY_Q_keygen(NULL, NULL, "ED25519"));
        loaded[1] = mock_guest_load_provider(&input, write_reply);
        provider = OSSL_PROVIDER_get0_provider_ctx(loaded[1]);
        require(atexit(unload) == 0 && provider != NULL &&
                (key_file = memfd_create("key", 0)) >= 0);
    }
    input = (struct input){data, size};
    key = load_key();
    for (int count = 0; key != NULL && count < MOST_USES && input.left > 0; count++)
        use_key(key);
    key_release(key);
    ERR_clear_error();
    return 0;
}
