/* Descriptors that the application may close behind our back.
 *
 * Some daemons close descriptors that they did not open, and the number is then reused. We mark
 * each of ours, and check the mark before we act on it.
 */
#ifndef VT_DESCRIPTOR_H
#define VT_DESCRIPTOR_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "error.h"

/* All zeros is a closed descriptor. */
struct vt_descriptor {
    int fd;
    atomic_bool held;
    LIST_ENTRY(vt_descriptor) link;
};

/* Takes the result of a call that makes a descriptor. On failure nothing stays open and errno
 * says why. Needs the process lock. */
MUST_USE bool vt_descriptor_adopt(struct vt_descriptor *descriptor, int fd);

MUST_USE bool vt_descriptor_is_ours(const struct vt_descriptor *descriptor);

/* Closes it if it is still ours. Needs the process lock. */
void vt_descriptor_close(struct vt_descriptor *descriptor);

#endif
