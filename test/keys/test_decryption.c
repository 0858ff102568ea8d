/* RSA decryption with a protected key, judged by the default provider with the same key. */
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/rsa.h>

#include "fixture.h"

#define MODULUS_BYTES 256
#define PREMASTER_BYTES 48

#define TEXT(key, value) OSSL_PARAM_utf8_string(key, value, sizeof(value) - 1)
#define PADDING(name) TEXT(OSSL_ASYM_CIPHER_PARAM_PAD_MODE, name)
#define PARAMS(...) ((const OSSL_PARAM[]){__VA_ARGS__, OSSL_PARAM_END})

struct text {
    bool made;
    size_t size;
    unsigned char bytes[MODULUS_BYTES];
};

static struct text apply(bool decrypt, bool guarded, const OSSL_PARAM params[],
                         const struct text *in)
{
    struct pair pair = pair_of("RSA-2048");
    EVP_PKEY_CTX *first = guarded ? EVP_PKEY_CTX_new_from_pkey(library, pair.guarded, NULL)
                                  : EVP_PKEY_CTX_new_from_pkey(NULL, pair.plain, NULL);
    __typeof__(EVP_PKEY_decrypt) *run = decrypt ? EVP_PKEY_decrypt : EVP_PKEY_encrypt;
    uint64_t calls = counter("key-calls");
    struct text out = {0};

    check((decrypt ? EVP_PKEY_decrypt_init_ex : EVP_PKEY_encrypt_init_ex)(first, params));
    check(run(first, NULL, &out.size, in->bytes, in->size));
    out.made = run(first, out.bytes, &out.size, in->bytes, in->size) > 0;
    if ((ERR_peek_error() == 0) != out.made)
        fail_msg("%s %s key: the result is %d, and the error %lx",
                 decrypt ? "decrypting with the" : "encrypting with the",
                 guarded ? "protected" : "plain", out.made, ERR_peek_error());
    assert_int_equal(counter("key-calls") - calls, decrypt && guarded);
    EVP_PKEY_CTX_free(first);
    ERR_clear_error();
    return out;
}

static void assert_same(const struct text *ours, const struct text *expected)
{
    assert_int_equal(ours->made, expected->made);
    if (expected->made) {
        assert_int_equal(ours->size, expected->size);
        assert_memory_equal(ours->bytes, expected->bytes, expected->size);
    }
}

/* From 3.2 on, damaged PKCS#1 padding gives a made-up message, and it must be the same one. */
static void compare(const OSSL_PARAM params[], size_t size)
{
    const struct text plain = {true, size, "\1what Heartbleed stole"};

    for (int guarded = 0; guarded < 2; guarded++) {
        struct text secret = apply(false, guarded, params, &plain), ours, theirs;

        ours = apply(true, true, params, &secret);
        assert_same(&ours, &plain);
        secret.bytes[100] ^= 1;
        ours = apply(true, true, params, &secret);
        theirs = apply(true, false, params, &secret);
        assert_same(&ours, &theirs);
    }
}

static void every_padding_decrypts_or_fails_as_with_the_default_provider(void **state)
{
    (void)state;
    compare(NULL, 20);
    compare(PARAMS(PADDING("pkcs1")), 245);
    compare(PARAMS(PADDING("none")), MODULUS_BYTES);
    compare(PARAMS(PADDING("oaep")), 0);
    compare(PARAMS(PADDING("oaep"), TEXT("digest", "SHA256")), 190);
    compare(PARAMS(PADDING("oaep"), TEXT("digest", "SHA512"), TEXT("mgf1-digest", "SHA1"),
                   OSSL_PARAM_octet_string("oaep-label", "label", 5)),
            20);
}

static void a_ciphertext_beyond_the_modulus_fails(void **state)
{
    struct text secret = {.size = MODULUS_BYTES};

    (void)state;
    memset(secret.bytes, 0xff, MODULUS_BYTES);
    assert_false(apply(true, true, NULL, &secret).made);
}

/* RFC 5246, section 7.4.7.1. */
static void a_bad_premaster_secret_becomes_a_new_random_one(void **state)
{
    const struct text premaster = {true, PREMASTER_BYTES, "\3\3premaster"};
    struct text secret = apply(false, false, NULL, &premaster), first, second;
    unsigned padding = RSA_PKCS1_WITH_TLS_PADDING, version = 0x0303;
    const OSSL_PARAM *params =
        PARAMS(OSSL_PARAM_int(OSSL_ASYM_CIPHER_PARAM_PAD_MODE, &padding),
               OSSL_PARAM_uint(OSSL_ASYM_CIPHER_PARAM_TLS_CLIENT_VERSION, &version));

    (void)state;
    first = apply(true, true, params, &secret);
    assert_same(&first, &premaster);
    for (int flaw = 0; flaw < 2; flaw++) {
        version = flaw == 0 ? 0x0302 : 0x0303;
        secret.bytes[100] ^= flaw;
        first = apply(true, true, params, &secret);
        second = apply(true, true, params, &secret);
        assert_true(first.made && first.size == PREMASTER_BYTES);
        assert_memory_not_equal(first.bytes, premaster.bytes, PREMASTER_BYTES);
        assert_memory_not_equal(first.bytes, second.bytes, PREMASTER_BYTES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_padding_decrypts_or_fails_as_with_the_default_provider),
        cmocka_unit_test(a_ciphertext_beyond_the_modulus_fails),
        cmocka_unit_test(a_bad_premaster_secret_becomes_a_new_random_one),
    };

    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
