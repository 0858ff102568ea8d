/* A place in a pool for one virtine, held by one thread at a time. */
#ifndef VT_SLOT_H
#define VT_SLOT_H

#include "thread.h"
#include "vm.h"

struct vt_slot {
    _Alignas(64) pthread_mutex_t lock;
    struct vt_vm *vm; /* made on demand; changing it needs the process lock as well */
    struct virtine_counters *counts;
    _Atomic pthread_t last_holder;
    atomic_bool unrestored; /* left for the keeper to restore */

    /* Odd while the guest may be running, on the thread whose CPU time is `clock`. */
    _Atomic uint64_t turn;
    _Atomic clockid_t clock;
    atomic_uint limits_allowed; /* a call gets the time limit once for each 16 MiB of arguments */

    struct vt_watch { /* the keeper's own notes */
        uint64_t progress, cpu_ns, spent_ns, idle_since_ns;
    } watch;
};

/* Only the holder counts, but anyone may read. */
#define VT_COUNT(slot, counter, amount) \
    __atomic_store_n(&(slot)->counts->counter, (slot)->counts->counter + (amount), __ATOMIC_RELAXED)

/* Takes one of `count` slots, waiting for one if need be. */
struct vt_slot *vt_slot_take(struct vt_slot *slots, unsigned count);

/* Leaves the slot with a restored virtine, whose window has at least this size. */
MUST_USE bool vt_slot_prepare(struct vt_slot *slot, struct vt_mould *mould, size_t window_size,
                              struct virtine_error *error);

void vt_slot_restore(struct vt_slot *slot);

/* Destroys the virtine, which wipes whatever it held. Counts a fault if `cause` is the guest's. */
void vt_slot_empty(struct vt_slot *slot, enum virtine_status cause);

static inline bool vt_is_guests_fault(enum virtine_status status)
{
    return status >= VIRTINE_FAULT;
}

#endif
