/* The algorithms that the key guest can fetch, and stand-ins for the parts of libcrypto that would
 * keep a pointer into the heap from one call to the next. */
#include <openssl/evp.h>

#include "crypto/evp.h"
#include "internal/cryptlib.h"
#include "prov/implementations.h"
#include "prov/names.h"

#include "../fetch.h"

#define DIGEST(names, code) {OSSL_OP_DIGEST, PROV_NAMES_##names, ossl_##code##_functions}
#define CIPHER(names, code) {OSSL_OP_CIPHER, PROV_NAMES_##names, ossl_##code##_functions}
#define CBC_IN_THREE_SIZES(NAME, name)                                          \
    CIPHER(NAME##_128_CBC, name##128cbc), CIPHER(NAME##_192_CBC, name##192cbc), \
        CIPHER(NAME##_256_CBC, name##256cbc)

/* The commonest come first. The ciphers and most of the KDFs are for encrypted key files. */
static const struct guest_algorithm algorithms[] = {
    DIGEST(SHA2_256, sha256),
    DIGEST(SHA2_512, sha512),
    DIGEST(SHA2_384, sha384),
    DIGEST(SHA1, sha1),
    DIGEST(SHA2_224, sha224),
    DIGEST(SHA2_512_224, sha512_224),
    DIGEST(SHA2_512_256, sha512_256),
    DIGEST(SHA3_224, sha3_224),
    DIGEST(SHA3_256, sha3_256),
    DIGEST(SHA3_384, sha3_384),
    DIGEST(SHA3_512, sha3_512),
    DIGEST(SHAKE_128, shake_128),
    DIGEST(SHAKE_256, shake_256),
    DIGEST(MD5, md5),
    DIGEST(MD5_SHA1, md5_sha1),
    DIGEST(RIPEMD_160, ripemd160),
    DIGEST(SM3, sm3),
    DIGEST(BLAKE2S_256, blake2s256),
    DIGEST(BLAKE2B_512, blake2b512),
    CBC_IN_THREE_SIZES(AES, aes),
    CBC_IN_THREE_SIZES(ARIA, aria),
    CBC_IN_THREE_SIZES(CAMELLIA, camellia),
    CIPHER(DES_EDE3_CBC, tdes_ede3_cbc),
    {OSSL_OP_MAC, PROV_NAMES_HMAC, ossl_hmac_functions},
    {OSSL_OP_KDF, PROV_NAMES_HMAC_DRBG_KDF, ossl_kdf_hmac_drbg_functions},
    {OSSL_OP_KDF, PROV_NAMES_PBKDF2, ossl_kdf_pbkdf2_functions},
    {OSSL_OP_KDF, PROV_NAMES_PKCS12KDF, ossl_kdf_pkcs12_functions},
    {OSSL_OP_KDF, PROV_NAMES_SCRYPT, ossl_kdf_scrypt_functions},
};

struct guest_algorithm guest_algorithm(size_t index)
{
    return index < sizeof algorithms / sizeof algorithms[0] ? algorithms[index]
                                                            : (struct guest_algorithm){0};
}

const EVP_CIPHER *EVP_get_cipherbyname(const char *name)
{
    return EVP_CIPHER_fetch(NULL, name, NULL);
}

/* The parser of RSA-PSS keys asks such a digest for its NID. */
const EVP_MD *EVP_get_digestbyname(const char *name)
{
    EVP_MD *digest = EVP_MD_fetch(NULL, name, NULL);

    if (digest != NULL)
        digest->type = OBJ_sn2nid(name);
    return digest;
}

int OPENSSL_init_crypto(uint64_t opts, const OPENSSL_INIT_SETTINGS *settings)
{
    (void)opts;
    (void)settings;
    return 1;
}

/* A guest has one thread. OpenSSL's own lock for that case is an allocated 1. */
CRYPTO_RWLOCK *CRYPTO_THREAD_lock_new(void)
{
    static const unsigned lock = 1;

    return (CRYPTO_RWLOCK *)&lock;
}

void CRYPTO_THREAD_lock_free(CRYPTO_RWLOCK *lock)
{
    (void)lock;
}

int ossl_crypto_new_ex_data_ex(OSSL_LIB_CTX *ctx, int class_index, void *obj, CRYPTO_EX_DATA *ad)
{
    (void)class_index;
    (void)obj;
    *ad = (CRYPTO_EX_DATA){.ctx = ctx};
    return 1;
}

void CRYPTO_free_ex_data(int class_index, void *obj, CRYPTO_EX_DATA *ad)
{
    (void)class_index;
    (void)obj;
    (void)ad;
}
