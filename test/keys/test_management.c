/* What a program can learn from a protected key, and that no other key comes to our provider. */
#include <stdlib.h>
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>

#include "fixture.h"

static const char *const names[] = {"RSA-2048", "RSA-PSS, restricted", "P-384", "Ed25519"};

static const char *home_of(const EVP_PKEY *key)
{
    check(key != NULL);
    return OSSL_PROVIDER_get0_name(EVP_PKEY_get0_provider(key));
}

static void the_public_half_is_that_of_the_real_key(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(names); i++) {
        struct pair pair = pair_of(names[i]);
        EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(library, pair.guarded, NULL);
        unsigned char *ours = NULL, *theirs = NULL;
        int size = i2d_PUBKEY(pair.plain, &theirs);

        assert_string_equal(home_of(pair.guarded), "virtine");
        assert_int_equal(i2d_PUBKEY(pair.guarded, &ours), size);
        assert_memory_equal(ours, theirs, (size_t)size);
        assert_int_equal(EVP_PKEY_get_id(pair.guarded), EVP_PKEY_get_id(pair.plain));
        assert_int_equal(EVP_PKEY_get_bits(pair.guarded), EVP_PKEY_get_bits(pair.plain));
        assert_int_equal(EVP_PKEY_get_size(pair.guarded), EVP_PKEY_get_size(pair.plain));
        assert_int_equal(EVP_PKEY_get_security_bits(pair.guarded),
                         EVP_PKEY_get_security_bits(pair.plain));
        check(EVP_PKEY_can_sign(pair.guarded));
        check(EVP_PKEY_check(context));
        EVP_PKEY_CTX_free(context);
        OPENSSL_free(ours);
        OPENSSL_free(theirs);
    }
}

static void keys_compare_in_either_order_and_leave_no_error(void **state)
{
    struct pair other = pair_of("another P-256"), one = pair_of("P-256");

    (void)state;
    for (size_t i = 0; i < COUNT(names); i++) {
        struct pair pair = pair_of(names[i]);
        EVP_PKEY *copy = EVP_PKEY_dup(pair.guarded);

        check(EVP_PKEY_eq(pair.plain, pair.guarded));
        check(EVP_PKEY_eq(pair.guarded, pair.plain));
        check(EVP_PKEY_eq(copy, pair.guarded));
        EVP_PKEY_free(copy);
    }
    assert_int_equal(EVP_PKEY_eq(one.guarded, other.guarded), 0);
    assert_int_equal(EVP_PKEY_eq(one.guarded, other.plain), 0);
    assert_int_equal(EVP_PKEY_eq(other.plain, one.guarded), 0);
    check(EVP_PKEY_parameters_eq(other.plain, one.guarded));
    assert_int_equal(EVP_PKEY_parameters_eq(pair_of("P-384").plain, one.guarded), 0);
    assert_int_equal(ERR_peek_error(), 0);
}

static void the_private_half_cannot_be_had(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(names); i++) {
        EVP_PKEY *key = pair_of(names[i]).guarded;
        BIO *out = BIO_new(BIO_s_mem());
        OSSL_PARAM *params = NULL;
        BIGNUM *number = NULL;
        unsigned char raw[64];
        size_t size = sizeof raw;

        assert_false(EVP_PKEY_todata(key, EVP_PKEY_KEYPAIR, &params));
        assert_error_says("cannot be exported");
        assert_false(
            PEM_write_bio_PrivateKey_ex(out, key, NULL, NULL, 0, NULL, NULL, library, NULL));
        assert_error_says("cannot be exported");
        assert_int_equal(BIO_pending(out), 0);
        assert_false(EVP_PKEY_get_raw_private_key(key, raw, &size));
        assert_false(EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_D, &number));
        assert_false(EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_FACTOR1, &number));
        assert_false(EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_PRIV_KEY, &number));
        ERR_clear_error();
        BIO_free(out);
    }
}

static void assert_ordinary_keys_stay_home(OSSL_LIB_CTX *in)
{
    EVP_PKEY *keys[] = {EVP_PKEY_Q_keygen(in, NULL, "EC", "P-256"),
                        EVP_PKEY_Q_keygen(in, NULL, "RSA", (size_t)1024),
                        EVP_PKEY_Q_keygen(in, "?provider=virtine", "ED25519")};

    for (size_t i = 0; i < COUNT(keys); i++) {
        BIO *text = BIO_new(BIO_s_mem());
        EVP_PKEY *private_key, *public_key;
        char *bytes;
        long size;

        assert_string_equal(home_of(keys[i]), "default");
        check(PEM_write_bio_PUBKEY(text, keys[i]));
        check(PEM_write_bio_PrivateKey_ex(text, keys[i], NULL, NULL, 0, NULL, NULL, in, NULL));
        size = BIO_get_mem_data(text, &bytes);
        text = BIO_push(BIO_new_mem_buf(bytes, (int)size), text);
        public_key = PEM_read_bio_PUBKEY_ex(text, NULL, NULL, NULL, in, NULL);
        private_key = PEM_read_bio_PrivateKey_ex(text, NULL, NULL, NULL, in, NULL);
        assert_string_equal(home_of(public_key), "default");
        assert_string_equal(home_of(private_key), "default");
        EVP_PKEY_free(public_key);
        EVP_PKEY_free(private_key);
        EVP_PKEY_free(keys[i]);
        BIO_free_all(text);
    }
}

static void ordinary_keys_stay_with_the_default_provider(void **state)
{
    uint64_t calls;

    (void)state;
    use_crossing("auto");
    assert_ordinary_keys_stay_home(library);
    assert_int_equal(counter("key-calls"), 0);
    pair_of("P-256");
    calls = counter("key-calls");
    assert_ordinary_keys_stay_home(library);
    assert_int_equal(counter("key-calls"), calls);
}

/* Of equal candidates libcrypto takes the first, and a path sorts before "default". */
static void so_they_do_if_our_provider_comes_first(void **state)
{
    char *folder, *path;

    (void)state;
    check(asprintf(&folder, "%s/provider", getenv("VIRTINE_BUILD")));
    check(asprintf(&path, "%s/virtine.so", folder));
    for (int way = 0; way < 4; way++) {
        OSSL_LIB_CTX *in = OSSL_LIB_CTX_new();
        OSSL_PROVIDER *ours, *theirs;

        check(OSSL_PROVIDER_set_default_search_path(in, folder));
        check((ours = OSSL_PROVIDER_load(in, way & 1 ? path : "virtine")) != NULL);
        if (way & 2)
            assert_null(EVP_KEYMGMT_fetch(in, "RSA", NULL));
        check((theirs = OSSL_PROVIDER_load(in, "default")) != NULL);
        assert_ordinary_keys_stay_home(in);
        OSSL_PROVIDER_unload(ours);
        OSSL_PROVIDER_unload(theirs);
        OSSL_LIB_CTX_free(in);
    }
    ERR_clear_error();
    free(path);
    free(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_public_half_is_that_of_the_real_key),
        cmocka_unit_test(keys_compare_in_either_order_and_leave_no_error),
        cmocka_unit_test(the_private_half_cannot_be_had),
        cmocka_unit_test(ordinary_keys_stay_with_the_default_provider),
        cmocka_unit_test(so_they_do_if_our_provider_comes_first),
    };

    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
