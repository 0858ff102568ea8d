#include "app.h"

#include <err.h>
#include <stdatomic.h>
#include <stdio.h>

#include <openssl/conf.h>
#include <openssl/err.h>
#include <openssl/provider.h>

#define UNTOUCHED 0x5a

char module_path[PATH_MAX];

void find_module(int argc, char **argv)
{
    if (argc < 2 || realpath(argv[1], module_path) == NULL)
        errx(2, "the first argument must be the provider's module");
}

OSSL_LIB_CTX *try_to_load(enum virtine_crossing crossing)
{
    static const char *const crossings[] = {
        [VIRTINE_DIRECT] = "direct", [VIRTINE_POLLED] = "polled", [VIRTINE_AUTO] = "auto"};
    OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();
    CONF *config = NCONF_new_ex(library, NULL);
    BIO *text = BIO_new(BIO_s_mem());
    bool loaded;

    BIO_printf(text,
               "openssl_conf = init\n[init]\nproviders = providers\n[providers]\nvirtine = ours\n"
               "[ours]\nactivate = 1\nmodule = \"%s\"\ncrossing = %s\n",
               module_path, crossings[crossing]);
    loaded = NCONF_load_bio(config, text, NULL) > 0 && CONF_modules_load(config, NULL, 0) > 0 &&
             OSSL_PROVIDER_available(library, "virtine");
    CONF_modules_finish();
    BIO_free(text);
    NCONF_free(config);
    if (loaded)
        return library;
    OSSL_LIB_CTX_free(library);
    return NULL;
}

OSSL_LIB_CTX *load(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = try_to_load(crossing);

    assert_openssl(library);
    return library;
}

static int ask_provider(OSSL_PROVIDER *provider, void *params)
{
    return OSSL_PROVIDER_get_params(provider, params);
}

uint64_t read_counter(OSSL_LIB_CTX *library, const char *name)
{
    uint64_t count = 0;
    OSSL_PARAM params[] = {OSSL_PARAM_uint64(name, &count), OSSL_PARAM_END};

    assert_openssl(OSSL_PROVIDER_do_all(library, ask_provider, params));
    assert_true(OSSL_PARAM_modified(params));
    return count;
}

static int append_error(const char *line, size_t size, void *text)
{
    size_t used = strlen(text);

    snprintf((char *)text + used, BUFSIZ - used, "%.*s", (int)size, line);
    return 1;
}

const char *take_errors(void)
{
    static _Thread_local char text[BUFSIZ];

    text[0] = '\0';
    ERR_print_errors_cb(append_error, text);
    return text;
}

static atomic_bool crashes_expected;
static _Atomic uint64_t crashes;

void expect_crashes(bool expected)
{
    crashes_expected = expected;
    crashes = 0;
}

uint64_t count_crashes(void)
{
    return crashes;
}

static bool may_repeat(void)
{
    if (!crashes_expected)
        return false;
    assert_openssl_failed(false, "the virtine failed");
    crashes++;
    return true;
}

#define SUCCEEDS(call)                                \
    __extension__({                                   \
        bool done_;                                   \
        while (!(done_ = (call) > 0) && may_repeat()) \
            ;                                         \
        done_;                                        \
    })

static void fill(struct pair *pair, unsigned char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = next_random(&pair->random);

        memcpy(bytes + at, &word, size - at < sizeof word ? size - at : sizeof word);
    }
}

static bool set_key(EVP_CIPHER_CTX *context, OSSL_LIB_CTX *library, const char *name,
                    const unsigned char *key)
{
    EVP_CIPHER *cipher =
        EVP_CIPHER_fetch(library, name, library != NULL ? "provider=virtine" : "provider=default");
    size_t iv_size = 12;
    OSSL_PARAM ccm[] = {OSSL_PARAM_size_t("ivlen", &iv_size),
                        OSSL_PARAM_octet_string("tag", NULL, TAG_SIZE), OSSL_PARAM_END};
    bool keyed = cipher != NULL && EVP_EncryptInit_ex2(context, cipher, NULL, NULL, NULL) &&
                 (EVP_CIPHER_get_mode(cipher) != EVP_CIPH_CCM_MODE ||
                  SUCCEEDS(EVP_CIPHER_CTX_set_params(context, ccm))) &&
                 SUCCEEDS(EVP_EncryptInit_ex2(context, NULL, key, NULL, NULL));

    EVP_CIPHER_free(cipher);
    return keyed;
}

bool pair_open(struct pair *pair, OSSL_LIB_CTX *library, const char *cipher, uint64_t seed)
{
    unsigned char key[MOST_KEY_SIZE];

    *pair = (struct pair){EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_new(), 2 * seed + 1};
    fill(pair, key, sizeof key);
    assert_openssl(set_key(pair->theirs, NULL, cipher, key));
    return set_key(pair->ours, library, cipher, key);
}

static bool update(EVP_CIPHER_CTX *context, unsigned char *out, int *out_size,
                   const unsigned char *in, int size)
{
    if (EVP_EncryptUpdate(context, out, out_size, in, size))
        return true;
    for (int i = 0; i < size; i++) {
        if (out[i] != UNTOUCHED && out[i] != 0)
            fail_msg("a failed update left output at byte %d of %d", i, size);
    }
    return false;
}

/* Returns the size of the output, with its tag, or -1. */
static int encrypt(EVP_CIPHER_CTX *context, const unsigned char *iv, const unsigned char *in,
                   int size, unsigned char *out)
{
    const EVP_CIPHER *cipher = EVP_CIPHER_CTX_get0_cipher(context);
    int tag_size = (EVP_CIPHER_get_flags(cipher) & EVP_CIPH_FLAG_AEAD_CIPHER) != 0 ? TAG_SIZE : 0;
    int body = 0, end = 0;

    if (!SUCCEEDS(EVP_EncryptInit_ex2(context, NULL, NULL, iv, NULL)) ||
        !SUCCEEDS(update(context, out, &body, in, size)) ||
        !SUCCEEDS(EVP_EncryptFinal_ex(context, out + body, &end)) ||
        (tag_size > 0 && !SUCCEEDS(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, tag_size,
                                                       out + body + end))))
        return -1;
    return body + end + tag_size;
}

bool pair_encrypt(struct pair *pair, size_t size)
{
    size_t room = (size += 16) + MOST_GROWTH; /* XTS takes no less than a block */
    unsigned char iv[EVP_MAX_IV_LENGTH], *in = malloc(3 * room);
    unsigned char *ours = in + room, *theirs = ours + room;
    int our_size;

    if (in == NULL)
        abort();
    fill(pair, iv, sizeof iv);
    fill(pair, in, size);
    memset(ours, UNTOUCHED, room);
    our_size = encrypt(pair->ours, iv, in, (int)size, ours);
    if (our_size >= 0 && (our_size != encrypt(pair->theirs, iv, in, (int)size, theirs) ||
                          memcmp(ours, theirs, (size_t)our_size) != 0))
        fail_msg("%s gave wrong output for %zu bytes", EVP_CIPHER_CTX_get0_name(pair->ours), size);
    free(in);
    return our_size >= 0;
}

void pair_close(struct pair *pair)
{
    EVP_CIPHER_CTX_free(pair->ours);
    EVP_CIPHER_CTX_free(pair->theirs);
}

bool encrypt_once(OSSL_LIB_CTX *library, const char *cipher, size_t size)
{
    struct pair pair;
    bool done = pair_open(&pair, library, cipher, size) && pair_encrypt(&pair, size);

    pair_close(&pair);
    return done;
}
