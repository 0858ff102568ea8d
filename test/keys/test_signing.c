/* Signing with a protected key, judged by the default provider with the same key. */
#include <stdio.h>
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/err.h>

#include "fixture.h"

#define SINCE_3_5 (OpenSSL_version_num() >= 0x30500000)

/* `options` are as for -sigopt, with spaces between them. */
struct scheme {
    const char *key, *digest, *options;
    enum {
        RANDOM,
        DETERMINISTIC,
        REFUSED
    } outcome;
};

struct signature {
    size_t size, algorithm_size;
    unsigned char bytes[5000], algorithm[128];
};

static const unsigned char message[] = "A session key protects one connection.";

static bool set_options(EVP_PKEY_CTX *context, const char *options)
{
    char name[64], value[64];

    for (int used; sscanf(options, " %63[^:]:%63s%n", name, value, &used) == 2; options += used) {
        if (EVP_PKEY_CTX_ctrl_str(context, name, value) <= 0)
            return false;
    }
    return true;
}

static bool sign(OSSL_LIB_CTX *in, EVP_PKEY *key, const struct scheme *scheme, size_t length,
                 struct signature *signature)
{
    OSSL_PARAM algorithm[] = {
        OSSL_PARAM_octet_string(OSSL_SIGNATURE_PARAM_ALGORITHM_ID, signature->algorithm, 128),
        OSSL_PARAM_END};
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *inner;
    bool done = EVP_DigestSignInit_ex(context, &inner, scheme->digest, in, NULL, key, NULL) > 0 &&
                set_options(inner, scheme->options);

    memset(signature, 0, sizeof *signature);
    ERR_set_mark();
    if (done && EVP_PKEY_CTX_get_params(inner, algorithm) > 0)
        signature->algorithm_size = algorithm[0].return_size;
    ERR_pop_to_mark();
    done = done && EVP_DigestSign(context, NULL, &signature->size, message, length) > 0 &&
           EVP_DigestSign(context, signature->bytes, &signature->size, message, length) > 0;
    EVP_MD_CTX_free(context);
    return done;
}

static bool verifies(OSSL_LIB_CTX *in, EVP_PKEY *key, const struct scheme *scheme, size_t length,
                     const struct signature *signature)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *inner;
    int result;

    check(EVP_DigestVerifyInit_ex(context, &inner, scheme->digest, in, NULL, key, NULL));
    check(set_options(inner, scheme->options));
    result = EVP_DigestVerify(context, signature->bytes, signature->size, message, length);
    EVP_MD_CTX_free(context);
    ERR_clear_error();
    return result == 1;
}

#define expect(scheme, condition)                                                          \
    do {                                                                                   \
        if (!(condition)) {                                                                \
            ERR_print_errors_fp(stderr);                                                   \
            fail_msg("%s, %s, \"%s\": not so: %s", (scheme)->key,                          \
                     (scheme)->digest ? (scheme)->digest : "no digest", (scheme)->options, \
                     #condition);                                                          \
        }                                                                                  \
    } while (0)

static void compare_at_length(const struct scheme *scheme, size_t length)
{
    struct pair pair = pair_of(scheme->key);
    struct signature theirs, ours, again;
    uint64_t calls = counter("key-calls");

    expect(scheme, sign(NULL, pair.plain, scheme, length, &theirs));
    expect(scheme, sign(library, pair.guarded, scheme, length, &ours) && ERR_peek_error() == 0);
    expect(scheme, sign(library, pair.guarded, scheme, length, &again));
    expect(scheme, counter("key-calls") == calls + 2);
    expect(scheme, verifies(NULL, pair.plain, scheme, length, &ours));
    expect(scheme, ours.algorithm_size == theirs.algorithm_size &&
                       memcmp(ours.algorithm, theirs.algorithm, sizeof ours.algorithm) == 0);
    if (scheme->outcome == DETERMINISTIC)
        expect(scheme, ours.size == theirs.size && !memcmp(ours.bytes, theirs.bytes, ours.size));
    else
        expect(scheme, memcmp(ours.bytes, again.bytes, ours.size) != 0);

    expect(scheme, verifies(library, pair.guarded, scheme, length, &theirs));
    theirs.bytes[theirs.size / 2] ^= 1;
    expect(scheme, !verifies(library, pair.guarded, scheme, length, &theirs));
    expect(scheme, counter("key-calls") == calls + 2);
}

static void compare(const struct scheme *scheme)
{
    struct signature unused;
    int reason;

    if (scheme->outcome != REFUSED) {
        compare_at_length(scheme, sizeof message);
        compare_at_length(scheme, 0);
        return;
    }
    expect(scheme, !sign(NULL, pair_of(scheme->key).plain, scheme, 1, &unused));
    reason = ERR_GET_REASON(ERR_peek_error());
    ERR_clear_error();
    expect(scheme, !sign(library, pair_of(scheme->key).guarded, scheme, 1, &unused));
    expect(scheme, ERR_GET_REASON(ERR_peek_error()) == reason);
    ERR_clear_error();
}

#define PSS "rsa_padding_mode:pss "
static const char *const digests[] = {"SHA1",       "SHA224",     "sha256",   "SHA2-384",
                                      "SHA-512",    "SHA512-224", "SHA3-224", "SHA3-256",
                                      "SHA512-256", "SHA3-384",   "SHA3-512", NULL};

static void rsa_signs_with_every_digest_and_padding(void **state)
{
    static const struct scheme schemes[] = {
        {"RSA-2048", "MD5", "", DETERMINISTIC},
        {"RSA-2048", "MD5-SHA1", "", DETERMINISTIC},
        {"RSA-2048", "RIPEMD160", "", DETERMINISTIC},
        {"RSA-2048", "SHA256", "rsa_padding_mode:x931", DETERMINISTIC},
        {"RSA-2048", "SHA256", PSS "rsa_pss_saltlen:digest", RANDOM},
        {"RSA-2048", "SHA256", PSS "rsa_pss_saltlen:max", RANDOM},
        {"RSA-2048", "SHA256", PSS "rsa_pss_saltlen:0", DETERMINISTIC},
        {"RSA-2048", "SHA512", PSS "rsa_pss_saltlen:17 rsa_mgf1_md:SHA1", RANDOM},
        {"RSA-2048", "SHA256", PSS "rsa_mgf1_md:SHA1 rsa_padding_mode:pkcs1", DETERMINISTIC},
        {"RSA-1031", "SHA256", "", DETERMINISTIC},
        {"RSA-1031", "SHA256", PSS, RANDOM},
        {"RSA-4096, 4 primes", "SHA256", "", DETERMINISTIC},
        {"RSA-PSS", "SHA256", "", RANDOM},
        {"RSA-PSS, restricted", NULL, "", RANDOM},
        {"RSA-PSS, restricted", "SHA384", "rsa_pss_saltlen:digest", RANDOM},
        {"RSA-PSS, restricted", "SHA256", "", REFUSED},
        {"RSA-PSS, restricted", "SHA384", "rsa_pss_saltlen:8", REFUSED},
        {"RSA-PSS", "SHA256", "rsa_padding_mode:pkcs1", REFUSED},
        {"RSA-2048", "SHA256", "digest:SHA3-256", REFUSED},
        {"RSA-1031", "SHA512", PSS "rsa_pss_saltlen:100", REFUSED},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(digests); i++) {
        compare(&(struct scheme){"RSA-2048", digests[i], "", DETERMINISTIC});
        compare(&(struct scheme){"RSA-2048", digests[i], PSS, RANDOM});
    }
    for (size_t i = 0; i < COUNT(schemes); i++)
        compare(&schemes[i]);
}

static void ecdsa_signs_on_every_curve_with_every_digest(void **state)
{
    static const char *const curves[] = {"P-256", "P-384", "P-521", "brainpoolP256r1"};

    (void)state;
    for (size_t curve = 0; curve < COUNT(curves); curve++) {
        for (size_t i = 0; i < COUNT(digests); i++)
            compare(&(struct scheme){curves[curve], digests[i], "", RANDOM});
        if (SINCE_3_5)
            compare(&(struct scheme){curves[curve], "SHA384", "nonce-type:1", DETERMINISTIC});
    }
}

static void ed25519_and_ml_dsa_sign_whole_messages(void **state)
{
    static const struct scheme newer[] = {
        {"Ed25519", NULL, "instance:Ed25519ph", DETERMINISTIC},
        {"Ed25519", NULL, "instance:Ed25519ctx context-string:tls", DETERMINISTIC},
        {"ML-DSA-44", NULL, "", RANDOM},
        {"ML-DSA-65", NULL, "context-string:tls", RANDOM},
        {"ML-DSA-87", NULL, "", RANDOM},
        {"ML-DSA-65", NULL, "deterministic:1 message-encoding:0", DETERMINISTIC},
        {"ML-DSA-65", "SHA256", "", REFUSED},
    };

    (void)state;
    compare(&(struct scheme){"Ed25519", NULL, "", DETERMINISTIC});
    compare(&(struct scheme){"Ed25519", "SHA256", "", REFUSED});
    for (size_t i = 0; SINCE_3_5 && i < COUNT(newer); i++)
        compare(&newer[i]);
}

/* Between polled calls nothing restores the guest, so whatever one call left would meet the next.
 */
static void a_polling_guest_serves_all_keys_in_turn(void **state)
{
    use_crossing("polled");
    rsa_signs_with_every_digest_and_padding(state);
    ecdsa_signs_on_every_curve_with_every_digest(state);
    ed25519_and_ml_dsa_sign_whole_messages(state);
    assert_int_equal(counter("key-polled-crossings"), counter("key-calls"));
    use_crossing("auto");
}

static void a_context_can_be_copied_and_begun_again(void **state)
{
    const struct scheme scheme = {"RSA-2048", "SHA256", PSS "rsa_pss_saltlen:20", RANDOM};
    struct pair pair = pair_of(scheme.key);
    EVP_MD_CTX *context = EVP_MD_CTX_new(), *copy = EVP_MD_CTX_new();
    struct signature signature = {.size = 256};
    EVP_PKEY_CTX *inner;

    (void)state;
    check(EVP_DigestSignInit_ex(context, &inner, "SHA256", library, NULL, pair.guarded, NULL));
    check(set_options(inner, scheme.options));
    check(EVP_DigestSignUpdate(context, message, 5));
    check(EVP_MD_CTX_copy_ex(copy, context));
    check(EVP_DigestSignUpdate(copy, message + 5, 4));
    check(EVP_DigestSignFinal(context, signature.bytes, &signature.size));
    assert_true(verifies(NULL, pair.plain, &scheme, 5, &signature));
    EVP_MD_CTX_free(context);
    check(EVP_DigestSignFinal(copy, signature.bytes, &signature.size));
    assert_true(verifies(NULL, pair.plain, &scheme, 9, &signature));

    check(EVP_DigestSignInit_ex(copy, &inner, NULL, library, NULL, NULL, NULL));
    check(set_options(inner, scheme.options));
    check(EVP_DigestSign(copy, signature.bytes, &signature.size, message, 3));
    assert_true(verifies(NULL, pair.plain, &scheme, 3, &signature));
    EVP_MD_CTX_free(copy);
}

static void a_digest_is_signed_as_the_settings_stand_at_each_call(void **state)
{
    static const char *const steps[] = {"", "rsa_padding_mode:none", "rsa_padding_mode:pkcs1",
                                        "digest:SHA256", "rsa_padding_mode:pss rsa_pss_saltlen:0"};
    struct pair pair = pair_of("RSA-2048");
    EVP_PKEY_CTX *contexts[] = {EVP_PKEY_CTX_new_from_pkey(NULL, pair.plain, NULL),
                                EVP_PKEY_CTX_new_from_pkey(library, pair.guarded, NULL)};
    unsigned char input[256] = {1, 2, 3}, outputs[2][256];
    size_t size;

    (void)state;
    check(EVP_PKEY_sign_init(contexts[0]) > 0 && EVP_PKEY_sign_init(contexts[1]) > 0);
    for (size_t step = 0; step < COUNT(steps); step++) {
        for (size_t i = 0; i < 2; i++) {
            size = 256;
            check(set_options(contexts[i], steps[step]));
            check(EVP_PKEY_sign(contexts[i], outputs[i], &size, input, step == 1 ? 256 : 32));
        }
        assert_memory_equal(outputs[1], outputs[0], 256);
    }
    assert_true(EVP_PKEY_sign(contexts[1], outputs[1], &size, input, 31) <= 0);
    assert_error_says("invalid digest length");
    size = 255;
    assert_true(EVP_PKEY_sign(contexts[1], outputs[1], &size, input, 32) <= 0);
    assert_error_says("invalid signature size");
    EVP_PKEY_CTX_free(contexts[0]);
    EVP_PKEY_CTX_free(contexts[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rsa_signs_with_every_digest_and_padding),
        cmocka_unit_test(ecdsa_signs_on_every_curve_with_every_digest),
        cmocka_unit_test(ed25519_and_ml_dsa_sign_whole_messages),
        cmocka_unit_test(a_polling_guest_serves_all_keys_in_turn),
        cmocka_unit_test(a_context_can_be_copied_and_begun_again),
        cmocka_unit_test(a_digest_is_signed_as_the_settings_stand_at_each_call),
    };

    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
