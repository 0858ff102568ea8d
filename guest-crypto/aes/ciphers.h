/* Every AES cipher of OpenSSL 3.5's default provider, for the host and the guest alike. */
#ifndef AES_CIPHERS_H
#define AES_CIPHERS_H

#include <stdbool.h>

/* Ciphers that share their code in OpenSSL. The order matters: those up to AES_CTR take the
 * generic parameters, and those up to AES_OCB start with the generic context. */
enum aes_family {
    AES_ECB,
    AES_CBC,
    AES_CTS,
    AES_OFB,
    AES_CFB,
    AES_CFB1,
    AES_CFB8,
    AES_CTR,
    AES_XTS,
    AES_WRAP,
    AES_STITCHED, /* CBC with HMAC, for TLS */
    AES_OCB,
    AES_GCM,
    AES_CCM,
    AES_SIV,
    AES_GCM_SIV,
    AES_FAMILIES,
};

/* Can any update be split in two, at a multiple of the block size? */
static inline bool aes_family_streams(enum aes_family family)
{
    return (family <= AES_CTR && family != AES_CTS) || family == AES_OCB || family == AES_GCM;
}

#define AES_NIST_OID ":2.16.840.1.101.3.4.1."

/* clang-format off */

/* Three rows, one for each key size. `names` is a macro of the size and the OID's last number. */
#define AES_SIZES(ROW, mode, family, keys, iv, names, oid128, oid192, oid256)                      \
    ROW(aes128##mode, family, 16 * (keys), iv, names("128", #oid128))                              \
    ROW(aes192##mode, family, 24 * (keys), iv, names("192", #oid192))                              \
    ROW(aes256##mode, family, 32 * (keys), iv, names("256", #oid256))

/* The same, for ciphers with one name. */
#define AES_PLAIN_SIZES(ROW, mode, family, keys, iv, suffix)                                       \
    ROW(aes128##mode, family, 16 * (keys), iv, "AES-128-" suffix)                                  \
    ROW(aes192##mode, family, 24 * (keys), iv, "AES-192-" suffix)                                  \
    ROW(aes256##mode, family, 32 * (keys), iv, "AES-256-" suffix)

#define AES_ECB_NAMES(n, oid) "AES-" n "-ECB" AES_NIST_OID oid
#define AES_CBC_NAMES(n, oid) "AES-" n "-CBC:AES" n AES_NIST_OID oid
#define AES_OFB_NAMES(n, oid) "AES-" n "-OFB" AES_NIST_OID oid
#define AES_CFB_NAMES(n, oid) "AES-" n "-CFB" AES_NIST_OID oid
#define AES_GCM_NAMES(n, oid) "AES-" n "-GCM:id-aes" n "-GCM" AES_NIST_OID oid
#define AES_CCM_NAMES(n, oid) "AES-" n "-CCM:id-aes" n "-CCM" AES_NIST_OID oid
#define AES_KW_NAMES(n, oid) "AES-" n "-WRAP:id-aes" n "-wrap:AES" n "-WRAP" AES_NIST_OID oid
#define AES_KWP_NAMES(n, oid)                                                                      \
    "AES-" n "-WRAP-PAD:id-aes" n "-wrap-pad:AES" n "-WRAP-PAD" AES_NIST_OID oid
#define AES_KW_INV_NAMES(n, oid) "AES-" n "-WRAP-INV:AES" n "-WRAP-INV"
#define AES_KWP_INV_NAMES(n, oid) "AES-" n "-WRAP-PAD-INV:AES" n "-WRAP-PAD-INV"

/* ROW(id, family, key bytes, IV bytes, names). OpenSSL's table is ossl_ID_functions. The stitched
 * ciphers come last, because a CPU without AES-NI lacks them. */
#define AES_CIPHERS(ROW)                                                                           \
    AES_SIZES(ROW, ecb, AES_ECB, 1, 0, AES_ECB_NAMES, 1, 21, 41)                                   \
    AES_SIZES(ROW, cbc, AES_CBC, 1, 16, AES_CBC_NAMES, 2, 22, 42)                                  \
    AES_SIZES(ROW, ofb, AES_OFB, 1, 16, AES_OFB_NAMES, 3, 23, 43)                                  \
    AES_SIZES(ROW, cfb, AES_CFB, 1, 16, AES_CFB_NAMES, 4, 24, 44)                                  \
    AES_SIZES(ROW, wrap, AES_WRAP, 1, 8, AES_KW_NAMES, 5, 25, 45)                                  \
    AES_SIZES(ROW, gcm, AES_GCM, 1, 12, AES_GCM_NAMES, 6, 26, 46)                                  \
    AES_SIZES(ROW, ccm, AES_CCM, 1, 12, AES_CCM_NAMES, 7, 27, 47)                                  \
    AES_SIZES(ROW, wrappad, AES_WRAP, 1, 4, AES_KWP_NAMES, 8, 28, 48)                              \
    AES_SIZES(ROW, wrapinv, AES_WRAP, 1, 8, AES_KW_INV_NAMES, 0, 0, 0)                             \
    AES_SIZES(ROW, wrappadinv, AES_WRAP, 1, 4, AES_KWP_INV_NAMES, 0, 0, 0)                         \
    AES_PLAIN_SIZES(ROW, cbc_cts, AES_CTS, 1, 16, "CBC-CTS")                                       \
    AES_PLAIN_SIZES(ROW, cfb1, AES_CFB1, 1, 16, "CFB1")                                            \
    AES_PLAIN_SIZES(ROW, cfb8, AES_CFB8, 1, 16, "CFB8")                                            \
    AES_PLAIN_SIZES(ROW, ctr, AES_CTR, 1, 16, "CTR")                                               \
    AES_PLAIN_SIZES(ROW, ocb, AES_OCB, 1, 12, "OCB")                                               \
    AES_PLAIN_SIZES(ROW, siv, AES_SIV, 2, 0, "SIV")                                                \
    AES_PLAIN_SIZES(ROW, gcm_siv, AES_GCM_SIV, 1, 12, "GCM-SIV")                                   \
    ROW(aes128xts, AES_XTS, 32, 16, "AES-128-XTS:1.3.111.2.1619.0.1.1")                            \
    ROW(aes256xts, AES_XTS, 64, 16, "AES-256-XTS:1.3.111.2.1619.0.1.2")                            \
    ROW(aes128cbc_hmac_sha1, AES_STITCHED, 16, 16, "AES-128-CBC-HMAC-SHA1")                        \
    ROW(aes256cbc_hmac_sha1, AES_STITCHED, 32, 16, "AES-256-CBC-HMAC-SHA1")                        \
    ROW(aes128cbc_hmac_sha256, AES_STITCHED, 16, 16, "AES-128-CBC-HMAC-SHA256")                    \
    ROW(aes256cbc_hmac_sha256, AES_STITCHED, 32, 16, "AES-256-CBC-HMAC-SHA256")

#define AES_NUMBER(id, ...) AES_CIPHER_##id,
enum aes_cipher_number { AES_CIPHERS(AES_NUMBER) AES_CIPHER_COUNT };

/* clang-format on */

#endif
