/* What code inside a virtine may ask of the guest runtime. */
#ifndef VIRTINE_GUEST_H
#define VIRTINE_GUEST_H

#include <virtine/runtime.h>

/* Ends the call, which fails with VIRTINE_ABORTED and this text. Needs no permission. */
_Noreturn void virtine_abort(const char *why);

/* Sends `size` bytes of `in`, and takes up to `capacity` bytes back into `out`; each is at most
 * VIRTINE_HYPERCALL_DATA_MAX. `args` may be NULL. Returns the handler's result. A hypercall that
 * the policy does not allow ends the call. */
int64_t virtine_hypercall(unsigned number, const int64_t args[4], const void *in, size_t size,
                          void *out, size_t capacity);

/* Waits until the first `size` bytes of an `overlap` stream's input have arrived. Returns how many
 * have. The guest may touch no byte of the input before that. */
size_t virtine_await(const struct virtine_stream *stream, size_t size);

/* Lets the host take the first `size` bytes of an `overlap` stream's output, which the guest will
 * not touch again. It may not move `out` afterwards. */
void virtine_release(const struct virtine_stream *stream, size_t size);

/* The number of this call. The low word counts up from a random start and the high word is
 * random, anew for each virtine, so no two calls share it across restores, virtines or forks.
 * It is not secret. */
void virtine_call_id(uint64_t id[2]);

/* Copies one half (0 or 1) of the pool's secret out of the MMX registers. */
void virtine_read_secret(unsigned half, unsigned char out[32]);

/* The memory that malloc() may use. */
void *virtine_heap(size_t *size);

#endif
