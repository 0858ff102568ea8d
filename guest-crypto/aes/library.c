/* SIV and GCM-SIV fetch other ciphers, and CMAC. */
#include <openssl/evp.h>

#include "prov/implementations.h"

#include "../fetch.h"
#include "context.h"

struct guest_algorithm guest_algorithm(size_t index)
{
    if (index < AES_CIPHER_COUNT)
        return (struct guest_algorithm){OSSL_OP_CIPHER, ciphers[index].names, ciphers[index].table};
    if (index == AES_CIPHER_COUNT)
        return (struct guest_algorithm){OSSL_OP_MAC, "CMAC", ossl_cmac_functions};
    return (struct guest_algorithm){0};
}

const EVP_CIPHER *EVP_get_cipherbyname(const char *name)
{
    (void)name;
    return NULL;
}
