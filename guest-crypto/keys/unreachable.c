/* Stand-ins for parts of libcrypto that the key guest refers to but must never enter. */
#include <virtine/guest.h>

#define NEVER_CALLED(name)                                    \
    void name(void);                                          \
    void name(void)                                           \
    {                                                         \
        virtine_abort("OpenSSL called " #name " in a guest"); \
    }

/* The library context and the error queue begin with this, and would outlast the heap. */
NEVER_CALLED(CRYPTO_THREAD_init_local)

/* A digest context may belong to an EVP_PKEY, and that way lies the whole of libcrypto. */
NEVER_CALLED(EVP_DigestSignInit)
NEVER_CALLED(EVP_DigestSignUpdate)
NEVER_CALLED(EVP_DigestVerifyInit)
NEVER_CALLED(EVP_DigestVerifyUpdate)
NEVER_CALLED(EVP_PKEY_CTX_ctrl)
NEVER_CALLED(EVP_PKEY_CTX_dup)

/* It gets NULL whenever a digest context is reset. */
void EVP_PKEY_CTX_free(void *context);
void EVP_PKEY_CTX_free(void *context)
{
    (void)context;
}
