/* The memory that all virtines of a pool start from. It survives fork. */
#ifndef VT_SNAPSHOT_H
#define VT_SNAPSHOT_H

#include "image.h"

struct vt_snapshot {
    const struct vt_image *image;
    size_t stack_size, heap_size; /* in whole pages */

    /* Code and constants, from VIRTINE_IMAGE_BASE on. Read-only; every virtine maps these pages. */
    unsigned char *shared;
    size_t shared_size;

    /* The data segment, then the heap. `saved` has a flag for each page that may not be zero. */
    unsigned char *pages;
    size_t page_count;
    bool *saved;
};

/* Makes the snapshot of an image that has not yet booted. */
MUST_USE bool vt_snapshot_load(struct vt_snapshot *snapshot, const struct vt_image *image,
                               const struct virtine_config *config, struct virtine_error *error);

/* Accepts one that is all zeros. */
void vt_snapshot_free(struct vt_snapshot *snapshot);

#endif
