#include "families.h"

#include <openssl/evp.h>
#include <openssl/params.h>

#define SIZE(key) OSSL_PARAM_size_t(key, NULL)
#define UINT(key) OSSL_PARAM_uint(key, NULL)
#define FLAG(key) OSSL_PARAM_int(key, NULL)
#define BYTES(key) OSSL_PARAM_octet_string(key, NULL, 0)
#define TEXT(key) OSSL_PARAM_utf8_string(key, NULL, 0)
#define LIST(name, ...) static const OSSL_PARAM name[] = {__VA_ARGS__, OSSL_PARAM_END}

#define COMMON_SETS UINT("padding"), UINT("num")
#define IVS BYTES("iv"), BYTES("updated-iv")
#define COMMON_GETS SIZE("keylen"), SIZE("ivlen"), COMMON_SETS, IVS
#define AEAD_GETS SIZE("keylen"), SIZE("ivlen"), SIZE("taglen"), IVS, BYTES("tag")

LIST(generic_gets, COMMON_GETS, {"tls-mac", OSSL_PARAM_OCTET_PTR, NULL, 0, OSSL_PARAM_UNMODIFIED});
LIST(generic_sets, COMMON_SETS, UINT("use-bits"), UINT("tls-version"), SIZE("tls-mac-size"));
LIST(cts_gets, COMMON_GETS, TEXT("cts_mode"));
LIST(cts_sets, COMMON_SETS, TEXT("cts_mode"));
LIST(xts_sets, SIZE("keylen"));
LIST(aead_gets, AEAD_GETS, SIZE("tlsaadpad"), BYTES("tlsivgen"), UINT("iv-generated"));
LIST(aead_sets, SIZE("ivlen"), BYTES("tag"), BYTES("tlsaad"), BYTES("tlsivfixed"),
     BYTES("tlsivinv"));
LIST(ocb_gets, AEAD_GETS);
LIST(ocb_sets, SIZE("keylen"), SIZE("ivlen"), BYTES("tag"));
LIST(siv_gets, SIZE("keylen"), SIZE("taglen"), BYTES("tag"));
LIST(siv_sets, SIZE("keylen"), UINT("speed"), BYTES("tag"));
LIST(stitched_gets, SIZE("tls1multi_maxbufsz"), UINT("tls1multi_interleave"),
     UINT("tls1multi_aadpacklen"), SIZE("tls1multi_enclen"), SIZE("tlsaadpad"), SIZE("keylen"),
     SIZE("ivlen"), IVS);
LIST(stitched_sets, BYTES("mackey"), BYTES("tlsaad"), SIZE("tls1multi_maxsndfrag"),
     BYTES("tls1multi_aad"), UINT("tls1multi_interleave"), BYTES("tls1multi_enc"),
     BYTES("tls1multi_encin"), SIZE("keylen"));

#define GCM_SIV_MODE 0x10005 /* EVP_CIPH_GCM_SIV_MODE, which OpenSSL 3.0 lacks */

#define GENERIC(mode, block_size) {mode, block_size, false, false, 768, generic_gets, generic_sets}

const struct aes_family_facts aes_families[AES_FAMILIES] = {
    [AES_ECB] = GENERIC(EVP_CIPH_ECB_MODE, 16),
    [AES_CBC] = GENERIC(EVP_CIPH_CBC_MODE, 16),
    [AES_OFB] = GENERIC(EVP_CIPH_OFB_MODE, 1),
    [AES_CFB] = GENERIC(EVP_CIPH_CFB_MODE, 1),
    [AES_CFB1] = GENERIC(EVP_CIPH_CFB_MODE, 1),
    [AES_CFB8] = GENERIC(EVP_CIPH_CFB_MODE, 1),
    [AES_CTR] = GENERIC(EVP_CIPH_CTR_MODE, 1),
    [AES_CTS] = {EVP_CIPH_CBC_MODE, 16, false, false, 768, cts_gets, cts_sets},
    [AES_XTS] = {EVP_CIPH_XTS_MODE, 1, false, true, 896, generic_gets, xts_sets},
    [AES_WRAP] = {EVP_CIPH_WRAP_MODE, 8, false, true, 768, generic_gets, generic_sets},
    [AES_STITCHED] = {EVP_CIPH_CBC_MODE, 16, true, false, 1024, stitched_gets, stitched_sets},
    [AES_OCB] = {EVP_CIPH_OCB_MODE, 16, true, true, 3072, ocb_gets, ocb_sets},
    [AES_GCM] = {EVP_CIPH_GCM_MODE, 1, true, true, 1024, aead_gets, aead_sets},
    [AES_CCM] = {EVP_CIPH_CCM_MODE, 1, true, true, 768, aead_gets, aead_sets},
    [AES_SIV] = {EVP_CIPH_SIV_MODE, 1, true, true, 8192, siv_gets, siv_sets},
    [AES_GCM_SIV] = {GCM_SIV_MODE, 1, true, true, 4096, siv_gets, siv_sets},
};

LIST(constants, UINT("mode"), SIZE("keylen"), SIZE("ivlen"), SIZE("blocksize"), FLAG("aead"),
     FLAG("custom-iv"), FLAG("cts"), FLAG("tls-multi"), FLAG("has-randkey"));

const OSSL_PARAM *aes_gettable_constants(void *provider)
{
    (void)provider;
    return constants;
}

int aes_get_constants(const struct aes_cipher *cipher, OSSL_PARAM params[])
{
    const struct aes_family_facts *facts = &aes_families[cipher->family];
    /* In the order of `constants`. */
    const unsigned values[] = {
        facts->mode, cipher->key_size, cipher->iv_size,           facts->block_size,
        facts->aead, facts->custom_iv, cipher->family == AES_CTS, cipher->family == AES_STITCHED,
        false,
    };

    for (size_t i = 0; constants[i].key != NULL; i++) {
        OSSL_PARAM *param = OSSL_PARAM_locate(params, constants[i].key);

        if (param != NULL && !OSSL_PARAM_set_uint(param, values[i]))
            return 0;
    }
    return 1;
}
