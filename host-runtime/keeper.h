/* A pool's housekeeping thread. It stops guests that run past the time limit, restores virtines
 * in the background, and frees wide ones that are out of use. It sleeps while the pool is idle. */
#ifndef VT_KEEPER_H
#define VT_KEEPER_H

#include "slot.h"

struct vt_keeper {
    pthread_t thread;
    bool started;
    atomic_uint bell;
    atomic_bool asleep, quit;
};

/* Needs the process lock. */
MUST_USE bool vt_keeper_start(struct virtine_pool *pool, struct virtine_error *error);
void vt_keeper_stop(struct vt_keeper *keeper);

void vt_keeper_ring(struct vt_keeper *keeper);

/* The slot's guest is about to run on `thread`, with `size` bytes of window in use; and it has
 * stopped. */
void vt_keeper_watch(struct vt_keeper *keeper, struct vt_slot *slot, pthread_t thread, size_t size);
void vt_keeper_unwatch(struct vt_slot *slot);

#endif
