/* Finds the private key in a file, and decrypts it. */
#ifndef KEYS_FILE_H
#define KEYS_FILE_H

#include "protocol.h"

struct passphrase {
    const char *text; /* NULL if there is none yet */
    size_t size;
};

/* What should be a PKCS#8 or a traditional key. The bytes are in the heap or in the file. */
struct key_der {
    const unsigned char *bytes;
    long size;
    /* What it means if they turn out to be no key. */
    enum key_verdict if_malformed;
};

enum key_verdict key_file_unwrap(const struct virtine_stream *file, struct passphrase passphrase,
                                 struct key_der *der);

#endif
