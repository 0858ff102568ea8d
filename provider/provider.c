/* The module's entry point, and what libcrypto asks of the provider as a whole. */
#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/params.h>

#include "aes/algorithms.h"
#include "guest-crypto/aes/protocol.h"
#include "guest-crypto/keys/protocol.h"
#include "keys/algorithms.h"
#include "libcrypto.h"
#include "random.h"
#include "settings.h"

/* From virtine-cc. */
extern const struct virtine_image aes_image, keys_image;

static const OSSL_PARAM *gettable_params(void *provider)
{
    static const OSSL_PARAM params[] = {
        OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_NAME, NULL, 0),
        OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_VERSION, NULL, 0),
        OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_BUILDINFO, NULL, 0),
        OSSL_PARAM_int(OSSL_PROV_PARAM_STATUS, NULL),
        OSSL_PARAM_uint64("calls", NULL),
        OSSL_PARAM_uint64("bytes", NULL),
        OSSL_PARAM_uint64("direct-crossings", NULL),
        OSSL_PARAM_uint64("polled-crossings", NULL),
        OSSL_PARAM_uint64("restores", NULL),
        OSSL_PARAM_uint64("faults", NULL),
        OSSL_PARAM_uint64("key-calls", NULL),
        OSSL_PARAM_uint64("key-polled-crossings", NULL),
        OSSL_PARAM_uint64("key-restores", NULL),
        OSSL_PARAM_END,
    };

    (void)provider;
    return params;
}

static bool give_text(OSSL_PARAM params[], const char *key, const char *text)
{
    OSSL_PARAM *param = OSSL_PARAM_locate(params, key);

    return param == NULL || OSSL_PARAM_set_utf8_ptr(param, text);
}

static bool give_number(OSSL_PARAM params[], const char *key, uint64_t number)
{
    OSSL_PARAM *param = OSSL_PARAM_locate(params, key);

    return param == NULL || OSSL_PARAM_set_uint64(param, number);
}

static int get_params(void *argument, OSSL_PARAM params[])
{
    const struct provider *provider = argument;
    struct virtine_counters counters = {0}, keys = {0};

    if (provider->pool != NULL)
        counters = virtine_pool_counters(provider->pool);
    if (provider->key_pool != NULL)
        keys = virtine_pool_counters(provider->key_pool);
    return give_text(params, OSSL_PROV_PARAM_NAME, "Virtine provider") &&
           give_text(params, OSSL_PROV_PARAM_VERSION, PROVIDER_VERSION) &&
           give_text(params, OSSL_PROV_PARAM_BUILDINFO,
                     PROVIDER_VERSION ", with OpenSSL " GUEST_OPENSSL_VERSION " in the guest") &&
           give_number(params, OSSL_PROV_PARAM_STATUS, provider->pool != NULL) &&
           give_number(params, "calls", counters.calls) &&
           give_number(params, "bytes", counters.bytes) &&
           give_number(params, "direct-crossings", counters.direct) &&
           give_number(params, "polled-crossings", counters.polled) &&
           give_number(params, "restores", counters.restores) &&
           give_number(params, "faults", counters.faults) &&
           give_number(params, "key-calls", keys.calls) &&
           give_number(params, "key-polled-crossings", keys.polled) &&
           give_number(params, "key-restores", keys.restores);
}

static const OSSL_ALGORITHM *query_operation(void *argument, int operation, int *no_cache)
{
    struct provider *provider = argument;

    *no_cache = 0;
    if (provider->exempt)
        return NULL;
    switch (operation) {
    case OSSL_OP_CIPHER:
        return aes_algorithms();
    case AES_KEY_OBJECT_OPERATION:
        return aes_key_object_algorithms();
    case OSSL_OP_RAND:
        return random_algorithms(provider);
    default:
        return libcrypto_is_the_programs() ? key_algorithms(provider, operation, no_cache) : NULL;
    }
}

static const OSSL_ITEM *get_reason_strings(void *provider)
{
    (void)provider;
    return provider_reason_strings;
}

static void teardown(void *argument)
{
    struct provider *provider = argument;

    random_teardown(provider);
    virtine_pool_close(provider->pool);
    virtine_pool_close(provider->key_pool);
    free(provider->key_managers);
    free(provider);
}

static void take_core_functions(struct provider *provider, const OSSL_DISPATCH *core)
{
    for (; core->function_id != 0; core++) {
        if (core->function_id == OSSL_FUNC_CORE_GET_PARAMS)
            provider->get_core_params = OSSL_FUNC_core_get_params(core);
        else if (core->function_id == OSSL_FUNC_CORE_GET_LIBCTX)
            provider->get_library_context = OSSL_FUNC_core_get_libctx(core);
        else if (core->function_id == OSSL_FUNC_CORE_NEW_ERROR)
            provider->new_error = OSSL_FUNC_core_new_error(core);
        else if (core->function_id == OSSL_FUNC_CORE_SET_ERROR_DEBUG)
            provider->set_error_debug = OSSL_FUNC_core_set_error_debug(core);
        else if (core->function_id == OSSL_FUNC_CORE_VSET_ERROR)
            provider->set_error = OSSL_FUNC_core_vset_error(core);
        else if (core->function_id == OSSL_FUNC_BIO_GETS)
            provider->read_line = OSSL_FUNC_BIO_gets(core);
    }
}

static void open_pools(struct provider *provider)
{
    struct virtine_config config = {
        .memory_size = AES_HEAP_SIZE,
        .stack_size = AES_STACK_SIZE,
        .self_cleaning = true,
        .secret = true,
        .publish_as = "aes",
    };

    if (settings_read(provider, &config, &provider->failure))
        provider->pool = virtine_pool_open(&aes_image, &config, &provider->failure);
    if (provider->pool == NULL)
        return;
    config.memory_size = KEYS_HEAP_SIZE;
    config.stack_size = KEYS_STACK_SIZE;
    config.publish_as = "keys";
    provider->key_pool = virtine_pool_open(&keys_image, &config, &provider->failure);
}

/* A program that loads this provider by name, as `openvpn --providers default virtine` does, means
 * to use it. With no preference, libcrypto would take whichever comes first in its list. A query
 * that the program has set stays, where libcrypto lets us see it; so does a FIPS policy. */
static void prefer_this_provider(const struct provider *provider)
{
    OSSL_LIB_CTX *library = provider_library(provider);

    if (!EVP_default_properties_is_fips_enabled(library) && !libcrypto_shows_default_query(library))
        EVP_set_default_properties(library, "?" PROVIDER_PROPERTIES);
}

__attribute__((visibility("default"))) int OSSL_provider_init(const OSSL_CORE_HANDLE *handle,
                                                              const OSSL_DISPATCH *in,
                                                              const OSSL_DISPATCH **out,
                                                              void **provctx)
{
    static const OSSL_DISPATCH functions[] = {
        {OSSL_FUNC_PROVIDER_GETTABLE_PARAMS, (void (*)(void))gettable_params},
        {OSSL_FUNC_PROVIDER_GET_PARAMS, (void (*)(void))get_params},
        {OSSL_FUNC_PROVIDER_QUERY_OPERATION, (void (*)(void))query_operation},
        {OSSL_FUNC_PROVIDER_GET_REASON_STRINGS, (void (*)(void))get_reason_strings},
        {OSSL_FUNC_PROVIDER_TEARDOWN, (void (*)(void))teardown},
        {0, NULL},
    };
    struct provider *provider = calloc(1, sizeof *provider);
    const char *missing = libcrypto_bind(in);

    if (provider == NULL)
        return 0;
    provider->handle = handle;
    take_core_functions(provider, in);
    if (missing != NULL) {
        (void)provider_raise(provider, REASON_UNAVAILABLE, "cannot find %s", missing);
        free(provider);
        return 0;
    }
    provider->exempt = settings_exempt_this_program(provider);
    if (!provider->exempt)
        open_pools(provider);
    if (!provider->exempt && !settings_activated_it(provider))
        prefer_this_provider(provider);
    *out = functions;
    *provctx = provider;
    return 1;
}
