/* Moves pages between a virtine and the snapshot, at a cost that follows what calls wrote.
 *
 * The CPU sets a dirty bit in the guest's page tables, which the guest cannot reach. Pages that
 * the host writes get none: the writer wipes those itself, or says which they are.
 */
#ifndef VT_RESTORE_H
#define VT_RESTORE_H

#include "memory.h"

/* Fills new memory. */
void vt_restore_all(struct vt_memory *memory, const struct vt_snapshot *snapshot);

/* Undoes all that a stopped guest has written. The host has left its own bytes in the window up to
 * the offset `extent`. */
void vt_restore(struct vt_memory *memory, const struct vt_snapshot *snapshot, size_t extent);

/* Undoes what a guest that is polling has written, except in the window's header. */
void vt_restore_under_guest(struct vt_memory *memory, const struct vt_snapshot *snapshot);

/* Makes the data and heap of a stopped guest the snapshot. */
void vt_snapshot_take(struct vt_snapshot *snapshot, const struct vt_memory *memory);

#endif
