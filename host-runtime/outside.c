/* <virtine/guest.h> on the host. virtine-cc compiles every function for both sides, so these must
 * link; a program that calls one outside a virtine stops. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <virtine/guest.h>

_Noreturn void virtine_abort(const char *why)
{
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, why);
    abort();
}

/* NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define OUTSIDE(name, type, ...)                                \
    type name(__VA_ARGS__)                                      \
    {                                                           \
        virtine_abort(#name "() was called outside a virtine"); \
    }

OUTSIDE(virtine_hypercall, int64_t, unsigned number, const int64_t args[4], const void *in,
        size_t size, void *out, size_t capacity)
OUTSIDE(virtine_await, size_t, const struct virtine_stream *stream, size_t size)
OUTSIDE(virtine_release, void, const struct virtine_stream *stream, size_t size)
OUTSIDE(virtine_call_id, void, uint64_t id[2])
OUTSIDE(virtine_read_secret, void, unsigned half, unsigned char out[32])
OUTSIDE(virtine_heap, void *, size_t *size)
/* NOLINTEND(misc-unused-parameters) */
