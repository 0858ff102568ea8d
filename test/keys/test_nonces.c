/* Two ECDSA signatures with one nonce give away the key, and would have the same `r`. */
#include <stdlib.h>

#include <openssl/ec.h>

#include "crowd.h"
#include "fixture.h"

static size_t signatures_per_job = 100000 / 2 / CROWD_JOBS;
static struct samples *samples;
static struct pair pair;

static bool sign_one_message_often(void)
{
    static const unsigned char digest[32] = "always the same";
    EVP_PKEY_CTX *signer = EVP_PKEY_CTX_new_from_pkey(library, pair.guarded, NULL);
    EVP_PKEY_CTX *judge = EVP_PKEY_CTX_new_from_pkey(NULL, pair.plain, NULL);
    bool done = EVP_PKEY_sign_init(signer) > 0 && EVP_PKEY_verify_init(judge) > 0;

    for (size_t i = 0; done && i < signatures_per_job; i++) {
        unsigned char bytes[72], r[SAMPLE_BYTES];
        const unsigned char *next = bytes;
        size_t size = sizeof bytes;
        ECDSA_SIG *signature = NULL;

        done = EVP_PKEY_sign(signer, bytes, &size, digest, sizeof digest) > 0 &&
               (i % 64 != 0 || EVP_PKEY_verify(judge, bytes, size, digest, sizeof digest) == 1) &&
               d2i_ECDSA_SIG(&signature, &next, (long)size) != NULL &&
               BN_bn2binpad(ECDSA_SIG_get0_r(signature), r, sizeof r) > 0;
        if (done)
            samples_add(samples, r);
        ECDSA_SIG_free(signature);
    }
    EVP_PKEY_CTX_free(signer);
    EVP_PKEY_CTX_free(judge);
    return done;
}

static void no_r_repeats_across_restores_virtines_and_forks(void **state)
{
    (void)state;
    samples = samples_new(signatures_per_job * 2 * CROWD_JOBS);
    use_crossing("direct");
    pair = pair_of("P-256");
    crowd_run(sign_one_message_often);
    assert_true(counter("key-restores") > signatures_per_job * CROWD_THREADS);

    use_crossing("auto");
    pair = pair_of("P-256");
    crowd_run(sign_one_message_often);
    assert_int_equal(samples->count, samples->capacity);
    assert_int_equal(samples_count_repeats(samples), 0);
    print_message("%zu signatures\n", samples->capacity);
}

static void no_r_repeats_between_polled_calls(void **state)
{
    (void)state;
    signatures_per_job /= 10;
    samples = samples_new(signatures_per_job);
    use_crossing("polled");
    pair = pair_of("P-256");
    assert_true(sign_one_message_often());
    assert_int_equal(counter("key-polled-crossings"), counter("key-calls"));
    assert_int_equal(samples_count_repeats(samples), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_r_repeats_across_restores_virtines_and_forks),
        cmocka_unit_test(no_r_repeats_between_polled_calls),
    };
    const char *slowdown = getenv("VIRTINE_SLOWDOWN");

    if (slowdown != NULL && strtol(slowdown, NULL, 10) > 1)
        signatures_per_job = 20;
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
