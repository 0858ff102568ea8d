/* What the code that virtine-cc generates shares with libvirtine and the guest runtime. Programs
 * have no use for it. */
#ifndef VIRTINE_STUB_H
#define VIRTINE_STUB_H

#include <virtine/runtime.h>

/* A variable of the host's that some virtine uses. */
struct virtine_global {
    const char *name;
    const void *address;
    size_t size;
    const size_t *pointer_bounds; /* where each run of pointers begins and ends, in order */
    size_t pointer_bound_count;
    const void *initial; /* its bytes when the program started, if it has pointers */
};

/* All the virtines of one executable or shared library. */
struct virtine_program {
    const struct virtine_image *image;
    const struct virtine_global *globals;
    const struct virtine_function *setup; /* runs the virtine_setup functions; may be NULL */
    struct virtine_stub_pool *pools;      /* one for each config in use */
};

struct virtine_function {
    unsigned entry;
    const char *name;
    struct virtine_program *program;
    const unsigned *globals; /* those that it can reach, in rising order */
    size_t global_count;
};

/* The argument after a call's last is a run of these, each followed by its bytes and then padding
 * to this struct's alignment. A patch of no size ends it. */
struct virtine_patch {
    size_t global;
    size_t offset;
    size_t size;
};

static inline size_t virtine_patch_extent(size_t size)
{
    return sizeof(struct virtine_patch) +
           (size + sizeof(size_t) - 1) / sizeof(size_t) * sizeof(size_t);
}

/* On the host. `args` has room for one more element. A failure stops the program, unless
 * virtine_try() is waiting for `stub`. */

VIRTINE_API extern const struct virtine_config virtine_permissive_config;

VIRTINE_API void virtine_stub_call(const struct virtine_function *function, void (*stub)(void),
                                   const struct virtine_config *config, struct virtine_arg *args,
                                   unsigned count);

/* Adds the element for the result itself. */
VIRTINE_API char *virtine_stub_call_string(const struct virtine_function *function,
                                           void (*stub)(void), const struct virtine_config *config,
                                           struct virtine_arg *args, unsigned count, size_t limit);

/* In the guest. */

void virtine_load_globals(const struct virtine_patch *patches, char *const addresses[]);
void virtine_return_string(struct virtine_stream *result, const char *text);
/* Writes out what stdio has buffered, which the next restore would lose. */
void virtine_flush(void);

#endif
