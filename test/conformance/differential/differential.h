/*
 * The differential test makes every call twice, on a context of this provider (the subject) and
 * on one of OpenSSL 3.5's default provider (the reference), and compares all that a caller can see.
 *
 *   callers.c, records.c  the sequences that real programs make
 *   noise.c               single calls drawn at random, legal or not
 *   hazards.c             the calls that are left out, because OpenSSL does not define them
 *   knowledge.c           the state that decides which those are
 *   perform.c             one call on one side
 *   pair.c                one call on both sides, and the comparison
 *   entropy.c             gives the reference the random bytes that the subject drew
 */
#pragma once

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    BLOCK = 16,
    CHUNK = 256 * 1024, /* the provider splits longer updates */
    MAX_LENGTH = 3 * CHUNK,
    MAX_GROWTH = 768, /* more than any call writes beyond the length of its input */
    MAX_PARAMS = 4,
    MAX_PARAM_SIZE = 3000,
    MAX_IV = 128,
    MAX_ERRORS = 16,
};

/* Ciphers that share their code in OpenSSL. Bits, so that a set of them is a mask. */
enum family {
    ECB = 1 << 0,
    CBC = 1 << 1,
    CTS = 1 << 2,
    STREAM = 1 << 3, /* CTR, OFB, CFB and CFB8 */
    CFB1 = 1 << 4,
    XTS = 1 << 5,
    WRAP = 1 << 6,
    GCM = 1 << 7,
    CCM = 1 << 8,
    OCB = 1 << 9,
    SIV = 1 << 10,
    GCM_SIV = 1 << 11,
    STITCHED = 1 << 12,

    PADDED = ECB | CBC,
    GENERIC = PADDED | STREAM | CFB1,
    AEAD = GCM | CCM | OCB | SIV | GCM_SIV,
    EVERY_FAMILY = (1 << 13) - 1,
};

enum side {
    SUBJECT,
    REFERENCE,
    SIDES
};

struct cipher {
    EVP_CIPHER *of[SIDES];
    enum family family;
};

/* The values of the `enc` argument of EVP_CipherInit_ex2. */
enum direction {
    UNSTATED = -1,
    DECRYPT,
    ENCRYPT
};

struct param {
    const char *key;
    unsigned type;
    size_t size; /* the data_size that the provider is told */
    enum {
        OWN_BUFFER,
        NO_BUFFER,
        CALL_INPUT,
        CALL_OUTPUT
    } place;
    uint64_t number;      /* the value to set, for a number */
    const uint8_t *bytes; /* the value to set, for a string */
    size_t readable;      /* how many of `bytes` there are */
};

struct call {
    enum {
        START, /* EVP_CipherInit_ex2 with the cipher, which makes a new context */
        INIT,  /* the same without */
        UPDATE,
        ONE_SHOT, /* EVP_Cipher */
        FINAL,
        SET,
        GET,
    } kind;
    enum direction direction;
    const uint8_t *key, *iv;
    struct param params[MAX_PARAMS]; /* up to the first with no key */
    const uint8_t *in;
    size_t length;
    enum {
        APART,
        IN_PLACE,
        NO_OUTPUT
    } output;
};

struct span {
    const uint8_t *bytes;
    size_t size;
};

/* All that a call showed to its caller. The spans last until the side's next call. */
struct outcome {
    bool succeeded;
    int returned, written;
    unsigned long errors[MAX_ERRORS];
    const uint8_t *out;
    struct span input, around_output;
    struct {
        size_t return_size;
        enum {
            UNTOUCHED,
            SET_TO_NULL,
            SET_TO_MEMORY
        } pointer;
        struct span buffer, pointee;
    } params[MAX_PARAMS];
};

/* What the calls so far say about the reference's state. It errs towards seeing a hazard. */
struct knowledge {
    bool started, surely_keyed, maybe_keyed, is_copy;
    enum direction direction; /* UNSTATED if not known */
    size_t most_held;         /* input bytes that wait for a whole block */
    int64_t tls_version;      /* -1 if not known */
    bool counts_bits, maybe_counts_bits, has_fragment_size, mac_is_current;
    bool maybe_record_aad;
    enum direction record_aad_for;
    size_t aad_total;
    struct {
        size_t length, interleave;
    } announced, room_for; /* a multiblock write */
};

struct pair {
    const struct cipher *cipher;
    EVP_CIPHER_CTX *context[SIDES];
    struct knowledge known;
};

/* random.c: all choices come from the sequence's seed. */
void seed_choices(uint64_t seed, enum family family);
size_t below(size_t limit);
bool one_in(size_t n);
size_t some_length(void);
const uint8_t *some_bytes(void); /* MAX_LENGTH + 2 * MAX_GROWTH of them */
const uint8_t *some_key_or_iv(void);
#define ONE_OF(...) ((const size_t[]){__VA_ARGS__}[below(COUNT(((const size_t[]){__VA_ARGS__})))])

/* call.c */
struct param number_param(const char *key, uint64_t number);
struct param bytes_param(const char *key, const uint8_t *bytes, size_t size);
struct param pointer_param(const char *key);
size_t count_params(const struct call *call);
const struct param *find_param(const struct call *call, const char *key);
void write_record_header(uint8_t *header, unsigned version, size_t length); /* not its number */
void describe(FILE *out, const struct call *call);

/* perform.c: `canary` fills the memory that the call may write, and is the same on both sides. */
void perform(const struct pair *pair, enum side side, const struct call *call,
             const uint8_t *canary, struct outcome *outcome);
void collect_errors(struct outcome *outcome);
EVP_CIPHER_CTX *copy_of(const EVP_CIPHER_CTX *context); /* NULL if refused */

/* hazards.c */
bool is_undefined(const struct pair *pair, const struct call *call);
size_t ask(const struct pair *pair, const char *key); /* the reference, for a number */
bool reference_can_be_copied(const struct pair *pair);

/* knowledge.c */
void learn(struct pair *pair, const struct call *call, const struct outcome *outcome);

/* entropy.c: until the next call of this, RAND_bytes repeats what the subject drew for `outcome`.
 */
void lend_entropy(const struct pair *pair, const struct outcome *outcome);

/* pair.c: a difference fails the running test. */
struct tally {
    uint64_t calls, refusals, left_out, round_trips;
};
extern struct tally tally;
void begin_sequence(const struct cipher *cipher, uint64_t seed);
void end_sequence(void);
void report_unfinished_sequence(void); /* its seed and its calls, after a difference or a crash */
const struct outcome *call_both(struct call call); /* gives the reference's outcome */
bool is_left_out(const struct call *call);
void copy_contexts(void);
void switch_to_copies(void);

/* noise.c */
void set_noise(size_t one_call_in); /* 0 for none */
void make_noise(enum family family);
const struct outcome *call_noisily(enum family family, struct call call);

/* callers.c */
void imitate_a_caller(enum family family);
