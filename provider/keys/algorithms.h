/* What the provider offers for protected keys. None of it is ever chosen for another key. */
#ifndef KEYS_ALGORITHMS_H
#define KEYS_ALGORITHMS_H

#include "../provider.h"

/* Our operations have names of their own, which only our key managers ask for. */
#define HASH_AND_SIGN_NAME "VIRTINE-HASH-AND-SIGN"
#define SIGN_MESSAGE_NAME "VIRTINE-SIGN-MESSAGE"
#define RSA_CIPHER_NAME "VIRTINE-RSA"

/* A row of a dispatch table. The conditional has the compiler check the function's type. */
#define DISPATCH(ID, type, function) \
    {OSSL_FUNC_##ID, (void (*)(void))(1 ? (function) : (OSSL_FUNC_##type##_fn *)NULL)}

extern const OSSL_ALGORITHM key_signatures[];
extern const OSSL_ALGORITHM key_ciphers[];

const OSSL_ALGORITHM *key_decoders(void);

/* Keeps the list in provider->key_managers, for teardown to free. */
const OSSL_ALGORITHM *key_managers(struct provider *provider, int *no_cache);

static inline const OSSL_ALGORITHM *key_algorithms(struct provider *provider, int operation,
                                                   int *no_cache)
{
    switch (operation) {
    case OSSL_OP_DECODER:
        return key_decoders();
    case OSSL_OP_KEYMGMT:
        return key_managers(provider, no_cache);
    case OSSL_OP_SIGNATURE:
        return key_signatures;
    case OSSL_OP_ASYM_CIPHER:
        return key_ciphers;
    default:
        return NULL;
    }
}

#endif
