/* Copies one call's arguments into the window, and its results out.
 *
 * The guest can change the window at any moment. Every place in it is computed here from the
 * caller's arguments, and each value of the guest's is read once, checked, and used as a copy.
 */
#ifndef VT_WINDOW_H
#define VT_WINDOW_H

#include "memory.h"

struct vt_transfer {
    const struct virtine_arg *args;
    unsigned count;
    size_t fixed_end; /* the offset after all but the overlap stream's bytes */
    size_t size;      /* of window that the call needs */

    const struct vt_area *window;
    size_t warm_size;
    uint32_t stamp; /* marks what the guest releases in this call */

    /* The overlap stream, or NULL. */
    struct virtine_stream *overlap;
    struct vt_area room; /* where the guest may put its output */
    unsigned char *output;
    size_t fed, taken, wiped; /* bytes of input, of output, and of output */
};

/* Checks the arguments, and finds `size`. */
MUST_USE bool vt_transfer_plan(struct vt_transfer *transfer, const struct virtine_arg *args,
                               unsigned count, struct virtine_error *error);

/* Copies the arguments into a clean window, but only `head` bytes of the overlap stream. */
MUST_USE bool vt_transfer_begin(struct vt_transfer *transfer, const struct vt_area *window,
                                uint32_t stamp, size_t head, struct virtine_error *error);

/* Copies up to `piece` more bytes of the overlap stream. Returns false if there were none. */
bool vt_transfer_feed(struct vt_transfer *transfer, size_t piece);

/* Copies out what the guest has released of the overlap stream. */
MUST_USE bool vt_transfer_take(struct vt_transfer *transfer, struct virtine_error *error);

/* Copies the results out, all or none. */
MUST_USE bool vt_transfer_finish(struct vt_transfer *transfer, struct virtine_error *error);

/* After vt_transfer_finish(): the offset up to which the call has used the window; and wiping what
 * it used, for a guest that is not about to be restored. */
size_t vt_transfer_extent(const struct vt_transfer *transfer);
void vt_transfer_wipe(const struct vt_transfer *transfer);

/* Undoes vt_transfer_take(), after a failure. */
void vt_transfer_retract(const struct vt_transfer *transfer);

#endif
