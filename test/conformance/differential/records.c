/* The sequences of libssl for TLS 1.2, DTLS and earlier, where the provider handles the record. */
#include "callers.h"

#include <openssl/ssl.h>
#include <string.h>

enum {
    EXPLICIT_NONCE = 8
};

static void choose_version(struct session *session)
{
    session->version = ONE_OF(SSL3_VERSION, TLS1_VERSION, TLS1_VERSION, TLS1_1_VERSION,
                              TLS1_2_VERSION, TLS1_2_VERSION, DTLS1_VERSION, DTLS1_2_VERSION);
    session->mac_length = ONE_OF(0, 20, 32, 48);
    if (session->family == CCM && session->option)
        session->tag_length = EVP_CCM8_TLS_TAG_LEN;
}

static size_t explicit_iv_length(const struct session *session)
{
    if (session->family & AEAD)
        return EXPLICIT_NONCE;
    return (session->family & (PADDED | STITCHED)) && session->version > TLS1_VERSION ? BLOCK : 0;
}

/* The explicit IV and the MAC are any bytes, as far as the provider can tell. */
static struct span record_of(const struct session *session, enum direction direction,
                             struct message *message)
{
    if (direction == ENCRYPT)
        message->length %= SSL3_RT_MAX_PLAIN_LENGTH + 2 * BLOCK;
    struct span record = input_of(message, direction);
    if (direction == ENCRYPT)
        record.size +=
            explicit_iv_length(session) + (session->family & GENERIC ? session->mac_length : 0);
    return record;
}

static size_t number_got(const struct outcome *outcome)
{
    uint32_t number = 0;

    if (outcome->succeeded)
        memcpy(&number, outcome->params[0].buffer.bytes, sizeof(number));
    return number;
}

static void process_record_with_aad(const struct session *session, enum direction direction,
                                    struct message *message)
{
    struct span record = record_of(session, direction, message);
    uint8_t header[EVP_AEAD_TLS1_AAD_LEN];

    memcpy(header, message->aad, sizeof(header));
    write_record_header(header, session->version, record.size);
    set_param(session, bytes_param(OSSL_CIPHER_PARAM_AEAD_TLS1_AAD, header, sizeof(header)));
    size_t pad =
        number_got(get_param(session, number_param(OSSL_CIPHER_PARAM_AEAD_TLS1_AAD_PAD, 0)));
    transform(session, (struct call){one_in(10) ? ONE_SHOT : UPDATE, .in = record.bytes,
                                     .length = record.size + (direction == ENCRYPT ? pad : 0),
                                     .output = one_in(8) ? APART : IN_PLACE});
}

static void start_aead_records(const struct session *session, enum direction direction,
                               const uint8_t *iv)
{
    start_aead(session, direction, NULL);
    set_param(session,
              bytes_param(OSSL_CIPHER_PARAM_AEAD_TLS1_IV_FIXED, iv, EVP_GCM_TLS_FIXED_IV_LEN));
}

static void start_mac_records(const struct session *session, enum direction direction,
                              const uint8_t *iv)
{
    struct call call = {SET};

    call_noisily(session->family, (struct call){START, direction, session->key, iv});
    if (session->family == STITCHED)
        set_param(session,
                  bytes_param(OSSL_CIPHER_PARAM_AEAD_MAC_KEY, session->key, session->mac_length));
    call.params[0] = number_param(OSSL_CIPHER_PARAM_TLS_VERSION, session->version);
    call.params[1] = number_param(OSSL_CIPHER_PARAM_TLS_MAC_SIZE, session->mac_length);
    call_noisily(session->family, call);
}

static void process_mac_record(const struct session *session, enum direction direction,
                               struct message *message)
{
    struct span record = record_of(session, direction, message);

    transform(session,
              (struct call){UPDATE, .in = record.bytes, .length = record.size, .output = IN_PLACE});
    if (direction == DECRYPT)
        get_param(session, pointer_param(OSSL_CIPHER_PARAM_TLS_MAC));
}

/* A large write. The AAD is one header, though its stated size is that of all the data. */
static void write_multiblock(const struct session *session, const struct message *message)
{
    size_t fragment = one_in(2) ? ONE_OF(512, 1024, 4096, 16384) : 128 + below(3000);
    size_t interleave = ONE_OF(4, 8);
    size_t length = fragment * interleave - (one_in(3) ? below(interleave) : 0);
    uint8_t header[EVP_AEAD_TLS1_AAD_LEN];
    struct call call = {SET};

    set_param(session, number_param(OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_MAX_SEND_FRAGMENT, fragment));
    get_param(session, number_param(OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_MAX_BUFSIZE, 0));

    memcpy(header, message->aad, sizeof(header));
    write_record_header(header, session->version, one_in(4) ? length : 0);
    call.params[0] = number_param(OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_INTERLEAVE, interleave);
    call.params[1] = bytes_param(OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_AAD, header, sizeof(header));
    call.params[1].size = length;
    call_noisily(STITCHED, call);
    get_param(session, number_param(OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_AAD_PACKLEN, 0));
    call.params[0].number = number_got(get_param(session, call.params[0]));

    call.in = message->plain;
    call.length = length;
    call.params[1] = (struct param){OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_ENC, OSSL_PARAM_OCTET_STRING,
                                    length, CALL_OUTPUT};
    call.params[2] = (struct param){OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_ENC_IN,
                                    OSSL_PARAM_OCTET_STRING, length - one_in(20), CALL_INPUT};
    call_noisily(STITCHED, call);
    get_param(session, number_param(OSSL_CIPHER_PARAM_TLS1_MULTIBLOCK_ENC_LEN, 0));
}

static void process_stitched_record(const struct session *session, enum direction direction,
                                    struct message *message)
{
    if (direction == ENCRYPT && one_in(6))
        write_multiblock(session, message);
    process_record_with_aad(session, direction, message);
}

const struct caller tls_aead_caller = {GCM | CCM, choose_version, start_aead_records,
                                       process_record_with_aad};
const struct caller tls_mac_caller = {GENERIC, choose_version, start_mac_records,
                                      process_mac_record};
const struct caller tls_stitched_caller = {STITCHED, choose_version, start_mac_records,
                                           process_stitched_record};
