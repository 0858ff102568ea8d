/* Takes the place of OpenSSL's library context and its providers.
 *
 * SIV and GCM-SIV fetch other ciphers, and CMAC, through EVP. Each fetch here builds a method of
 * its own in the arena, so that a sealed context refers to nothing that another call may have
 * changed, and the rest of libcrypto stays out of the image.
 */
#include <string.h>

#include <openssl/evp.h>

#include "crypto/evp.h"
#include "crypto/evp/evp_local.h"
#include "internal/provider.h"
#include "prov/implementations.h"
#include "prov/providercommon.h"

#include "context.h"

/* EVP takes a method with no provider for a legacy one, but never looks inside. */
static char provider;

static bool starts_names(const char *name, const char *names)
{
    size_t length = strlen(name);

    return strncmp(name, names, length) == 0 && (names[length] == '\0' || names[length] == ':');
}

void *evp_generic_fetch(OSSL_LIB_CTX *ctx, int operation_id, const char *name,
                        const char *properties,
                        void *(*new_method)(int name_id, const OSSL_ALGORITHM *algodef,
                                            OSSL_PROVIDER *prov),
                        int (*up_ref_method)(void *), void (*free_method)(void *))
{
    OSSL_ALGORITHM algorithm = {"CMAC", NULL, ossl_cmac_functions, NULL};

    (void)ctx;
    (void)properties;
    (void)up_ref_method;
    (void)free_method;
    for (size_t i = 0; operation_id == OSSL_OP_CIPHER && i < AES_CIPHER_COUNT; i++) {
        if (starts_names(name, ciphers[i].names)) {
            algorithm = (OSSL_ALGORITHM){ciphers[i].names, NULL, ciphers[i].table, NULL};
            break;
        }
    }
    return starts_names(name, algorithm.algorithm_names)
               ? new_method(1, &algorithm, (OSSL_PROVIDER *)&provider)
               : NULL;
}

int evp_names_do_all(OSSL_PROVIDER *prov, int number, void (*fn)(const char *name, void *data),
                     void *data)
{
    (void)prov;
    (void)number;
    (void)fn;
    (void)data;
    return 1;
}

const EVP_CIPHER *EVP_get_cipherbyname(const char *name)
{
    (void)name;
    return NULL;
}

int ossl_provider_up_ref(OSSL_PROVIDER *prov)
{
    (void)prov;
    return 1;
}

void ossl_provider_free(OSSL_PROVIDER *prov)
{
    (void)prov;
}

void *ossl_provider_ctx(const OSSL_PROVIDER *prov)
{
    (void)prov;
    return NULL;
}

int ossl_prov_is_running(void)
{
    return 1;
}
