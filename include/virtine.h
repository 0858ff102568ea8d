/* The keywords that virtine-cc understands.
 *
 *     virtine int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
 */
#ifndef VIRTINE_H
#define VIRTINE_H

#include <virtine/runtime.h>

#ifdef __VIRTINE_CC__
#define VIRTINE_MARK(...) __attribute__((annotate(__VA_ARGS__)))
#else
#define VIRTINE_MARK(...)
#endif

/* Functions */

/* Each call from outside runs in a virtine, with no hypercall allowed. */
#define virtine VIRTINE_MARK("virtine")
/* Runs in the guest alone, once, before the snapshot. Takes and returns nothing. */
#define virtine_setup VIRTINE_MARK("virtine.setup")

/* Parameters. `length` is the name of an integer parameter, or a constant, and counts bytes. */

#define virtine_in(length) VIRTINE_MARK("virtine.in:" #length)
#define virtine_out(length) VIRTINE_MARK("virtine.out:" #length)
#define virtine_inout(length) VIRTINE_MARK("virtine.inout:" #length)
/* As virtine_in, for keys: see VIRTINE_ARG_SECRET. */
#define virtine_secret(length) VIRTINE_MARK("virtine.secret:" #length)
/* On a struct virtine_stream *. */
#define virtine_streamed VIRTINE_MARK("virtine.stream")
/* On a struct virtine_route *, which names the pool and receives the error. It stays on the host:
 * the guest sees NULL, and it is no element of virtine_call()'s `args`. */
#define virtine_via VIRTINE_MARK("virtine.via")

#endif
