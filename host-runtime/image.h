/* Reads a guest's ELF image. Nothing in the image is trusted. */
#ifndef VT_IMAGE_H
#define VT_IMAGE_H

#include "error.h"

struct vt_bytes {
    const unsigned char *start;
    size_t size;
};

struct vt_segment {
    uint64_t address; /* page-aligned */
    size_t size;      /* in whole pages; may be 0 */
    struct vt_bytes contents;
};

/* The segments come in this order. */
enum vt_segment_kind {
    VT_CODE,
    VT_CONSTANTS,
    VT_DATA,
    VT_SEGMENT_KINDS,
};

/* Points into the bytes that it was read from. */
struct vt_image {
    uint64_t entry_point;
    struct vt_segment segments[VT_SEGMENT_KINDS];
    unsigned entry_count;
    struct vt_bytes entry_names, symbols, symbol_names;
};

MUST_USE bool vt_image_read(struct vt_image *image, const struct virtine_image *file,
                            struct virtine_error *error);

/* Returns the entry point's number, or -1. */
int vt_image_find_entry(const struct vt_image *image, const char *name);

/* Returns NULL for an unknown entry point. */
const char *vt_image_entry_name(const struct vt_image *image, unsigned entry);

/* Returns the name of the function at a guest address, or NULL. */
const char *vt_image_function_at(const struct vt_image *image, uint64_t address);

#endif
