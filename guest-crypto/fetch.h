/* Each image lists the algorithms that OpenSSL's code in it can fetch. */
#ifndef GUEST_FETCH_H
#define GUEST_FETCH_H

#include <openssl/core_dispatch.h>

struct guest_algorithm {
    int operation; /* such as OSSL_OP_CIPHER */
    const char *names;
    const OSSL_DISPATCH *functions;
};

/* The image defines this. Past the last algorithm it returns zeros. */
struct guest_algorithm guest_algorithm(size_t index);

#endif
