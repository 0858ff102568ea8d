/* How a program uses a cipher, for callers.c and records.c. */
#pragma once

#include "differential.h"

struct message {
    const uint8_t *iv, *aad, *plain;
    size_t aad_length, length, sealed_length;
    uint8_t tag[BLOCK];
    uint8_t sealed[MAX_LENGTH + MAX_GROWTH];
};

struct session {
    enum family family;
    const uint8_t *key;
    size_t iv_length, tag_length, mac_length;
    unsigned version;
    bool option; /* a choice of the caller's that holds for the whole session */
};

struct caller {
    unsigned families;
    void (*prepare)(struct session *session); /* optional */
    void (*start)(const struct session *session, enum direction direction, const uint8_t *iv);
    void (*process)(const struct session *session, enum direction direction,
                    struct message *message);
};

extern const struct caller tls_aead_caller, tls_mac_caller, tls_stitched_caller;

/* Steps that callers share. transform() also keeps the output, as the message's other form. */
const struct outcome *set_param(const struct session *session, struct param param);
const struct outcome *get_param(const struct session *session, struct param param);
const struct outcome *transform(const struct session *session, struct call call);
void start_aead(const struct session *session, enum direction direction, const uint8_t *iv);
struct span input_of(const struct message *message, enum direction direction);
