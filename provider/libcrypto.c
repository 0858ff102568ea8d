#include "libcrypto.h"

#include <dlfcn.h>
#include <pthread.h>

#include <openssl/crypto.h>

/* Each must be in OpenSSL 3.0, 3.5 and 4.0. */
#define FUNCTIONS(ROW)                          \
    ROW(CRYPTO_free)                            \
    ROW(CRYPTO_memcmp)                          \
    ROW(ERR_clear_last_mark)                    \
    ROW(ERR_pop_to_mark)                        \
    ROW(ERR_set_mark)                           \
    ROW(EVP_DecodeBlock)                        \
    ROW(EVP_DigestFinal_ex)                     \
    ROW(EVP_DigestInit_ex)                      \
    ROW(EVP_DigestSignInit_ex)                  \
    ROW(EVP_DigestUpdate)                       \
    ROW(EVP_DigestVerify)                       \
    ROW(EVP_DigestVerifyFinal)                  \
    ROW(EVP_DigestVerifyInit_ex)                \
    ROW(EVP_DigestVerifyUpdate)                 \
    ROW(EVP_KEYMGMT_fetch)                      \
    ROW(EVP_KEYMGMT_free)                       \
    ROW(EVP_MD_CTX_copy_ex)                     \
    ROW(EVP_MD_CTX_free)                        \
    ROW(EVP_MD_CTX_get0_md)                     \
    ROW(EVP_MD_CTX_get_pkey_ctx)                \
    ROW(EVP_MD_CTX_new)                         \
    ROW(EVP_PKEY_CTX_dup)                       \
    ROW(EVP_PKEY_CTX_free)                      \
    ROW(EVP_PKEY_CTX_get_params)                \
    ROW(EVP_PKEY_CTX_gettable_params)           \
    ROW(EVP_PKEY_CTX_new_from_name)             \
    ROW(EVP_PKEY_CTX_new_from_pkey)             \
    ROW(EVP_PKEY_CTX_set_params)                \
    ROW(EVP_PKEY_CTX_settable_params)           \
    ROW(EVP_PKEY_decrypt)                       \
    ROW(EVP_PKEY_decrypt_init_ex)               \
    ROW(EVP_PKEY_dup)                           \
    ROW(EVP_PKEY_encrypt)                       \
    ROW(EVP_PKEY_encrypt_init_ex)               \
    ROW(EVP_PKEY_eq)                            \
    ROW(EVP_PKEY_export)                        \
    ROW(EVP_PKEY_free)                          \
    ROW(EVP_PKEY_fromdata)                      \
    ROW(EVP_PKEY_fromdata_init)                 \
    ROW(EVP_PKEY_get_params)                    \
    ROW(EVP_PKEY_get_size)                      \
    ROW(EVP_PKEY_is_a)                          \
    ROW(EVP_PKEY_parameters_eq)                 \
    ROW(EVP_PKEY_public_check)                  \
    ROW(EVP_PKEY_sign_init_ex)                  \
    ROW(EVP_PKEY_verify)                        \
    ROW(EVP_PKEY_verify_init_ex)                \
    ROW(EVP_PKEY_verify_recover)                \
    ROW(EVP_PKEY_verify_recover_init_ex)        \
    ROW(EVP_Q_digest)                           \
    ROW(EVP_default_properties_is_fips_enabled) \
    ROW(EVP_set_default_properties)             \
    ROW(OSSL_LIB_CTX_free)                      \
    ROW(OSSL_LIB_CTX_new)                       \
    ROW(OSSL_PARAM_get_int)                     \
    ROW(OSSL_PARAM_get_size_t)                  \
    ROW(OSSL_PARAM_get_uint)                    \
    ROW(OSSL_PARAM_get_utf8_string)             \
    ROW(OSSL_PARAM_locate)                      \
    ROW(OSSL_PARAM_locate_const)                \
    ROW(OSSL_PARAM_set_int)                     \
    ROW(OSSL_PARAM_set_size_t)                  \
    ROW(OSSL_PARAM_set_uint)                    \
    ROW(OSSL_PARAM_set_uint64)                  \
    ROW(OSSL_PARAM_set_utf8_ptr)                \
    ROW(OSSL_PROVIDER_available)                \
    ROW(OSSL_PROVIDER_get0_provider_ctx)        \
    ROW(OSSL_PROVIDER_load)                     \
    ROW(OSSL_PROVIDER_query_operation)          \
    ROW(OSSL_PROVIDER_unload)                   \
    ROW(OpenSSL_version)                        \
    ROW(OpenSSL_version_num)                    \
    ROW(d2i_PUBKEY_ex)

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

static bool is_the_programs;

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
        is_the_programs = missing == NULL;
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

bool libcrypto_is_the_programs(void)
{
    return is_the_programs;
}

bool libcrypto_shows_default_query(OSSL_LIB_CTX *library)
{
    char *query = get_default_query != NULL ? get_default_query(library) : NULL;
    bool shown = query != NULL && *query != '\0';

    OPENSSL_free(query);
    return shown;
}
