/* Each key twice: as the default provider has it, in OpenSSL's default library context, and
 * protected, in a context with the shipped config. */
#ifndef TEST_KEYS_FIXTURE_H
#define TEST_KEYS_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <openssl/evp.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

struct pair {
    EVP_PKEY *plain, *guarded;
};

extern OSSL_LIB_CTX *library;

/* The group's set-up and teardown. The crossing is `auto` until use_crossing(). */
int fixture_open(void **state);
int fixture_close(void **state);

/* Loads the provider anew, into a new `library`. Earlier pairs are freed. */
void use_crossing(const char *crossing);

/* `name` is a row of the table in fixture.c, such as "P-256". The fixture frees the keys. */
struct pair pair_of(const char *name);

/* Loads a file with these contents, through a reference to the key `plain`, with the passphrase
 * "sesame". Returns NULL, or a key for the caller to free. */
EVP_PKEY *load_guarded(const EVP_PKEY *plain, const void *contents, size_t size);

/* As the provider's parameter of that name, such as "key-calls". */
uint64_t counter(const char *name);

/* Fails with OpenSSL's errors unless `result` is positive. */
#define check(result) check_at((result) > 0, #result, __FILE__, __LINE__)
void check_at(bool passed, const char *what, const char *file, int line);

/* Fails unless some error on the queue has these words, and empties it. */
void assert_error_says(const char *words);

#endif
