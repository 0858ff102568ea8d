/* One virtine's private memory: its page tables, and the areas that the guest can write. */
#ifndef VT_MEMORY_H
#define VT_MEMORY_H

#include <virtine/abi.h>

#include "snapshot.h"

/* The private memory's guest-physical address, which is also that of the top page table. The
 * shared pages and the doorbell have the same physical and virtual addresses. */
#define VT_PRIVATE_BASE (UINT64_C(1) << 32)

/* The guest address of the descriptor tables, which ring 3 can neither read nor write. */
#define VT_SYSTEM_PAGE (VIRTINE_DOORBELL + 0x2000)

#define VT_PTE_ACCESSED (UINT64_C(1) << 5)
#define VT_PTE_DIRTY (UINT64_C(1) << 6)
#define VT_TABLE_ROWS ((size_t)512)

/* In order of guest address. */
enum vt_area_kind {
    VT_AREA_DATA,
    VT_AREA_STACK,
    VT_AREA_HYPERCALL,
    VT_AREA_WINDOW,
    VT_AREA_HEAP,
    VT_AREA_KINDS,
};

struct vt_area {
    uint64_t address;
    size_t size;
    unsigned char *bytes;
    uint64_t *entries;     /* of the page tables, one for each page */
    uint64_t *directories; /* one for each page table that the area is in */
};

struct vt_memory {
    unsigned char *bytes;
    size_t size;
    unsigned char *system_page;
    struct vt_area areas[VT_AREA_KINDS];

    /* For restore.c. */
    size_t usual_dirt;
    unsigned purge_period, restores_to_purge;
};

/* The areas start as zeros: see vt_restore_all(). */
MUST_USE bool vt_memory_create(struct vt_memory *memory, const struct vt_snapshot *snapshot,
                               size_t window_size, struct virtine_error *error);

/* The only way from a guest's address to a pointer. Returns NULL unless all `size` bytes are in
 * `area`. */
static inline unsigned char *vt_area_at(const struct vt_area *area, uint64_t address, size_t size)
{
    uint64_t offset = address - area->address;

    return offset <= area->size && size <= area->size - offset ? area->bytes + offset : NULL;
}

#endif
