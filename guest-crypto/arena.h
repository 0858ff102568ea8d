/* All that OpenSSL allocates, kept together at a fixed address. Sealing these bytes saves a
 * context, pointers and all, and any virtine of the pool can take it up again.
 *
 * It serves CRYPTO_malloc() and its kin. Outside a call it is all zeros.
 */
#ifndef GUEST_ARENA_H
#define GUEST_ARENA_H

#include <virtine/runtime.h>

#include "seal.h"

/* Opens the stream's input, or an empty arena if it has none. Returns the arena's root pointers,
 * which start as NULL. */
#define ARENA_ROOTS 3
void **arena_unseal(struct sealer *sealer, const struct virtine_stream *state);

/* Makes the arena the stream's output. */
void arena_seal(struct sealer *sealer, struct virtine_stream *state);

void arena_wipe(void);

#endif
