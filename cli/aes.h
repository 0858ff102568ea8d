/* Trying AES in a library context, as an application would. NULL is the default context. */
#ifndef AES_H
#define AES_H

#include <openssl/types.h>
#include <stdbool.h>
#include <stddef.h>

/* Runs a known-answer test. Returns NULL if a virtine gave the right answer, else the reason. */
const char *aes_self_test(OSSL_LIB_CTX *library);

/* Returns the names of the AES ciphers that another provider would serve, for the caller to free:
 * "" if there are none, or NULL if memory ran out. Sets `total` to the number of AES ciphers. */
char *aes_escapes(OSSL_LIB_CTX *library, unsigned *total);

struct aes_timing {
    double microseconds; /* for one call */
    bool polled;         /* most calls were */
};

/* Times AES-128-CBC on `size` bytes, at most AES_TIMING_MAX. */
#define AES_TIMING_MAX 16384
bool aes_time(OSSL_LIB_CTX *library, int size, struct aes_timing *timing);

#endif
