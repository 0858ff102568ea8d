/* Threads that encrypt and check, each with a cipher and sizes of its own, until told to stop. */
#ifndef TEST_CROWD_H
#define TEST_CROWD_H

#include <pthread.h>
#include <stdatomic.h>

#include "app.h"

struct crowd {
    size_t size;
    size_t most_bytes; /* of a message */
    uint64_t seed;

    atomic_bool stop;
    _Atomic uint64_t messages;
    struct member {
        struct crowd *crowd;
        struct pair pair;
        pthread_t thread;
    } *members;
};

/* The threads take no lock of libcrypto's, so the process may fork meanwhile. */
void crowd_start(struct crowd *crowd, OSSL_LIB_CTX *library);

/* Each thread has then encrypted at least one message. */
void crowd_stop(struct crowd *crowd);

#endif
