/* What the provider and the key guest say to each other.
 *
 * A loaded key is a sealed state: everything that OpenSSL allocated for it in the guest. An RSA
 * operation gives back a new state, in which OpenSSL has advanced the blinding.
 */
#ifndef KEYS_PROTOCOL_H
#define KEYS_PROTOCOL_H

#include <virtine.h>

#include "../errors.h"

/* Room for scrypt with the cost that `openssl pkcs8 -scrypt` chooses. */
#define KEYS_HEAP_SIZE ((size_t)17 << 20)
#define KEYS_STACK_SIZE ((size_t)32 << 10)

#define KEY_MOST_FILE_BYTES ((size_t)1 << 20)
#define KEY_MOST_STATE_BYTES ((size_t)96 << 10)
#define KEY_MOST_PUBLIC_BYTES 8192

/* Each has OpenSSL's name for it. */
#define KEY_TYPES(ROW)          \
    ROW(RSA, "RSA")             \
    ROW(RSA_PSS, "RSA-PSS")     \
    ROW(EC, "EC")               \
    ROW(ED25519, "ED25519")     \
    ROW(ML_DSA_44, "ML-DSA-44") \
    ROW(ML_DSA_65, "ML-DSA-65") \
    ROW(ML_DSA_87, "ML-DSA-87")

#define KEY_TYPE_ID(id, name) KEY_##id,
enum key_type {
    KEY_TYPES(KEY_TYPE_ID) KEY_TYPE_COUNT
};

static inline bool key_type_is_rsa(enum key_type type)
{
    return type == KEY_RSA || type == KEY_RSA_PSS;
}

/* Loading */

enum key_verdict {
    KEY_LOADED,
    KEY_ABSENT,
    KEY_IS_REFERENCE,
    KEY_BAD_PEM,
    KEY_BAD_DER,
    KEY_INCONSISTENT,
    KEY_UNSUPPORTED_TYPE,
    KEY_UNSUPPORTED_ENCRYPTION,
    KEY_NEEDS_PASSPHRASE,
    KEY_WRONG_PASSPHRASE,
    KEY_VERDICT_COUNT,
};

#define KEY_REFERENCE_LABEL "VIRTINE KEY REFERENCE"

struct key_report {
    uint32_t verdict;
    uint32_t type;
};

/* Takes the first private key in `file`. `passphrase` may be NULL. The outputs are the state and a
 * SubjectPublicKeyInfo in DER. */
virtine void key_load(virtine_via struct virtine_route *route,
                      virtine_streamed struct virtine_stream *file,
                      virtine_secret(passphrase_size) const char *passphrase,
                      size_t passphrase_size, virtine_streamed struct virtine_stream *state,
                      virtine_streamed struct virtine_stream *public_half,
                      virtine_out(sizeof *report) struct key_report *report);

/* Operations */

/* The parameters of an operation, by OpenSSL's names. */
#define KEY_NUMBERS(ROW)                                  \
    ROW(PAD_MODE, "pad-mode")                             \
    ROW(SALT_LENGTH, "saltlen")                           \
    ROW(NONCE_TYPE, "nonce-type")                         \
    ROW(TLS_CLIENT_VERSION, "tls-client-version")         \
    ROW(TLS_NEGOTIATED_VERSION, "tls-negotiated-version") \
    ROW(IMPLICIT_REJECTION, "implicit-rejection")         \
    ROW(DETERMINISTIC, "deterministic")                   \
    ROW(MESSAGE_ENCODING, "message-encoding")             \
    ROW(MU, "mu")
#define KEY_TEXTS(ROW) \
    ROW(DIGEST, "digest") ROW(MGF1_DIGEST, "mgf1-digest") ROW(INSTANCE, "instance")
#define KEY_DECRYPTION_LABEL "oaep-label"
#define KEY_SIGNATURE_LABEL "context-string"

#define KEY_SETTING_ID(id, name) KEY_##id,
#define KEY_SETTING_NAME(id, name) name,
enum key_number {
    KEY_NUMBERS(KEY_SETTING_ID) KEY_NUMBER_COUNT
};
enum key_text {
    KEY_TEXTS(KEY_SETTING_ID) KEY_TEXT_COUNT
};

#define KEY_TEXT_BYTES 52

enum key_operation {
    KEY_SIGN,         /* as EVP_PKEY_sign() */
    KEY_SIGN_MESSAGE, /* as EVP_DigestSign(), for keys that do their own hashing */
    KEY_DECRYPT,
};

struct key_request {
    uint32_t operation;
    uint32_t given; /* a bit for each of `numbers` */
    int32_t numbers[KEY_NUMBER_COUNT];
    char texts[KEY_TEXT_COUNT][KEY_TEXT_BYTES]; /* empty if not given */
};

struct key_reply {
    uint32_t succeeded;
    struct guest_errors errors;
};

/* `label` may be NULL. The state is sealed again if its stream has room for output. */
virtine void key_use(virtine_via struct virtine_route *route,
                     virtine_in(sizeof *request) const struct key_request *request,
                     virtine_in(label_size) const void *label, size_t label_size,
                     virtine_in(input_size) const void *input, size_t input_size,
                     virtine_streamed struct virtine_stream *output,
                     virtine_out(sizeof *reply) struct key_reply *reply,
                     virtine_streamed struct virtine_stream *state);

#endif
