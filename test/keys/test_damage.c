/* Key files with seeded damage. Each either is refused with a cause, or still is the same key. The
 * guest polls, so that nothing restores it between one file and the next. */
#include <string.h>

#include <openssl/encoder.h>
#include <openssl/err.h>

#include "fixture.h"

#define TRIES 120

static uint32_t next_random(void)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33);
}

/* Returns the new size. */
static size_t damage(unsigned char *bytes, size_t size)
{
    size_t at = next_random() % size;

    switch (next_random() % 8) {
    case 0:
        return at;
    case 1:
        memmove(bytes + at, bytes + at + 1, size - at - 1);
        return size - 1;
    case 2:
        at %= 40; /* where the tags and lengths are */
        /* fall through */
    default:
        bytes[at] ^= 1 << next_random() % 8;
        return size;
    }
}

static void assert_signs_as(EVP_PKEY *key, EVP_PKEY *plain)
{
    EVP_MD_CTX *signer = EVP_MD_CTX_new(), *judge = EVP_MD_CTX_new();
    const unsigned char message[] = "hello";
    unsigned char signature[256];
    size_t size = sizeof signature;

    check(EVP_DigestSignInit_ex(signer, NULL, NULL, library, NULL, key, NULL));
    check(EVP_DigestSign(signer, signature, &size, message, sizeof message));
    check(EVP_DigestVerifyInit_ex(judge, NULL, NULL, NULL, NULL, plain, NULL));
    check(EVP_DigestVerify(judge, signature, size, message, sizeof message));
    EVP_MD_CTX_free(signer);
    EVP_MD_CTX_free(judge);
}

static void try_form(const char *name, const char *format, const char *structure,
                     const char *cipher)
{
    struct pair pair = pair_of(name);
    OSSL_ENCODER_CTX *encoder =
        OSSL_ENCODER_CTX_new_for_pkey(pair.plain, EVP_PKEY_KEYPAIR, format, structure, NULL);
    unsigned char *sound = NULL, bytes[2048];
    size_t size = 0, refused = 0;

    check(cipher == NULL || (OSSL_ENCODER_CTX_set_cipher(encoder, cipher, NULL) &&
                             OSSL_ENCODER_CTX_set_passphrase(encoder, (const void *)"sesame", 6)));
    check(OSSL_ENCODER_to_data(encoder, &sound, &size) && size <= sizeof bytes);
    for (size_t i = 0; i <= TRIES; i++) {
        EVP_PKEY *key;

        memcpy(bytes, sound, size);
        key = load_guarded(pair.plain, bytes, i < TRIES ? damage(bytes, size) : size);
        if (key == NULL && i < TRIES) {
            assert_error_says(ERR_GET_LIB(ERR_peek_error()) == ERR_LIB_EVP
                                  ? "passphrase is wrong"
                                  : "cannot load the protected key");
            refused++;
        } else {
            assert_signs_as(key, pair.plain);
        }
        EVP_PKEY_free(key);
    }
    assert_in_range(refused, TRIES * 3 / 4, TRIES);
    assert_signs_as(pair.guarded, pair.plain);
    OPENSSL_free(sound);
    OSSL_ENCODER_CTX_free(encoder);
}

static void damage_never_gives_a_wrong_key_or_a_fault(void **state)
{
    (void)state;
    use_crossing("polled");
    try_form("RSA-1031", "DER", "type-specific", NULL);
    try_form("RSA-1031", "PEM", "PrivateKeyInfo", NULL);
    try_form("RSA-PSS, restricted", "DER", "PrivateKeyInfo", NULL);
    try_form("P-256", "DER", "PrivateKeyInfo", NULL);
    try_form("P-256", "PEM", "type-specific", "AES-128-CBC");
    try_form("P-521", "DER", "type-specific", NULL);
    try_form("Ed25519", "DER", "PrivateKeyInfo", NULL);
    try_form("Ed25519", "PEM", "PrivateKeyInfo", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_never_gives_a_wrong_key_or_a_fault),
    };

    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
