/* Blinding leaves no mark on a signature, so this looks into the sealed states instead. It links
 * provider/keys/key.c with a sealing key that it knows, and watches the calls to the guest.
 *
 * Signing one message with PKCS#1 padding leaves the same state every time but for the blinding. So
 * the blinding is fresh just if no state that the guest returns is like another.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "crowd.h"
#include "fixture.h"
#include "guest-crypto/seal.h"
#include "provider/keys/key.h"

/* OpenSSL draws a new factor after 32 uses. */
#define SIGNATURES_PER_JOB 80

extern const struct virtine_image keys_image;

static struct samples *samples;
static struct key *key;
static _Thread_local bool lose_reply;

/* The runtime asks for the pool's secret 8 bytes at a time, and so for nothing else. */
int __real_getentropy(void *bytes, size_t size);
int __wrap_getentropy(void *bytes, size_t size);
int __wrap_getentropy(void *bytes, size_t size)
{
    if (size != 8)
        return __real_getentropy(bytes, size);
    memset(bytes, 'k', size);
    return 0;
}

static void note_state(const struct virtine_stream *state)
{
    const unsigned char *sealed = state->out;
    unsigned char plain[KEY_MOST_STATE_BYTES], digest[SAMPLE_BYTES], secret[32];
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    size_t stated_size;
    int size = 0;

    memset(secret, 'k', sizeof secret);
    check(EVP_DecryptInit(cipher, EVP_aes_256_ctr(), secret, sealed));
    check(EVP_DecryptUpdate(cipher, plain, &size, sealed + SEAL_OVERHEAD,
                            (int)state->out_size - SEAL_OVERHEAD));
    memcpy(&stated_size, plain + sizeof(void *), sizeof stated_size);
    assert_int_equal(stated_size, size); /* or else this is only noise */
    check(EVP_Digest(plain, (size_t)size, digest, NULL, EVP_sha256(), NULL));
    samples_add(samples, digest);
    EVP_CIPHER_CTX_free(cipher);
}

__typeof__(virtine_call) __real_virtine_call, __wrap_virtine_call;
bool __wrap_virtine_call(struct virtine_pool *pool, unsigned entry, const struct virtine_arg *args,
                         unsigned count, struct virtine_error *error)
{
    struct virtine_stream *state = args[count - 1].data;
    unsigned char before[KEY_MOST_STATE_BYTES];

    if (key == NULL)
        return __real_virtine_call(pool, entry, args, count, error);
    memcpy(before, state->in, state->in_size);
    if (!__real_virtine_call(pool, entry, args, count, error))
        return false;
    note_state(state);
    if (lose_reply) {
        memcpy(state->out, before, state->in_size);
        state->out_size = 0;
        *error = (struct virtine_error){VIRTINE_FAULT, "as if after the guest had signed"};
    }
    return !lose_reply;
}

/* In place of provider/errors.c. */
void provider_raise_at(const struct provider *provider, const char *file, int line,
                       const char *function, uint32_t reason, const char *format, ...)
{
    (void)provider, (void)file, (void)line, (void)function, (void)reason, (void)format;
}

void provider_raise_guest_errors(const struct provider *provider, const struct guest_errors *errors)
{
    (void)provider, (void)errors;
}

static bool sign_one_message_often(void)
{
    const struct key_request request = {.operation = KEY_SIGN};
    unsigned char signature[256];
    const struct key_job job = {&request, NULL, 0, "same", 4, signature, sizeof signature};
    size_t size;

    for (unsigned i = 0; i < SIGNATURES_PER_JOB; i++) {
        lose_reply = i == 5;
        if (key_run(key, &job, &size) == lose_reply)
            return false;
    }
    return true;
}

static void load(struct provider *provider)
{
    static unsigned char sealed[KEY_MOST_STATE_BYTES], public_bytes[KEY_MOST_PUBLIC_BYTES];
    struct virtine_stream state = {.out = sealed, .out_capacity = sizeof sealed};
    struct virtine_stream public_half = {.out = public_bytes, .out_capacity = sizeof public_bytes};
    struct virtine_route route = {.pool = provider->key_pool};
    EVP_PKEY *plain = EVP_RSA_gen(1024);
    unsigned char *der = NULL;
    int size = i2d_PrivateKey(plain, &der);
    struct key_report report;

    key_load(&route, &(struct virtine_stream){.in = der, .in_size = (size_t)size}, NULL, 0, &state,
             &public_half, &report);
    assert_int_equal(route.error.status, VIRTINE_OK);
    assert_int_equal(report.verdict, KEY_LOADED);
    key = key_new(provider, KEY_RSA);
    key->public_half = plain;
    assert_true(key_set_state(key, sealed, state.out_size));
    OPENSSL_free(der);
}

static void no_blinding_repeats_across_threads_forks_and_failed_calls(void **state)
{
    const struct virtine_config config = {
        .memory_size = KEYS_HEAP_SIZE, .stack_size = KEYS_STACK_SIZE, .secret = true};
    struct provider provider = {0};

    (void)state;
    provider.key_pool = virtine_pool_open(&keys_image, &config, &provider.failure);
    assert_non_null(provider.key_pool);
    load(&provider);
    samples = samples_new((size_t)(1 + CROWD_JOBS) * SIGNATURES_PER_JOB);

    assert_true(sign_one_message_often());
    assert_non_null(key->blinded[0]); /* for the children to inherit */
    crowd_run(sign_one_message_often);
    assert_int_equal(samples->count, samples->capacity);
    assert_int_equal(samples_count_repeats(samples), 0);
    key_release(key);
    virtine_pool_close(provider.key_pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_blinding_repeats_across_threads_forks_and_failed_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
