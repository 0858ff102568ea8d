/* The entry points of the runtime's test guest. */
#ifndef TEST_RUNTIME_GUEST_H
#define TEST_RUNTIME_GUEST_H

#include <virtine.h>

#define ROUTE virtine_via struct virtine_route *route
#define SET_UP_VALUE 1000

/* Adds to a global, which starts at SET_UP_VALUE, and returns it. */
virtine long add_to_global(ROUTE, long amount);

/* Returns how many of the first `pages` heap pages were marked, and marks them. */
virtine size_t mark_heap(ROUTE, size_t pages);

/* out = in + both, byte by byte, and both = in. Returns which were NULL, as bits 0 to 2. */
virtine int mix(ROUTE, virtine_in(size) const unsigned char *in,
                virtine_out(size) unsigned char *out, virtine_inout(size) unsigned char *both,
                size_t size);

/* Inverts the bytes, piece by piece, and leaves out the last `dropped`. */
virtine void invert(ROUTE, virtine_streamed struct virtine_stream *stream, size_t piece,
                    size_t dropped);

/* Makes a hypercall with `text`, and returns its result and its reply. */
virtine long ask(ROUTE, unsigned number, virtine_inout(16) char *text);

virtine void read_identity(ROUTE, virtine_out(32) unsigned char *secret,
                           virtine_out(2 * sizeof *id) uint64_t *id);

#endif
