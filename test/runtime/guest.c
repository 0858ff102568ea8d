#include "guest.h"

#include <virtine/guest.h>

static long global;

virtine_setup void set_up(void);
virtine_setup void set_up(void)
{
    size_t heap_size;

    /* Through the heap's size, so that the compiler cannot do this at build time. */
    virtine_heap(&heap_size);
    global += heap_size > 0 ? SET_UP_VALUE : 0;
}

virtine long add_to_global(ROUTE, long amount)
{
    (void)route;
    return global += amount;
}

virtine size_t mark_heap(ROUTE, size_t pages)
{
    size_t size, marked = 0;
    volatile unsigned char *heap = virtine_heap(&size);

    (void)route;
    for (size_t page = 0; page < pages; page++) {
        marked += heap[page * 4096 + 7];
        heap[page * 4096 + 7] = 1;
    }
    return marked;
}

virtine int mix(ROUTE, virtine_in(size) const unsigned char *in,
                virtine_out(size) unsigned char *out, virtine_inout(size) unsigned char *both,
                size_t size)
{
    (void)route;
    if (in == NULL || out == NULL || both == NULL)
        return (in == NULL) | (out == NULL) << 1 | (both == NULL) << 2;
    for (size_t i = 0; i < size; i++) {
        out[i] += in[i] + both[i]; /* it must arrive as zeros */
        both[i] = in[i];
    }
    return 0;
}

virtine void invert(ROUTE, virtine_streamed struct virtine_stream *stream, size_t piece,
                    size_t dropped)
{
    unsigned char *bytes = stream->out;
    size_t size = stream->in_size - dropped;

    (void)route;
    for (size_t done = 0; done < size;) {
        size_t end = size - done < piece ? size : done + piece;

        if (stream->overlap)
            virtine_await(stream, end);
        for (; done < end; done++)
            bytes[done] = ~bytes[done];
        if (stream->overlap)
            virtine_release(stream, done);
    }
    stream->out_size = size;
}

virtine long ask(ROUTE, unsigned number, virtine_inout(16) char *text)
{
    (void)route;
    return virtine_hypercall(number, (const int64_t[4]){1, 2, 3, 4}, text, 8, text, 16);
}

virtine void read_identity(ROUTE, virtine_out(32) unsigned char *secret,
                           virtine_out(2 * sizeof *id) uint64_t *id)
{
    (void)route;
    virtine_read_secret(0, secret);
    virtine_call_id(id);
}
