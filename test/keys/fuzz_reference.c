/* Gives any text to the reader of reference files, bare and as the bytes of a well-formed block. */
#include <openssl/pem.h>

#include "guest-crypto/keys/protocol.h"
#include "provider/keys/reference.h"
#include "test/isolation/fuzz/fuzz.h"

static int read_line(void *source, char *line, int capacity)
{
    return BIO_gets(source, line, capacity);
}

/* Returns whether `text` starts with a sound reference, and then `bytes` are its encoding. */
static bool read_sound(BIO *text, unsigned char bytes[REFERENCE_MOST_BYTES], size_t *size)
{
    struct reference reference;

    memset(&reference, 0xff, sizeof reference);
    if (!reference_read(read_line, text, &reference))
        return false;
    if (reference.flaw != NULL) {
        require(strncmp(reference.flaw, "is ", 3) == 0);
        return false;
    }
    require(reference.path[0] == '/' && strnlen(reference.path, PATH_MAX) < PATH_MAX);
    *size = reference_encode(&reference, bytes);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t path = 1 + KEY_FINGERPRINT_BYTES;
    unsigned char bytes[REFERENCE_MOST_BYTES];
    BIO *text = BIO_new(BIO_s_mem());
    size_t decoded = 0;
    bool valid = size > path && size <= sizeof bytes && data[0] == 1 && data[path] == '/' &&
                 memchr(data + path, 0, size - path) == NULL;

    BIO_write(text, data, (int)size);
    read_sound(text, bytes, &decoded);

    (void)BIO_reset(text);
    BIO_puts(text, "-----BEGIN " KEY_REFERENCE_LABEL "-----\n");
    BIO_write(text, data, (int)size);
    BIO_puts(text, "\n-----END " KEY_REFERENCE_LABEL "-----\n");
    read_sound(text, bytes, &decoded);

    (void)BIO_reset(text);
    PEM_write_bio(text, KEY_REFERENCE_LABEL, "", data, (long)size);
    require(read_sound(text, bytes, &decoded) == valid);
    require(!valid || (decoded == size && memcmp(bytes, data, size) == 0));
    BIO_free(text);
    return 0;
}
