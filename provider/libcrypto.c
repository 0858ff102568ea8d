#include "libcrypto.h"

#include <dlfcn.h>
#include <pthread.h>

#include <openssl/crypto.h>

/* Each must be in OpenSSL 3.0, 3.5 and 4.0. */
#define FUNCTIONS(ROW)                          \
    ROW(CRYPTO_free)                            \
    ROW(CRYPTO_memcmp)                          \
    ROW(ERR_pop_to_mark)                        \
    ROW(ERR_set_mark)                           \
    ROW(EVP_default_properties_is_fips_enabled) \
    ROW(EVP_set_default_properties)             \
    ROW(OSSL_LIB_CTX_free)                      \
    ROW(OSSL_LIB_CTX_new)                       \
    ROW(OSSL_PARAM_get_size_t)                  \
    ROW(OSSL_PARAM_get_uint)                    \
    ROW(OSSL_PARAM_locate)                      \
    ROW(OSSL_PARAM_set_int)                     \
    ROW(OSSL_PARAM_set_size_t)                  \
    ROW(OSSL_PARAM_set_uint)                    \
    ROW(OSSL_PARAM_set_uint64)                  \
    ROW(OSSL_PARAM_set_utf8_ptr)                \
    ROW(OSSL_PROVIDER_available)                \
    ROW(OSSL_PROVIDER_get0_provider_ctx)        \
    ROW(OSSL_PROVIDER_load)                     \
    ROW(OSSL_PROVIDER_query_operation)          \
    ROW(OSSL_PROVIDER_unload)

#define DEFINE_JUMP(name)                              \
    __attribute__((used)) static void *target_##name;  \
    __asm__(".pushsection .text\n"                     \
            ".globl " #name "\n.hidden " #name "\n"    \
            ".type " #name ", @function\n" #name ":\n" \
            "jmp *target_" #name "(%rip)\n.popsection");
FUNCTIONS(DEFINE_JUMP)

#define DESCRIBE(name) {#name, &target_##name},
static const struct {
    const char *name;
    void **target;
} functions[] = {FUNCTIONS(DESCRIBE)};

static char *(*get_default_query)(OSSL_LIB_CTX *library);

static const char *bind_to(void *library)
{
    if (library == NULL)
        return "libcrypto.so.3";
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++) {
        *functions[i].target = dlsym(library, functions[i].name);
        if (*functions[i].target == NULL)
            return functions[i].name;
    }
    *(void **)&get_default_query = dlsym(library, "EVP_get1_default_properties");
    return NULL;
}

const char *libcrypto_bind(const void *inside)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool bound;
    const char *missing = NULL;
    Dl_info loader;

    pthread_mutex_lock(&lock);
    if (!bound) {
        void *library =
            dladdr(inside, &loader) ? dlopen(loader.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;

        missing = bind_to(library);
        if (library != NULL)
            dlclose(library);
        /* A program with libcrypto linked in statically gets the system's, as with any module. */
        if (missing != NULL)
            missing = bind_to(dlopen("libcrypto.so.3", RTLD_LAZY));
        bound = missing == NULL;
    }
    pthread_mutex_unlock(&lock);
    return missing;
}

bool libcrypto_shows_default_query(OSSL_LIB_CTX *library)
{
    char *query = get_default_query != NULL ? get_default_query(library) : NULL;
    bool shown = query != NULL && *query != '\0';

    OPENSSL_free(query);
    return shown;
}
