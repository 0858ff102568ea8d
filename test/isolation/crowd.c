#include "crowd.h"

#define STACK_SIZE (256 * 1024)

static const char *const ciphers[] = {
    "AES-128-GCM", "AES-256-CBC", "AES-192-CTR", "AES-256-CCM",     "AES-128-XTS", "AES-256-GCM",
    "AES-128-OCB", "AES-256-ECB", "AES-192-OFB", "AES-128-CBC-CTS", "AES-128-CFB",
};

static void *keep_encrypting(void *argument)
{
    struct member *member = argument;
    struct crowd *crowd = member->crowd;

    do {
        uint64_t choice = next_random(&member->pair.random);
        /* As many short messages as long ones. */
        size_t size = (choice >> 8) % crowd->most_bytes >> choice % 16;

        assert_openssl(pair_encrypt(&member->pair, size));
        crowd->messages++;
    } while (!crowd->stop);
    return NULL;
}

void crowd_start(struct crowd *crowd, OSSL_LIB_CTX *library)
{
    pthread_attr_t attributes;

    /* CMocka cannot jump back to its runner from another thread. */
    setenv("CMOCKA_TEST_ABORT", "1", true);
    crowd->stop = false;
    crowd->members = calloc(crowd->size, sizeof *crowd->members);
    assert_non_null(crowd->members);
    for (struct member *member = crowd->members; member < crowd->members + crowd->size; member++) {
        member->crowd = crowd;
        assert_openssl(
            pair_open(&member->pair, library, ciphers[crowd->seed % COUNT(ciphers)], crowd->seed));
        crowd->seed++;
    }
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (struct member *member = crowd->members; member < crowd->members + crowd->size; member++)
        assert_int_equal(pthread_create(&member->thread, &attributes, keep_encrypting, member), 0);
    pthread_attr_destroy(&attributes);
}

void crowd_stop(struct crowd *crowd)
{
    crowd->stop = true;
    for (struct member *member = crowd->members; member < crowd->members + crowd->size; member++) {
        assert_int_equal(pthread_join(member->thread, NULL), 0);
        pair_close(&member->pair);
    }
    free(crowd->members);
}
