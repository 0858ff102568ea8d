/* The AES ciphers as libcrypto sees them. */
#ifndef PROVIDER_AES_ALGORITHMS_H
#define PROVIDER_AES_ALGORITHMS_H

#include <openssl/core.h>

const OSSL_ALGORITHM *aes_algorithms(void);

#endif
