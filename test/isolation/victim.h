/* A process that uses one cipher, wipes its own copies, and stops itself after every call. */
#ifndef TEST_VICTIM_H
#define TEST_VICTIM_H

#include "app.h"

#define FIRST_PART 4096
#define MESSAGE_SIZE (FIRST_PART + 512)

/* Made after the victim has forked, so that it has no copy but the one that it reads. */
struct material {
    unsigned char key[MOST_KEY_SIZE], mac_key[32], iv[EVP_MAX_IV_LENGTH];
    unsigned char plaintext[MESSAGE_SIZE];
};

/* What the victim has just done. */
enum step {
    KEYED,
    ENCRYPTED_FIRST_PART,
    ENCRYPTED,
    FINISHED,
    KEYED_TO_DECRYPT,
    DECRYPTED,
    VERIFIED,
    FREED,
    STEPS,
};

struct victim {
    pid_t pid;
    struct material material;
    unsigned char sealing_key[SECRET_SIZE]; /* zeros without the provider */
};

/* In place of a virtine_crossing. */
#define WITHOUT_THE_PROVIDER (-1)

void start_victim(struct victim *victim, const char *cipher, int crossing);

/* Lets it take its next step, and returns when it has stopped again. */
void step_victim(const struct victim *victim);

void end_victim(struct victim *victim);

#endif
