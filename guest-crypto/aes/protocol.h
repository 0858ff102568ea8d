/* What the provider says to the AES guest, and what it hears back.
 *
 * A call carries one context, sealed, and a script of steps to run on it. Each step is one call to
 * OpenSSL's own cipher code. All but the last are calls that the provider has already answered and
 * put off; the reply is about the last.
 */
#ifndef AES_PROTOCOL_H
#define AES_PROTOCOL_H

#include <virtine.h>

#include "../errors.h"
#include "ciphers.h"

/* The guest's needs. The heap is the arena, which GCM-SIV's associated data must fit twice. */
#define AES_MOST_BUFFERED_AAD ((size_t)256 * 1024)
#define AES_HEAP_SIZE (2 * AES_MOST_BUFFERED_AAD + (size_t)32 * 1024)
#define AES_STACK_SIZE 8192

/* ROW(id, key). The key is as in <openssl/core_names.h>, where older versions lack some. */
#define AES_PARAMS(ROW)                                     \
    ROW(AES_PARAM_IVLEN, "ivlen")                           \
    ROW(AES_PARAM_TAG, "tag")                               \
    ROW(AES_PARAM_KEYLEN, "keylen")                         \
    ROW(AES_PARAM_TLS_AAD, "tlsaad")                        \
    ROW(AES_PARAM_TLS_AAD_PAD, "tlsaadpad")                 \
    ROW(AES_PARAM_PADDING, "padding")                       \
    ROW(AES_PARAM_TAGLEN, "taglen")                         \
    ROW(AES_PARAM_IV, "iv")                                 \
    ROW(AES_PARAM_UPDATED_IV, "updated-iv")                 \
    ROW(AES_PARAM_NUM, "num")                               \
    ROW(AES_PARAM_USE_BITS, "use-bits")                     \
    ROW(AES_PARAM_CTS_MODE, "cts_mode")                     \
    ROW(AES_PARAM_SPEED, "speed")                           \
    ROW(AES_PARAM_IV_GENERATED, "iv-generated")             \
    ROW(AES_PARAM_MAC_KEY, "mackey")                        \
    ROW(AES_PARAM_TLS_VERSION, "tls-version")               \
    ROW(AES_PARAM_TLS_MAC, "tls-mac")                       \
    ROW(AES_PARAM_TLS_MAC_SIZE, "tls-mac-size")             \
    ROW(AES_PARAM_TLS_IV_FIXED, "tlsivfixed")               \
    ROW(AES_PARAM_TLS_IV_GEN, "tlsivgen")                   \
    ROW(AES_PARAM_TLS_IV_INV, "tlsivinv")                   \
    ROW(AES_PARAM_MULTI_FRAGMENT, "tls1multi_maxsndfrag")   \
    ROW(AES_PARAM_MULTI_BUFFER_SIZE, "tls1multi_maxbufsz")  \
    ROW(AES_PARAM_MULTI_INTERLEAVE, "tls1multi_interleave") \
    ROW(AES_PARAM_MULTI_AAD, "tls1multi_aad")               \
    ROW(AES_PARAM_MULTI_PACKLEN, "tls1multi_aadpacklen")    \
    ROW(AES_PARAM_MULTI_OUT, "tls1multi_enc")               \
    ROW(AES_PARAM_MULTI_IN, "tls1multi_encin")              \
    ROW(AES_PARAM_MULTI_OUT_SIZE, "tls1multi_enclen")       \
    ROW(AES_PARAM_UNKNOWN, "unknown")

#define AES_PARAM_ID(id, key) id,
#define AES_PARAM_KEY(id, key) key,
enum aes_param {
    AES_PARAMS(AES_PARAM_ID)
};

#define AES_MOST_PARAMS 16
#define AES_MOST_PARAM_BYTES 128 /* GCM's longest IV */
#define AES_TAG_BYTES 16

enum aes_op {
    AES_OP_NEW,   /* `subject` is the cipher's number */
    AES_OP_PARAM, /* for the next init, set or get; `subject` is the aes_param */
    AES_OP_INIT,  /* the payload is the IV */
    AES_OP_SET,
    AES_OP_GET,
    /* The input of these is the payload if there is one, else the data stream. */
    AES_OP_UPDATE,
    AES_OP_FINAL,
    AES_OP_CIPHER,
};

enum aes_step_flag {
    AES_HAS_INPUT = 1, /* the IV, the parameter's data or the input is not NULL */
    AES_HAS_KEY = 2,
    AES_ENCRYPT = 4,
    AES_HAS_OUTPUT = 8,
    AES_IN_PLACE = 16,
    AES_MAY_FAIL = 32, /* although it was put off */
};

/* Followed by `words` times 8 bytes of payload. */
struct aes_step {
    uint8_t op, flags;
    union {
        struct {
            uint8_t subject, data_type;
        };
        int16_t spare_output; /* the output's stated size, less `size` */
    };
    uint32_t words;
    uint64_t size; /* as the caller stated it, whatever the payload holds */
};

enum aes_view_flag {
    AES_KEYED = 1,
    AES_IN_RECORD = 2, /* the next update is a whole TLS record */
    AES_TAKES_AAD = 4, /* GCM or CCM cannot now refuse associated data */
    AES_PADS = 8,
    AES_COUNTS_BITS = 16,
    AES_TAG_AHEAD = 32,  /* the reply has CCM's tag, or GCM's if the message were to end here */
    AES_SKIPPED_IV = 64, /* the last step did not write the first block of its output */
    /* CCM's. */
    AES_TAKES_IV = 128,     /* given an IV, it would take a length */
    AES_TAKES_LENGTH = 256, /* it cannot now refuse the message's length */
    AES_FINISHED = 512,     /* a final would succeed, and do nothing */
};

/* The context after the last step. */
struct aes_view {
    uint16_t tls_mac_size, tls_aad_pad;
    uint16_t flags;
    uint8_t iv_size;
    uint8_t tag_size; /* CCM's */
};

/* What became of one parameter of the last step. */
struct aes_result {
    uint64_t return_size;
    uint64_t written; /* bytes of `data`; for a pointer, of what it points to */
    _Alignas(8) unsigned char data[AES_MOST_PARAM_BYTES];
};

struct aes_reply {
    uint64_t output_size; /* as OpenSSL states it; the data stream has all that it wrote */
    uint64_t succeeded;
    struct aes_view view;
    unsigned char tag[AES_TAG_BYTES];
    struct guest_errors errors;
    struct aes_result results[];
};

/* `script` turns into the reply. `data` is an overlap stream, or NULL. */
virtine void aes_run(virtine_via struct virtine_route *route,
                     virtine_streamed struct virtine_stream *script,
                     virtine_streamed struct virtine_stream *state,
                     virtine_streamed struct virtine_stream *data);

/* The same, where the last step takes a key, a MAC key or both. */
virtine void aes_run_with_keys(virtine_via struct virtine_route *route,
                               virtine_secret(key_size) const void *key, size_t key_size,
                               virtine_secret(mac_key_size) const void *mac_key,
                               size_t mac_key_size, virtine_streamed struct virtine_stream *script,
                               virtine_streamed struct virtine_stream *state,
                               virtine_streamed struct virtine_stream *data);

#endif
