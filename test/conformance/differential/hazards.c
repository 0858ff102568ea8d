/*
 * The calls for which OpenSSL 3.5's providers/implementations/ciphers crashes, or touches memory
 * that is not its own. There is nothing to compare for these, and nothing else is left out.
 * test_misuse.py checks that the provider survives those that a caller could make by mistake.
 */
#include "differential.h"

#include <openssl/prov_ssl.h>
#include <string.h>

enum {
    GCM_SIV_AAD_LIMIT = 256 * 1024, /* the provider's own, documented limit */
    GCM_COUNTER = 8,
    SHORTEST_MULTIBLOCK_RECORD = 64,
};

static bool is(const struct param *param, const char *key)
{
    return strcmp(param->key, key) == 0;
}

/* Asking the reference for a number changes nothing in it. */
size_t ask(const struct pair *pair, const char *key)
{
    size_t value = 0;
    OSSL_PARAM params[] = {OSSL_PARAM_size_t(key, &value), OSSL_PARAM_END};

    EVP_CIPHER_CTX_get_params(pair->context[REFERENCE], params);
    return value;
}

static bool has_explicit_iv(int64_t version)
{
    return version == TLS1_1_VERSION || version == TLS1_2_VERSION || version == DTLS1_VERSION ||
           version == DTLS1_2_VERSION || version == DTLS1_BAD_VER;
}

/* These use the pointer unchecked. The others take NULL to mean AAD, a length, or the end. */
static bool follows_null_pointer(const struct pair *pair, const struct call *call)
{
    enum family family = pair->cipher->family;
    unsigned needs_in = GENERIC | STITCHED | CTS | (call->kind == UPDATE ? OCB : 0);
    unsigned needs_out = GENERIC | STITCHED | (call->kind == ONE_SHOT ? CTS | OCB : 0);
    bool no_out = call->output == NO_OUTPUT;

    if (call->length == 0 || !pair->known.maybe_keyed)
        return false;
    if (family == GCM) /* it takes two NULLs for a TLS record in place */
        return pair->known.maybe_record_aad && !call->in && no_out;
    return (!call->in && (family & needs_in)) || (no_out && (family & needs_out));
}

static bool uses_missing_key(const struct pair *pair, const struct call *call)
{
    bool writes = call->output != NO_OUTPUT;

    if (pair->known.surely_keyed)
        return false;
    switch (pair->cipher->family) {
    case CTS:
        return call->kind == UPDATE && writes && call->length >= BLOCK;
    case WRAP:
        return call->in && writes && call->length > 0;
    case XTS: /* a copy takes itself to have a key */
        return pair->known.is_copy && call->in && writes && call->length >= BLOCK;
    case SIV:
        return call->in != NULL;
    default:
        return false;
    }
}

static bool is_undefined_data_call(const struct pair *pair, const struct call *call)
{
    const struct knowledge *known = &pair->known;
    enum family family = pair->cipher->family;
    bool in_place = call->in && call->output == IN_PLACE;

    if (follows_null_pointer(pair, call) || uses_missing_key(pair, call))
        return true;
    /* The assembly rounds the length. EVP_Cipher(3) says that the result is undefined. */
    if ((family & (PADDED | CTS)) && call->kind == ONE_SHOT && call->length % BLOCK != 0)
        return true;
    /* Held bytes put the output ahead of the input, which EVP_EncryptUpdate(3) warns of. */
    if ((family & (PADDED | OCB)) && call->kind == UPDATE && in_place && known->tls_version <= 0 &&
        known->most_held > 0 && known->most_held + call->length > BLOCK)
        return true;
    /* Taking the explicit IV off an empty record wraps its length. */
    if ((family & PADDED) && call->kind == UPDATE && in_place && call->length == 0 &&
        known->direction != ENCRYPT &&
        (known->tls_version < 0 || has_explicit_iv(known->tls_version)))
        return true;
    /* The record's counter would begin before the IV. */
    if (family == GCM && known->maybe_record_aad && in_place)
        return ask(pair, OSSL_CIPHER_PARAM_IVLEN) < GCM_COUNTER;
    /* The two directions keep different things in one field, and a refused AAD leaves it set. */
    if (family == STITCHED && known->maybe_record_aad)
        return known->record_aad_for == UNSTATED || known->record_aad_for != known->direction;
    if (family == GCM_SIV && call->output == NO_OUTPUT)
        return known->aad_total + call->length > GCM_SIV_AAD_LIMIT;
    return false;
}

static bool final_writes_to_null(const struct pair *pair, const struct call *call)
{
    enum family family = pair->cipher->family;

    if (call->output != NO_OUTPUT || !(family & (PADDED | OCB)))
        return false;
    return pair->known.most_held > 0 || (family != OCB && pair->known.direction != DECRYPT &&
                                         ask(pair, OSSL_CIPHER_PARAM_PADDING));
}

/* Neither part of a GCM IV is checked against the length of the whole. */
static bool overruns_gcm_iv(const struct pair *pair, const struct call *call,
                            const struct param *param)
{
    bool fixed = is(param, OSSL_CIPHER_PARAM_AEAD_TLS1_IV_FIXED);

    if (!fixed && !is(param, OSSL_CIPHER_PARAM_AEAD_TLS1_SET_IV_INV))
        return false;
    if (call->kind != SET || find_param(call, OSSL_CIPHER_PARAM_IVLEN))
        return true; /* the same call may change that length */
    size_t iv_length = ask(pair, OSSL_CIPHER_PARAM_IVLEN);
    if (fixed && param->size == SIZE_MAX)
        return param->readable < iv_length;
    return param->size > (fixed && pair->known.direction == DECRYPT ? MAX_IV : iv_length);
}

static bool is_undefined_to_set(const struct pair *pair, const struct call *call,
                                const struct param *param)
{
    enum family family = pair->cipher->family;

    /* A string's data goes unchecked, but for these tags, where NULL means a length alone. */
    if (param->place == NO_BUFFER && param->type > OSSL_PARAM_UNSIGNED_INTEGER)
        return !is(param, OSSL_CIPHER_PARAM_AEAD_TAG) || (family & (SIV | GCM_SIV));
    if (family == GCM)
        return overruns_gcm_iv(pair, call, param);
    /* The multiblock code assumes a key and a whole hash block in each record. It is not told the
     * size of its output, so the caller must have asked how much room these very records need. */
    if (family == STITCHED && is(param, OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_ENC))
        return !pair->known.surely_keyed || param->size < 8 * SHORTEST_MULTIBLOCK_RECORD ||
               param->size != pair->known.room_for.length ||
               find_param(call, OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_INTERLEAVE)->number !=
                   pair->known.room_for.interleave;
    return false;
}

static bool is_undefined_to_get(const struct pair *pair, const struct param *param)
{
    enum family family = pair->cipher->family;

    if ((family & (CCM | OCB)) && is(param, OSSL_CIPHER_PARAM_AEAD_TAG))
        return param->place == NO_BUFFER; /* copied to unchecked */
    if (family == CCM &&
        (is(param, OSSL_CIPHER_PARAM_IV) || is(param, OSSL_CIPHER_PARAM_UPDATED_IV)))
        return param->size > BLOCK; /* fills the buffer with whatever follows the IV */
    if (family == GCM && is(param, OSSL_CIPHER_PARAM_AEAD_TLS1_GET_IV_GEN))
        return ask(pair, OSSL_CIPHER_PARAM_IVLEN) < GCM_COUNTER;
    if (family == STITCHED && is(param, OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_MAX_BUFSIZE))
        return !pair->known.has_fragment_size; /* aborts */
    return false;
}

bool is_undefined(const struct pair *pair, const struct call *call)
{
    for (size_t i = 0; i < count_params(call); i++)
        if (call->kind == GET ? is_undefined_to_get(pair, &call->params[i])
                              : is_undefined_to_set(pair, call, &call->params[i]))
            return true;
    if (call->kind != UPDATE && call->kind != ONE_SHOT && call->kind != FINAL)
        return false;
    /* Its inner context comes with the first init. */
    if (pair->cipher->family == GCM_SIV && !pair->known.started)
        return true;
    if (call->kind == FINAL || (pair->cipher->family == OCB && call->kind == ONE_SHOT && !call->in))
        return final_writes_to_null(pair, call);
    return is_undefined_data_call(pair, call);
}

/* The copy would share the buffer that holds the MAC, and both would free it. */
bool reference_can_be_copied(const struct pair *pair)
{
    void *mac = NULL;
    OSSL_PARAM params[] = {OSSL_PARAM_octet_ptr(OSSL_CIPHER_PARAM_TLS_MAC, (void *)&mac, 0),
                           OSSL_PARAM_END};

    if (pair->cipher->family & PADDED)
        EVP_CIPHER_CTX_get_params(pair->context[REFERENCE], params);
    return !mac;
}
