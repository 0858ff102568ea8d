/* Moves pages between a virtine and the snapshot, at a cost that follows what calls wrote.
 *
 * The CPU sets a dirty bit in the guest's page tables, which the guest cannot reach. Pages that
 * the host writes get none: the writer wipes those itself.
 */
#ifndef VT_RESTORE_H
#define VT_RESTORE_H

#include "memory.h"

/* Fills new memory. */
void vt_restore_all(struct vt_memory *memory, const struct vt_snapshot *snapshot);

/* Undoes all that a stopped guest has written. The caller has wiped the window, but for its
 * header, up to the offset `wiped`. */
void vt_restore(struct vt_memory *memory, const struct vt_snapshot *snapshot, size_t wiped);

/* Undoes what a guest that is polling has written, except in the window's header. */
void vt_restore_under_guest(struct vt_memory *memory, const struct vt_snapshot *snapshot);

/* Makes the data and heap of a stopped guest the snapshot. */
void vt_snapshot_take(struct vt_snapshot *snapshot, const struct vt_memory *memory);

#endif
