/* The AES ciphers as libcrypto sees them. */
#ifndef PROVIDER_AES_ALGORITHMS_H
#define PROVIDER_AES_ALGORITHMS_H

#include <openssl/core.h>

const OSSL_ALGORITHM *aes_algorithms(void);

/* In skey.c. The operation is OSSL_OP_SKEYMGMT, which OpenSSL 3.0 lacks. */
#define AES_KEY_OBJECT_OPERATION 15
const OSSL_ALGORITHM *aes_key_object_algorithms(void);

#endif
