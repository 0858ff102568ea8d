/* Single calls drawn at random, and their mixing into a caller's sequence. */
#include "differential.h"

#include <openssl/prov_ssl.h>
#include <string.h>

enum {
    NUMBER = OSSL_PARAM_UNSIGNED_INTEGER,
    BYTES = OSSL_PARAM_OCTET_STRING,
    TEXT = OSSL_PARAM_UTF8_STRING,
    POINTER = OSSL_PARAM_OCTET_PTR,
};

/* Each is also tried, less often, on the families that do not know it. */
static const struct known_param {
    const char *key;
    unsigned type;
    unsigned set_by, got_by;
    size_t likely[8]; /* values of a number, sizes of a string */
} known_params[] = {
#define IV_HOLDERS (EVERY_FAMILY & ~(SIV | GCM_SIV))
#define RECORDS (GCM | CCM | STITCHED)
    {"keylen", NUMBER, EVERY_FAMILY, EVERY_FAMILY, {16, 24, 32, 48, 64, 16, 32, 0}},
    {"ivlen", NUMBER, AEAD, EVERY_FAMILY, {12, 12, 7, 13, 15, 16, MAX_IV, MAX_IV + 1}},
    {"iv", BYTES, 0, IV_HOLDERS, {16, 16, 16, 12, 8, 7, 4, MAX_IV}},
    {"updated-iv", BYTES, 0, IV_HOLDERS, {16, 16, 16, 12, 8, 7, 4, MAX_IV}},
    {"iv", POINTER, 0, IV_HOLDERS, {16, 16, 16, 16, 12, 8, 0, MAX_IV}},
    {"updated-iv", POINTER, 0, IV_HOLDERS, {16, 16, 16, 16, 12, 8, 0, MAX_IV}},
    {"padding", NUMBER, GENERIC | CTS | WRAP, GENERIC | CTS | WRAP, {0, 0, 0, 0, 1, 1, 1, 2}},
    {"num", NUMBER, GENERIC | CTS, GENERIC | CTS | XTS, {0, 0, 0, 0, 1, 15, 16, 17}},
    {"use-bits", NUMBER, CFB1, 0, {0, 0, 0, 1, 1, 1, 1, 2}},
    {"cts_mode", TEXT, CTS, CTS, {0, 2, 3, 4, 4, 4, 16, 50}},
    {"tag", BYTES, AEAD, AEAD, {16, 16, 16, 16, 12, 12, 8, 4}},
    {"taglen", NUMBER, 0, AEAD, {16}},
    {"speed", NUMBER, SIV | GCM_SIV, 0, {0, 0, 1, 1, 1, 1, 1, 2}},
    {"iv-generated", NUMBER, 0, GCM, {0}},
    {"tls-version",
     NUMBER,
     GENERIC | STITCHED,
     0,
     {0, 0, SSL3_VERSION, TLS1_VERSION, TLS1_1_VERSION, TLS1_2_VERSION, TLS1_3_VERSION,
      DTLS1_2_VERSION}},
    {"tls-mac-size", NUMBER, GENERIC, 0, {0, 0, 16, 20, 32, 48, 64, 65}},
    {"tls-mac", POINTER, 0, GENERIC, {0, 0, 0, 0, 20, 20, 32, 48}},
    {"tlsaad", BYTES, RECORDS, 0, {13, 13, 13, 13, 13, 13, 12, 14}},
    {"tlsaadpad", NUMBER, 0, RECORDS, {0}},
    {"tlsivfixed", BYTES, GCM | CCM, 0, {4, 4, 4, 3, 5, 12, 13, SIZE_MAX}},
    {"tlsivgen", BYTES, 0, GCM, {0, 1, 8, 8, 8, 12, 13, MAX_IV + 1}},
    {"tlsivinv", BYTES, GCM, 0, {0, 1, 4, 8, 8, 8, 8, 12}},
    {"mackey", BYTES, STITCHED, 0, {0, 20, 20, 32, 32, 64, 65, MAX_PARAM_SIZE}},
    {"tls1multi_maxsndfrag", NUMBER, STITCHED, 0, {0, 1, 512, 512, 4096, 16384, 16384, 16385}},
    {"tls1multi_maxbufsz", NUMBER, 0, STITCHED, {0}},
    {"tls1multi_interleave", NUMBER, STITCHED, STITCHED, {0, 4, 4, 4, 8, 8, 8, 12}},
    {"tls1multi_aad", BYTES, STITCHED, 0, {12, 13, 13, 13, 13, 14, 512, 2048}},
    {"tls1multi_aadpacklen", NUMBER, 0, STITCHED, {0}},
    {"tls1multi_enclen", NUMBER, 0, STITCHED, {0}},
    {"a-parameter-that-no-version-of-openssl-has-ever-heard-of", BYTES, 0, 0, {MAX_PARAM_SIZE}},
};

static size_t noise_rate;

static const struct known_param *some_known_param(enum family family, bool to_get)
{
    for (;;) {
        const struct known_param *known = &known_params[below(COUNT(known_params))];
        if (((to_get ? known->got_by : known->set_by) & family) || one_in(25))
            return known;
    }
}

/* Its version is real and its length is short, or next to none of them would be accepted. */
static const uint8_t *some_record_header(void)
{
    static uint8_t headers[MAX_PARAMS][MAX_PARAM_SIZE];
    static size_t turn;
    uint8_t *header = memcpy(headers[turn++ % MAX_PARAMS], some_bytes(), MAX_PARAM_SIZE);

    write_record_header(header, ONE_OF(TLS1_VERSION, TLS1_2_VERSION), some_length());
    return header;
}

static struct param some_param(enum family family, bool to_get)
{
    static const char *const texts[] = {"CS1", "CS2", "CS3", "cs2", "CS4", ""};
    const struct known_param *known = some_known_param(family, to_get);
    size_t value = one_in(4) ? below(BLOCK + 3) : known->likely[below(COUNT(known->likely))];
    unsigned type = one_in(30) ? ONE_OF(NUMBER, BYTES, TEXT, POINTER) : known->type;
    struct param param = bytes_param(known->key, some_key_or_iv(), value);

    if (type == NUMBER) {
        param = number_param(known->key, value % 0x10000);
        param.type = one_in(8) ? OSSL_PARAM_INTEGER : NUMBER;
        if (one_in(10))
            param.size = value < 0x80 ? ONE_OF(1, 2, 16) : 16;
    } else if (type == TEXT && !to_get) {
        const char *text = texts[below(COUNT(texts))];
        param = bytes_param(known->key, (const uint8_t *)text, strlen(text));
        param.readable++;
        param.type = TEXT;
    } else {
        bool whole_iv = value == SIZE_MAX && type == BYTES && !to_get;
        param.type = type;
        param.readable = whole_iv ? ONE_OF(12, MAX_IV) : value % (MAX_PARAM_SIZE + 1);
        param.size = whole_iv ? SIZE_MAX : param.readable;
        if (param.readable > MAX_IV)
            param.bytes = some_bytes();
        if (strstr(known->key, "aad"))
            param.bytes = some_record_header();
    }
    if (one_in(strcmp(known->key, "tag") == 0 && !to_get ? 3 : 40))
        param.place = NO_BUFFER;
    return param;
}

static void add_params(struct call *call, enum family family)
{
    size_t count = one_in(4) ? below(MAX_PARAMS + 1) : 1;

    for (size_t i = 0; i < count; i++)
        call->params[i] = some_param(family, call->kind == GET);
}

static struct call some_init(enum family family)
{
    struct call call = {one_in(12) ? START : INIT, (enum direction)((int)below(3) - 1)};

    call.key = one_in(2) ? some_key_or_iv() : NULL;
    call.iv = one_in(3) ? NULL : some_key_or_iv();
    if (one_in(5))
        add_params(&call, family);
    return call;
}

static struct call some_data_call(enum family family)
{
    struct call call = {one_in(5) ? ONE_SHOT : UPDATE};

    call.in = one_in(10) ? NULL : some_bytes();
    call.length = !call.in && one_in(2) ? 0 : some_length();
    if ((family & (PADDED | CTS | WRAP | STITCHED)) && one_in(2))
        call.length -= call.length % BLOCK;
    call.output = one_in(family & AEAD ? 3 : 15) ? NO_OUTPUT : ONE_OF(APART, IN_PLACE);
    return call;
}

void make_noise(enum family family)
{
    size_t choice = below(20);

    if (choice < 4) {
        call_both(some_init(family));
    } else if (choice < 10) {
        call_both(some_data_call(family));
    } else if (choice < 12) {
        call_both((struct call){FINAL, .output = one_in(6) ? NO_OUTPUT : APART});
    } else if (choice < 18) {
        struct call call = {ONE_OF(SET, GET)};
        add_params(&call, family);
        call_both(call);
    } else {
        if (choice == 18)
            copy_contexts();
        if (choice == 19 || one_in(2))
            switch_to_copies();
    }
}

void set_noise(size_t one_call_in)
{
    noise_rate = one_call_in;
}

/* The caller's own call comes last, so that its outcome is still there to read. */
const struct outcome *call_noisily(enum family family, struct call call)
{
    static const struct outcome dropped;

    if (noise_rate == 0 || call.kind == START)
        return call_both(call);
    while (one_in(noise_rate))
        make_noise(family);
    if (one_in(2 * noise_rate)) {
        copy_contexts();
        switch_to_copies();
    }
    if (one_in(4 * noise_rate))
        call_both(call);
    return one_in(4 * noise_rate) ? &dropped : call_both(call);
}
