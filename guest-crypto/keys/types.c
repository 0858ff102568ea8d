#include "types.h"

#include <openssl/asn1t.h>
#include <openssl/core_dispatch.h>
#include <openssl/x509.h>

#include "crypto/ec.h"
#include "crypto/ecx.h"
#include "crypto/ml_dsa.h"
#include "crypto/rsa.h"
#include "crypto/rsa/rsa_local.h"
#include "prov/implementations.h"
#include "providers/implementations/encode_decode/ml_dsa_codecs.h"

static const struct {
    int nid;
    const OSSL_DISPATCH *signature, *cipher;
} types[KEY_TYPE_COUNT] = {
    [KEY_RSA] = {NID_rsaEncryption, ossl_rsa_signature_functions, ossl_rsa_asym_cipher_functions},
    [KEY_RSA_PSS] = {NID_rsassaPss, ossl_rsa_signature_functions, NULL},
    [KEY_EC] = {NID_X9_62_id_ecPublicKey, ossl_ecdsa_signature_functions, NULL},
    [KEY_ED25519] = {NID_ED25519, ossl_ed25519_signature_functions, NULL},
    [KEY_ML_DSA_44] = {NID_ML_DSA_44, ossl_ml_dsa_44_signature_functions, NULL},
    [KEY_ML_DSA_65] = {NID_ML_DSA_65, ossl_ml_dsa_65_signature_functions, NULL},
    [KEY_ML_DSA_87] = {NID_ML_DSA_87, ossl_ml_dsa_87_signature_functions, NULL},
};

static const OSSL_DISPATCH *find_function(const OSSL_DISPATCH *table, int id)
{
    while (table != NULL && table->function_id != 0 && table->function_id != id)
        table++;
    return table != NULL && table->function_id == id ? table : NULL;
}

const OSSL_DISPATCH *key_function(enum key_type type, enum key_operation operation, int id)
{
    return find_function(operation == KEY_DECRYPT ? types[type].cipher : types[type].signature, id);
}

/* Decoding */

static void *decode_ml_dsa(struct key_der der, int nid)
{
    /* The three sizes share this function, which expands a seed. */
    OSSL_FUNC_keymgmt_load_fn *load = OSSL_FUNC_keymgmt_load(
        find_function(ossl_ml_dsa_44_keymgmt_functions, OSSL_FUNC_KEYMGMT_LOAD));
    void *key = ossl_ml_dsa_d2i_PKCS8(der.bytes, (int)der.size, nid, NULL, NULL);

    return load((const void *)&key, sizeof key);
}

static enum key_verdict decode_pkcs8(struct key_der der, const PKCS8_PRIV_KEY_INFO *info,
                                     struct key *key)
{
    const ASN1_OBJECT *algorithm;
    int nid;

    PKCS8_pkey_get0(&algorithm, NULL, NULL, NULL, info);
    nid = OBJ_obj2nid(algorithm);
    for (key->type = 0; types[key->type].nid != nid; key->type++) {
        if (key->type == KEY_TYPE_COUNT - 1)
            return KEY_UNSUPPORTED_TYPE;
    }
    if (key_type_is_rsa(key->type))
        key->openssl = ossl_rsa_key_from_pkcs8(info, NULL, NULL);
    else if (key->type == KEY_EC)
        key->openssl = ossl_ec_key_from_pkcs8(info, NULL, NULL);
    else if (key->type == KEY_ED25519)
        key->openssl = ossl_ecx_key_from_pkcs8(info, NULL, NULL);
    else
        key->openssl = decode_ml_dsa(der, nid);
    return key->openssl != NULL ? KEY_LOADED : KEY_BAD_DER;
}

static enum key_verdict decode_traditional(struct key_der der, struct key *key)
{
    const unsigned char *as_rsa = der.bytes, *as_ec = der.bytes;

    *key = (struct key){KEY_RSA, d2i_RSAPrivateKey(NULL, &as_rsa, der.size)};
    if (key->openssl == NULL)
        *key = (struct key){KEY_EC, d2i_ECPrivateKey(NULL, &as_ec, der.size)};
    return key->openssl != NULL ? KEY_LOADED : der.if_malformed;
}

/* Checking. The other types derive their public half from the private one. */

/* Between them these two tests use every part of the key. RSA_check_key() would also test the
 * primes, which takes as long as a hundred signatures. */
static enum key_verdict check_rsa(RSA *rsa)
{
    BN_CTX *numbers;
    bool sound;

    if (RSA_bits(rsa) > OPENSSL_RSA_MAX_MODULUS_BITS)
        return KEY_UNSUPPORTED_TYPE;
    numbers = BN_CTX_new();
    sound = numbers != NULL && ossl_rsa_check_crt_components(rsa, numbers) &&
            ossl_rsa_sp800_56b_pairwise_test(rsa, numbers);
    BN_CTX_free(numbers);
    return sound ? KEY_LOADED : KEY_INCONSISTENT;
}

static enum key_verdict check_ec(const EC_KEY *ec)
{
    /* OpenSSL takes a key on this curve for an SM2 key, which signs in another way. */
    if (EC_GROUP_get_curve_name(EC_KEY_get0_group(ec)) == NID_sm2)
        return KEY_UNSUPPORTED_TYPE;
    return EC_KEY_check_key(ec) ? KEY_LOADED : KEY_INCONSISTENT;
}

/* The public half */

/* As X509_PUBKEY, which would bring every decoder into the image. RFC 5280, section 4.1. */
typedef struct {
    X509_ALGOR *algorithm;
    ASN1_BIT_STRING *bits;
} PUBLIC_HALF;

/* clang-format off */
ASN1_SEQUENCE(PUBLIC_HALF) = {
    ASN1_SIMPLE(PUBLIC_HALF, algorithm, X509_ALGOR),
    ASN1_SIMPLE(PUBLIC_HALF, bits, ASN1_BIT_STRING),
} static_ASN1_SEQUENCE_END(PUBLIC_HALF)

static X509_ALGOR *algorithm_of(const struct key *key, const PKCS8_PRIV_KEY_INFO *info)
/* clang-format on */
{
    X509_ALGOR *algorithm;
    const X509_ALGOR *stated;

    if (key->type == KEY_RSA_PSS)
        return PKCS8_pkey_get0(NULL, NULL, NULL, &stated, info) ? X509_ALGOR_dup(stated) : NULL;
    algorithm = X509_ALGOR_new();
    if (algorithm == NULL ||
        !X509_ALGOR_set0(algorithm, OBJ_nid2obj(types[key->type].nid),
                         key->type == KEY_RSA ? V_ASN1_NULL : V_ASN1_UNDEF, NULL))
        return NULL;
    if (key->type == KEY_EC) {
        unsigned char *curve = NULL;
        int size = i2d_ECParameters(key->openssl, &curve);
        const unsigned char *next = curve;

        algorithm->parameter = d2i_ASN1_TYPE(NULL, &next, size);
        OPENSSL_free(curve);
    }
    return algorithm;
}

/* Returns the size, and `*bytes` for the caller to free. */
static int public_bytes(const struct key *key, unsigned char **bytes)
{
    const ECX_KEY *ecx = key->openssl;
    size_t size;

    if (key_type_is_rsa(key->type))
        return i2d_RSAPublicKey(key->openssl, bytes);
    if (key->type == KEY_EC)
        return i2o_ECPublicKey(key->openssl, bytes);
    size = key->type == KEY_ED25519 ? ecx->keylen : ossl_ml_dsa_key_get_pub_len(key->openssl);
    *bytes = OPENSSL_memdup(
        key->type == KEY_ED25519 ? ecx->pubkey : ossl_ml_dsa_key_get_pub(key->openssl), size);
    return (int)size;
}

static enum key_verdict write_public_half(const struct key *key, const PKCS8_PRIV_KEY_INFO *info,
                                          struct virtine_stream *stream)
{
    /* The flag says that every bit counts, trailing zeros too. */
    ASN1_BIT_STRING bits = {.type = V_ASN1_BIT_STRING, .flags = ASN1_STRING_FLAG_BITS_LEFT};
    PUBLIC_HALF half = {algorithm_of(key, info), &bits};
    unsigned char *out = stream->out;
    int size;

    bits.length = public_bytes(key, &bits.data);
    if (half.algorithm == NULL || bits.data == NULL)
        return KEY_BAD_DER;
    size = ASN1_item_i2d((ASN1_VALUE *)&half, NULL, ASN1_ITEM_rptr(PUBLIC_HALF));
    if (size <= 0 || (size_t)size > stream->out_capacity)
        return KEY_BAD_DER;
    ASN1_item_i2d((ASN1_VALUE *)&half, &out, ASN1_ITEM_rptr(PUBLIC_HALF));
    stream->out_size = (size_t)size;
    X509_ALGOR_free(half.algorithm);
    OPENSSL_free(bits.data);
    return KEY_LOADED;
}

enum key_verdict key_decode(struct key_der der, struct key *key, struct virtine_stream *public_half)
{
    const unsigned char *next = der.bytes;
    PKCS8_PRIV_KEY_INFO *info = d2i_PKCS8_PRIV_KEY_INFO(NULL, &next, der.size);
    enum key_verdict verdict =
        info != NULL ? decode_pkcs8(der, info, key) : decode_traditional(der, key);

    if (verdict == KEY_LOADED && key_type_is_rsa(key->type))
        verdict = check_rsa(key->openssl);
    if (verdict == KEY_LOADED && key->type == KEY_EC)
        verdict = check_ec(key->openssl);
    if (verdict == KEY_LOADED)
        verdict = write_public_half(key, info, public_half);
    PKCS8_PRIV_KEY_INFO_free(info);
    return verdict;
}
