/* Takes the place of OpenSSL's library context and its providers.
 *
 * OpenSSL's algorithms fetch one another through EVP. Each fetch here builds a method of its own in
 * the heap, so that a sealed state refers to nothing that another call may have changed, and the
 * rest of libcrypto stays out of the image.
 */
#include "fetch.h"

#include <stdbool.h>

#include <openssl/evp.h>

#include "crypto/evp.h"
#include "crypto/evp/evp_local.h"
#include "internal/provider.h"
#include "prov/providercommon.h"

/* Letters in the two cases differ by this bit. */
#define CASE_BIT 0x20

/* EVP takes a method with no provider for a legacy one, but never looks inside. */
static char provider;

/* `names` are separated by colons. */
static bool is_among(const char *name, const char *names)
{
    for (;;) {
        const char *rest = name;

        for (; *rest != '\0' && *names != '\0' && (*rest | CASE_BIT) == (*names | CASE_BIT); rest++)
            names++;
        if (*rest == '\0' && (*names == '\0' || *names == ':'))
            return true;
        while (*names != ':') {
            if (*names++ == '\0')
                return false;
        }
        names++;
    }
}

/* A method's name id is its index plus one. */
void *evp_generic_fetch(OSSL_LIB_CTX *ctx, int operation_id, const char *name,
                        const char *properties,
                        void *(*new_method)(int name_id, const OSSL_ALGORITHM *algodef,
                                            OSSL_PROVIDER *prov),
                        int (*up_ref_method)(void *), void (*free_method)(void *))
{
    struct guest_algorithm found;

    (void)ctx;
    (void)properties;
    (void)up_ref_method;
    (void)free_method;
    for (size_t i = 0; name != NULL && (found = guest_algorithm(i)).names != NULL; i++) {
        if (found.operation == operation_id && is_among(name, found.names))
            return new_method((int)i + 1,
                              &(OSSL_ALGORITHM){found.names, NULL, found.functions, NULL},
                              (OSSL_PROVIDER *)&provider);
    }
    return NULL;
}

int evp_is_a(OSSL_PROVIDER *prov, int number, const char *legacy_name, const char *name)
{
    (void)legacy_name;
    return prov != NULL && name != NULL &&
           is_among(name, guest_algorithm((size_t)number - 1).names);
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
