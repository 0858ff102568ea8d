/*
 * OpenSSL's ciphers draw random bytes in three places. The subject runs first, and what it drew
 * shows in its results. RAND_bytes then gives the reference those same bytes, so the comparison
 * stays exact. That the subject's bytes are fresh each time is checked in test_randomness.py.
 */
#define OPENSSL_SUPPRESS_DEPRECATED /* RAND_set_rand_method */
#include "differential.h"

#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/ssl3.h>
#include <string.h>

static const struct pair *lender;
static const struct outcome *lender_outcome;

/* A generated IV, or the part after the fixed field. Asking a copy leaves the subject as it is. */
static bool end_of_gcm_iv(uint8_t *out, size_t size)
{
    EVP_CIPHER_CTX *copy = copy_of(lender->context[SUBJECT]);
    uint8_t iv[MAX_IV];
    OSSL_PARAM params[] = {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_UPDATED_IV, iv, sizeof(iv)),
                           OSSL_PARAM_END};
    bool found = copy && EVP_CIPHER_CTX_get_params(copy, params) && params->return_size >= size;

    if (found)
        memcpy(out, iv + params->return_size - size, size);
    EVP_CIPHER_CTX_free(copy);
    return found;
}

/* Stands in for the MAC if the padding is bad. The reference ignores it if the padding is good. */
static bool substitute_mac(uint8_t *out, size_t size)
{
    void *mac = NULL;
    OSSL_PARAM params[] = {OSSL_PARAM_octet_ptr(OSSL_CIPHER_PARAM_TLS_MAC, (void *)&mac, 0),
                           OSSL_PARAM_END};
    bool found = EVP_CIPHER_CTX_get_params(lender->context[SUBJECT], params) && mac &&
                 params->return_size == size;

    if (found)
        memcpy(out, mac, size);
    return found;
}

static bool explicit_ivs_of_records(uint8_t *out, size_t size)
{
    const struct span *area = &lender_outcome->around_output;
    const uint8_t *record = lender_outcome->out;

    for (size_t done = 0; done < size; done += BLOCK) {
        if (record + SSL3_RT_HEADER_LENGTH + BLOCK > area->bytes + area->size)
            return false;
        memcpy(out + done, record + SSL3_RT_HEADER_LENGTH, BLOCK);
        record += SSL3_RT_HEADER_LENGTH + (record[3] << 8 | record[4]);
    }
    return true;
}

/* Where the subject has nothing to show, the reference goes on with zeros, and the sides differ. */
static int repeat_subjects_bytes(unsigned char *out, int size)
{
    if (!lender) {
        ERR_raise(ERR_LIB_RAND, ERR_R_SHOULD_NOT_HAVE_BEEN_CALLED); /* by the provider */
        return 0;
    }
    enum family family = lender->cipher->family;
    ERR_set_mark();
    if (!(family == GCM        ? end_of_gcm_iv(out, size)
          : family == STITCHED ? explicit_ivs_of_records(out, size)
                               : substitute_mac(out, size)))
        memset(out, 0, size);
    ERR_pop_to_mark();
    return 1;
}

void lend_entropy(const struct pair *pair, const struct outcome *outcome)
{
    static const RAND_METHOD method = {.bytes = repeat_subjects_bytes};

    RAND_set_rand_method(&method);
    lender = pair;
    lender_outcome = outcome;
}
