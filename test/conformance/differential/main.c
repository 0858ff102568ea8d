/*
 * differential-test CALLS [SEED [CIPHER]]
 *
 * Compares at least CALLS calls, shared among the AES ciphers or all on CIPHER. Each cipher's
 * sequences have the seeds SEED, SEED + 1 and so on. OPENSSL_CONF must load the provider, and
 * libcrypto must be 3.5.
 */
#include "differential.h"

#include <inttypes.h>
#include <openssl/provider.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    MAX_CIPHERS = 100,
    CALLS_FOR_A_FAIR_SAMPLE = 1000,
};

static struct cipher ciphers[MAX_CIPHERS];
static struct CMUnitTest tests[MAX_CIPHERS];
static size_t cipher_count;
static uint64_t calls_each, first_seed = 1;

/* The first that matches decides. */
static enum family family_of(const char *name)
{
    static const struct {
        const char *part;
        enum family family;
    } parts[] = {
        {"HMAC", STITCHED}, {"CTS", CTS},   {"GCM-SIV", GCM_SIV}, {"SIV", SIV},
        {"GCM", GCM},       {"CCM", CCM},   {"OCB", OCB},         {"XTS", XTS},
        {"WRAP", WRAP},     {"CFB1", CFB1}, {"ECB", ECB},         {"CBC", CBC},
    };
    for (size_t i = 0; i < COUNT(parts); i++)
        if (strstr(name, parts[i].part))
            return parts[i].family;
    return STREAM;
}

static uint64_t counter(const struct cipher *cipher, const char *name)
{
    uint64_t value = 0;
    OSSL_PARAM params[] = {OSSL_PARAM_uint64(name, &value), OSSL_PARAM_END};

    assert_true(OSSL_PROVIDER_get_params(EVP_CIPHER_get0_provider(cipher->of[SUBJECT]), params));
    assert_true(OSSL_PARAM_modified(params));
    return value;
}

static void run_sequence(const struct cipher *cipher, uint64_t seed)
{
    enum family family = cipher->family;
    size_t more_noise = 4;

    begin_sequence(cipher, seed);
    if (one_in(4)) {
        call_both(
            (struct call){START, (enum direction)below(2), one_in(4) ? NULL : some_key_or_iv()});
        more_noise = 50;
    } else {
        set_noise(ONE_OF(0, 20, 8, 3));
        imitate_a_caller(family);
    }
    for (size_t i = below(more_noise); i > 0; i--)
        make_noise(family);

    /* Brings to light state that no call has shown yet, in the context and in its copy. */
    for (int i = 0; i < 2; i++) {
        if (one_in(2))
            call_both((struct call){UPDATE, .in = some_bytes(), .length = 2 * BLOCK});
        call_both((struct call){FINAL});
        if (family & AEAD)
            call_both((struct call){GET, .params = {bytes_param("tag", some_bytes(), BLOCK)}});
        switch_to_copies();
    }
    end_sequence();
}

static void behaves_as_the_default_provider(void **state)
{
    const struct cipher *cipher = *state;
    const struct tally before = tally;

    assert_non_null(cipher->of[SUBJECT]);
    uint64_t served = counter(cipher, "calls");
    uint64_t faults = counter(cipher, "faults");
    for (uint64_t seed = first_seed; tally.calls - before.calls < calls_each; seed++)
        run_sequence(cipher, seed);

    assert_int_equal(counter(cipher, "faults"), faults);
    if (calls_each >= CALLS_FOR_A_FAIR_SAMPLE) {
        assert_true(counter(cipher, "calls") > served);
        assert_true(tally.refusals > before.refusals);
        assert_true(tally.round_trips > before.round_trips);
    }
}

static int report(void **state)
{
    (void)state;
    report_unfinished_sequence();
    return 0;
}

static void add_test(EVP_CIPHER *reference, void *only)
{
    const char *name = EVP_CIPHER_get0_name(reference);

    if (strncmp(name, "AES-", 4) != 0 || (only && !EVP_CIPHER_is_a(reference, only)))
        return;
    if (cipher_count == MAX_CIPHERS || !EVP_CIPHER_up_ref(reference))
        abort();
    ciphers[cipher_count] = (struct cipher){
        {EVP_CIPHER_fetch(NULL, name, "provider=virtine"), reference}, family_of(name)};
    tests[cipher_count] = (struct CMUnitTest){name, behaves_as_the_default_provider, NULL, report,
                                              &ciphers[cipher_count]};
    cipher_count++;
}

int main(int argc, char **argv)
{
    uint64_t calls = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;

    if (calls == 0 || argc > 4 || OPENSSL_version_major() != 3 || OPENSSL_version_minor() != 5) {
        fputs("usage, with libcrypto 3.5: differential-test CALLS [SEED [CIPHER]]\n", stderr);
        return 2;
    }
    if (argc > 2)
        first_seed = strtoull(argv[2], NULL, 10);

    /* A library context of its own keeps SIV's inner ciphers away from the subject. */
    EVP_CIPHER_do_all_provided(OSSL_LIB_CTX_new(), add_test, argc > 3 ? argv[3] : NULL);
    if (cipher_count == 0) {
        fputs("differential: no such AES cipher\n", stderr);
        return 2;
    }
    calls_each = (calls + cipher_count - 1) / cipher_count;

    int failures = _cmocka_run_group_tests("differential", tests, cipher_count, NULL, NULL);
    printf("%zu ciphers, %" PRIu64 " calls compared, %" PRIu64 " of them refusals, %" PRIu64
           " round trips, %" PRIu64 " undefined calls left out\n",
           cipher_count, tally.calls, tally.refusals, tally.round_trips, tally.left_out);
    return failures != 0;
}
