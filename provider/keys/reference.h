/* The reference file, which every later release must go on reading: see docs/keys.md.
 *
 * It is a PEM block whose bytes are a version, 1; the SHA-256 of the key's SubjectPublicKeyInfo;
 * and the absolute path of the key file, with no terminator.
 */
#ifndef KEYS_REFERENCE_H
#define KEYS_REFERENCE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define KEY_FINGERPRINT_BYTES 32
#define REFERENCE_MOST_BYTES (1 + KEY_FINGERPRINT_BYTES + PATH_MAX - 1)

/* A decoder's parameter, for `virtinectl protect`: an octet pointer to room for a fingerprint.
 * The decoder then checks the key and puts its fingerprint there, and yields no key. */
#define KEY_PARAM_LEARN_FINGERPRINT "virtine-learn-fingerprint"

struct reference {
    const char *flaw; /* NULL, or why the rest is not valid: it completes "the reference ..." */
    unsigned char fingerprint[KEY_FINGERPRINT_BYTES];
    char path[PATH_MAX];
};

/* As BIO_gets(). */
typedef int reference_line_reader(void *source, char *line, int capacity);

/* Reads to the end of the next PEM block. Returns whether it was a reference, sound or flawed. */
bool reference_read(reference_line_reader *read_line, void *source, struct reference *reference);

/* Returns the size of the block's bytes. */
size_t reference_encode(const struct reference *reference,
                        unsigned char bytes[REFERENCE_MOST_BYTES]);

#endif
