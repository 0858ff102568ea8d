/* What OpenSSL 3.5 declares about each AES cipher. The tests compare all of it with the original.
 */
#ifndef PROVIDER_AES_FAMILIES_H
#define PROVIDER_AES_FAMILIES_H

#include <openssl/core.h>

#include "guest-crypto/aes/ciphers.h"

struct aes_cipher {
    enum aes_family family;
    uint8_t number, key_size, iv_size;
};

struct aes_family_facts {
    unsigned mode;
    uint8_t block_size;
    bool aead, custom_iv;
    uint16_t state_size; /* enough for a sealed context */
    const OSSL_PARAM *gettable, *settable;
};

extern const struct aes_family_facts aes_families[AES_FAMILIES];

const OSSL_PARAM *aes_gettable_constants(void *provider);
int aes_get_constants(const struct aes_cipher *cipher, OSSL_PARAM params[]);

#endif
