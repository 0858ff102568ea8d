/* All that OpenSSL allocates in the key guest. Outside a call it is all zeros.
 *
 * Like the AES guest's arena it lies at a fixed address, so that sealing it saves a key, pointers
 * and all. But a key has dozens of blocks and an operation hundreds more, so here allocating and
 * freeing take constant time, and only the blocks in use are sealed.
 */
#ifndef KEYS_HEAP_H
#define KEYS_HEAP_H

#include <virtine/runtime.h>

#include "../seal.h"

/* Makes the blocks in use, and `root`, the stream's output, if it has room for them. */
void heap_seal(struct sealer *sealer, void *root, struct virtine_stream *state);

/* Fills an empty heap from the stream's input, and returns the root. */
void *heap_unseal(struct sealer *sealer, const struct virtine_stream *state);

/* Empties the heap, all but these bytes. Returns their new place, which lasts until the next
 * heap_seal() or heap_wipe(). `size` is at most KEY_MOST_STATE_BYTES. */
const void *heap_keep_only(const void *bytes, size_t size);

void heap_wipe(void);

#endif
