/* EVP_SKEY, the key object of OpenSSL 3.5 and later.
 *
 * libcrypto lets a cipher take only its own provider's key objects, so we offer those named for AES
 * or for one of its ciphers. GENERIC-SECRET stays with the default provider, whose other ciphers
 * need it. An object is the application's own copy of a key, which it can read back, so it is not
 * sealed. libcrypto reads it too, and passes the bytes to the cipher's ordinary init.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/params.h>

#include "../provider.h"
#include "algorithms.h"
#include "guest-crypto/aes/ciphers.h"

/* From the headers of OpenSSL 3.5. */
enum {
    FUNCTION_FREE = 1,
    FUNCTION_IMPORT = 2,
    FUNCTION_EXPORT = 3,
    SELECT_SECRET_KEY = 2,
};
#define RAW_BYTES "raw-bytes"

struct skey {
    size_t size;
    unsigned char bytes[];
};

static void free_key(void *object)
{
    struct skey *key = object;

    if (key != NULL)
        explicit_bzero(key->bytes, key->size);
    free(key);
}

static void *import_any_size(void *provider, int selection, const OSSL_PARAM params[])
{
    const OSSL_PARAM *raw = OSSL_PARAM_locate((OSSL_PARAM *)params, RAW_BYTES);
    struct skey *key;

    if ((selection & SELECT_SECRET_KEY) == 0 || raw == NULL || raw->data == NULL)
        return NULL;
    key = raw->data_size < INT_MAX ? malloc(sizeof *key + raw->data_size) : NULL;
    if (key == NULL) {
        (void)provider_raise(provider, REASON_NO_MEMORY, NULL);
        return NULL;
    }
    key->size = raw->data_size;
    memcpy(key->bytes, raw->data, key->size);
    return key;
}

static void *import_aes_size(void *provider, int selection, const OSSL_PARAM params[])
{
    struct skey *key = import_any_size(provider, selection, params);

    if (key == NULL || key->size == 16 || key->size == 24 || key->size == 32)
        return key;
    free_key(key);
    return NULL;
}

static int export_key(void *object, int selection, OSSL_CALLBACK *callback, void *argument)
{
    struct skey *key = object;

    if (key == NULL || (selection & SELECT_SECRET_KEY) == 0)
        return 0;
    return callback(
        (OSSL_PARAM[]){OSSL_PARAM_octet_string(RAW_BYTES, key->bytes, key->size), OSSL_PARAM_END},
        argument);
}

#define FUNCTIONS(name, import)                        \
    static const OSSL_DISPATCH name[] = {              \
        {FUNCTION_FREE, (void (*)(void))free_key},     \
        {FUNCTION_IMPORT, (void (*)(void))(import)},   \
        {FUNCTION_EXPORT, (void (*)(void))export_key}, \
        {0, NULL},                                     \
    }
FUNCTIONS(for_aes, import_aes_size);
FUNCTIONS(for_a_cipher, import_any_size);

const OSSL_ALGORITHM *aes_key_object_algorithms(void)
{
#define ROW(id, family, key_size, iv_size, names) {names, PROVIDER_PROPERTIES, for_a_cipher, NULL},
    static const OSSL_ALGORITHM algorithms[] = {
        {"AES:2.16.840.1.101.3.4.1", PROVIDER_PROPERTIES, for_aes, NULL},
        AES_CIPHERS(ROW){NULL, NULL, NULL, NULL},
    };

    return algorithms;
}
