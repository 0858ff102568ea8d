/* An application of the provider, which checks what it gets against OpenSSL's default provider. */
#ifndef TEST_APP_H
#define TEST_APP_H

#include <limits.h>

#include <openssl/evp.h>

#include "harness.h"

#define TAG_SIZE 16
#define MOST_KEY_SIZE 64
#define MOST_GROWTH (16 + TAG_SIZE) /* of a message, by padding and a tag */

/* The module to load, which is the program's first argument. */
extern char module_path[PATH_MAX];
void find_module(int argc, char **argv);

/* A library context with this provider alone, or NULL with an error queued. */
OSSL_LIB_CTX *try_to_load(enum virtine_crossing crossing);
OSSL_LIB_CTX *load(enum virtine_crossing crossing);

uint64_t read_counter(OSSL_LIB_CTX *library, const char *name);

/* Empties OpenSSL's error queue into a text that lasts until this thread asks again. */
const char *take_errors(void);

#define assert_openssl(result)                                 \
    do {                                                       \
        if (!(result))                                         \
            fail_msg("%s failed: %s", #result, take_errors()); \
    } while (0)

#define assert_openssl_failed(result, words)                        \
    do {                                                            \
        assert_false(result);                                       \
        const char *errors_ = take_errors();                        \
        if (strstr(errors_, words) == NULL)                         \
            fail_msg("\"%s\" does not say \"%s\"", errors_, words); \
    } while (0)

/* From now on, the functions below repeat a call in which the guest crashed, and count it. */
void expect_crashes(bool expected);
uint64_t count_crashes(void);

/* One cipher under one key, in the provider and in the default provider. */
struct pair {
    EVP_CIPHER_CTX *ours, *theirs;
    uint64_t random;
};

/* All that follows is false, with an error queued, if the provider refuses. A wrong byte, or output
 * from a refused call, fails the test. */
bool pair_open(struct pair *pair, OSSL_LIB_CTX *library, const char *cipher, uint64_t seed);

/* Encrypts a new message of about this size in both. */
bool pair_encrypt(struct pair *pair, size_t size);

void pair_close(struct pair *pair);

/* The three in one. */
bool encrypt_once(OSSL_LIB_CTX *library, const char *cipher, size_t size);

#endif
