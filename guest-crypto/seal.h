/* Sealing: how a secret exists outside a guest.
 *
 * A sealed value is a nonce, then the value under OpenSSL's AES-256-CTR, keyed with the first half
 * of the pool's secret; or under XTS, see aes/sealer.h. Only the virtines of one pool, in the
 * process and its forks, can open it. It is not authenticated: it is proof against reading the
 * host's memory, not against writing it.
 */
#ifndef GUEST_SEAL_H
#define GUEST_SEAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SEAL_OVERHEAD 16

enum secret_half {
    SEALING_HALF,
    RANDOM_HALF
};

/* Holds round keys, so it belongs on the stack, which the runtime wipes. A call may make only one:
 * nonces are the call's number and a count of its seals. */
struct sealer {
    _Alignas(64) unsigned char cipher[768];
    void (*run)(void *cipher, bool opening, const void *nonce, void *out, const void *in,
                size_t size);
    uint8_t seals;
};

void sealer_init(struct sealer *sealer);

/* Writes size + SEAL_OVERHEAD bytes. `size` is from 16 bytes to 256 MiB. */
void seal(struct sealer *sealer, void *sealed, const void *value, size_t size);

/* Writes sealed_size - SEAL_OVERHEAD bytes. */
void unseal(struct sealer *sealer, void *value, const void *sealed, size_t sealed_size);

/* Secret random bytes: a key stream under the second half of the secret, at a place that the
 * call's number chooses. They differ across restores, virtines and forks, and no generator's state
 * is in the snapshot. */
void guest_random(void *bytes, size_t size);

#endif
