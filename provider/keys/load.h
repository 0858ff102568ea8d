/* Loads the key that a reference names. */
#ifndef KEYS_LOAD_H
#define KEYS_LOAD_H

#include "key.h"
#include "reference.h"

struct load {
    const struct provider *provider;
    struct reference reference;
    void *learned; /* see KEY_PARAM_LEARN_FINGERPRINT; usually NULL */

    /* The outcome: a key, or an error for the caller to raise. */
    struct key *key;
    uint32_t reason;
    char message[PATH_MAX + 400];
};

void key_load_file(struct load *load, OSSL_PASSPHRASE_CALLBACK *ask, void *argument);

#endif
