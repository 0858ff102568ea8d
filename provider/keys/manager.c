/* Key management. Every question is answered by the public half, an ordinary key. */
#include <stdatomic.h>
#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/params.h>
#include <openssl/provider.h>

#include "algorithms.h"
#include "key.h"

#define PRIVATE OSSL_KEYMGMT_SELECT_PRIVATE_KEY
#define PUBLIC OSSL_KEYMGMT_SELECT_PUBLIC_KEY

static void *load(const void *reference, size_t size)
{
    return size == sizeof(void *) ? key_hold(*(struct key *const *)reference) : NULL;
}

static void release(void *key)
{
    key_release(key);
}

static int has(const void *argument, int selection)
{
    const struct key *key = argument;

    return key != NULL && key->public_half != NULL &&
           ((selection & PRIVATE) == 0 || key->as_loaded != NULL);
}

static int match(const void *first, const void *second, int selection)
{
    const struct key *a = first, *b = second;

    if ((selection & OSSL_KEYMGMT_SELECT_KEYPAIR) == 0)
        return EVP_PKEY_parameters_eq(a->public_half, b->public_half) == 1;
    return EVP_PKEY_eq(a->public_half, b->public_half) == 1;
}

/* The guest checked the private half, and that the two agree, when it loaded them. */
static int validate(const void *argument, int selection, int thoroughness)
{
    const struct key *key = argument;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(provider_library(key->provider),
                                                       key->public_half, OTHER_PROVIDERS);
    bool valid = context != NULL && has(key, selection) && EVP_PKEY_public_check(context) == 1;

    (void)thoroughness;
    EVP_PKEY_CTX_free(context);
    return valid;
}

/* A key never changes, so a copy can be the key itself. */
static void *duplicate(const void *argument, int selection)
{
    struct key *key = (struct key *)argument, *copy;

    if ((selection & PRIVATE) != 0)
        return key_hold(key);
    copy = key_new(key->provider, key->type);
    if (copy != NULL && (copy->public_half = EVP_PKEY_dup(key->public_half)) == NULL) {
        key_release(copy);
        return NULL;
    }
    return copy;
}

static int export(void *argument, int selection, OSSL_CALLBACK *take, void *take_argument)
{
    const struct key *key = argument;

    if ((selection & PRIVATE) != 0 && key->as_loaded != NULL)
        return provider_raise(key->provider, REASON_KEY_REFUSED,
                              "the private half of a protected key cannot be exported");
    return EVP_PKEY_export(key->public_half, selection, take, take_argument);
}

/* libcrypto brings a certificate's key here to compare it with ours. */
static int import(void *argument, int selection, const OSSL_PARAM params[])
{
    struct key *key = argument;
    EVP_PKEY_CTX *context;
    bool done;

    if (key->public_half != NULL)
        return provider_raise(key->provider, REASON_KEY_REFUSED, "the key cannot be changed");
    context = EVP_PKEY_CTX_new_from_name(provider_library(key->provider), key_type_names[key->type],
                                         OTHER_PROVIDERS);
    done = context != NULL && EVP_PKEY_fromdata_init(context) > 0 &&
           EVP_PKEY_fromdata(context, &key->public_half, selection & ~PRIVATE,
                             (OSSL_PARAM *)params) > 0;
    EVP_PKEY_CTX_free(context);
    return done;
}

static int get_params(void *argument, OSSL_PARAM params[])
{
    const struct key *key = argument;

    return key->public_half == NULL || EVP_PKEY_get_params(key->public_half, params);
}

/* libcrypto goes by what a key answers, and only lists these. */
static const OSSL_PARAM public_params[] = {
    OSSL_PARAM_int(OSSL_PKEY_PARAM_BITS, NULL),
    OSSL_PARAM_int(OSSL_PKEY_PARAM_SECURITY_BITS, NULL),
    OSSL_PARAM_int(OSSL_PKEY_PARAM_MAX_SIZE, NULL),
    OSSL_PARAM_BN(OSSL_PKEY_PARAM_RSA_N, NULL, 0),
    OSSL_PARAM_BN(OSSL_PKEY_PARAM_RSA_E, NULL, 0),
    OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, NULL, 0),
    OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, NULL, 0),
    OSSL_PARAM_END,
};

static const OSSL_PARAM *gettable_params(void *provider)
{
    (void)provider;
    return public_params;
}

static const OSSL_PARAM *transferable_params(int selection)
{
    (void)selection;
    return public_params;
}

static const char *operation_name(enum key_type type, int operation)
{
    if (operation == OSSL_OP_SIGNATURE)
        return key_type_is_rsa(type) || type == KEY_EC ? HASH_AND_SIGN_NAME : SIGN_MESSAGE_NAME;
    return operation == OSSL_OP_ASYM_CIPHER && type == KEY_RSA ? RSA_CIPHER_NAME : NULL;
}

#define DEFINE_MANAGER(id, name)                                                                   \
    static void *new_##id(void *provider)                                                          \
    {                                                                                              \
        return key_new(provider, KEY_##id);                                                        \
    }                                                                                              \
    static const char *operation_name_##id(int operation)                                          \
    {                                                                                              \
        return operation_name(KEY_##id, operation);                                                \
    }                                                                                              \
    static const OSSL_DISPATCH manager_##id[] = {                                                  \
        DISPATCH(KEYMGMT_NEW, keymgmt_new, new_##id),                                              \
        DISPATCH(KEYMGMT_QUERY_OPERATION_NAME, keymgmt_query_operation_name, operation_name_##id), \
        DISPATCH(KEYMGMT_LOAD, keymgmt_load, load),                                                \
        DISPATCH(KEYMGMT_FREE, keymgmt_free, release),                                             \
        DISPATCH(KEYMGMT_HAS, keymgmt_has, has),                                                   \
        DISPATCH(KEYMGMT_MATCH, keymgmt_match, match),                                             \
        DISPATCH(KEYMGMT_VALIDATE, keymgmt_validate, validate),                                    \
        DISPATCH(KEYMGMT_DUP, keymgmt_dup, duplicate),                                             \
        DISPATCH(KEYMGMT_EXPORT, keymgmt_export, export),                                          \
        DISPATCH(KEYMGMT_EXPORT_TYPES, keymgmt_export_types, transferable_params),                 \
        DISPATCH(KEYMGMT_IMPORT, keymgmt_import, import),                                          \
        DISPATCH(KEYMGMT_IMPORT_TYPES, keymgmt_import_types, transferable_params),                 \
        DISPATCH(KEYMGMT_GET_PARAMS, keymgmt_get_params, get_params),                              \
        DISPATCH(KEYMGMT_GETTABLE_PARAMS, keymgmt_gettable_params, gettable_params),               \
        {0, NULL},                                                                                 \
    };
KEY_TYPES(DEFINE_MANAGER)

#define DESCRIBE_MANAGER(id, name) {name, KEY_MANAGER_PROPERTIES, manager_##id, NULL},
static const OSSL_ALGORITHM managers[KEY_TYPE_COUNT] = {KEY_TYPES(DESCRIBE_MANAGER)};

/* A manager must bear the usual name for libssl to know its keys, and of equal candidates a fetch
 * takes the first that was registered. So this has libcrypto register the other providers'
 * managers first, by fetching them, and lists ours only for the types that they have. */
static OSSL_ALGORITHM *list_after_the_others(OSSL_LIB_CTX *library)
{
    OSSL_ALGORITHM *list = calloc(KEY_TYPE_COUNT + 1, sizeof *list);
    size_t count = 0;

    ERR_set_mark();
    for (size_t type = 0; list != NULL && type < KEY_TYPE_COUNT; type++) {
        EVP_KEYMGMT *other = EVP_KEYMGMT_fetch(library, key_type_names[type], OTHER_PROVIDERS);

        if (other != NULL)
            list[count++] = managers[type];
        EVP_KEYMGMT_free(other);
    }
    ERR_pop_to_mark();
    if (count > 0)
        return list;
    free(list);
    return NULL;
}

const OSSL_ALGORITHM *key_managers(struct provider *provider, int *no_cache)
{
    static _Thread_local bool listing;
    OSSL_ALGORITHM *list = provider->key_managers, *none = NULL;

    if (list == NULL && !listing) {
        /* This sorts the providers by name. Some releases of libcrypto lose the algorithms of a
         * provider that they ask after one has answered `no_cache`. */
        (void)OSSL_PROVIDER_available(provider_library(provider), "default");
        listing = true;
        list = list_after_the_others(provider_library(provider));
        listing = false;
        if (!atomic_compare_exchange_strong(&provider->key_managers, &none, list)) {
            free(list);
            list = none;
        }
    }
    *no_cache = list == NULL;
    return list;
}
