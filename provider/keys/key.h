/* A protected key: its public half as an ordinary key, and its private half sealed. */
#ifndef KEYS_KEY_H
#define KEYS_KEY_H

#include <openssl/evp.h>

#include "../provider.h"
#include "guest-crypto/keys/protocol.h"

/* Not the provider's name, so that `?provider=virtine` gives our key managers no preference. */
#define KEY_MANAGER_PROPERTIES "provider=virtine-keys"
#define OTHER_PROVIDERS "provider!=virtine-keys"

extern const char *const key_type_names[KEY_TYPE_COUNT];

struct key_state {
    size_t size;
    unsigned char sealed[];
};

struct key {
    _Atomic unsigned references;
    const struct provider *provider;
    enum key_type type;
    EVP_PKEY *public_half;

    /* The rest is empty in a key that libcrypto has brought in to compare with one of ours. */
    struct key_state *as_loaded;
    /* RSA's states with a blinding factor: see key.c. */
    struct key_state *_Atomic *blinded;
};

struct key *key_new(const struct provider *provider, enum key_type type);
struct key *key_hold(struct key *key);
void key_release(struct key *key);

/* Gives the key a copy of its sealed state. Returns false if memory has run out. */
MUST_USE bool key_set_state(struct key *key, const void *sealed, size_t size);

struct key_job {
    const struct key_request *request;
    const void *label;
    size_t label_size;
    const void *input;
    size_t input_size;
    void *output;
    size_t room;
};

/* Signs or decrypts in a virtine. */
MUST_USE bool key_run(struct key *key, const struct key_job *job, size_t *output_size);

#endif
