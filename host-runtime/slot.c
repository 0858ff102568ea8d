#include "slot.h"

#include "process.h"

#define RESCAN_NS 20000000

static bool try_lock(struct vt_slot *slot)
{
    return pthread_mutex_trylock(&slot->lock) == 0;
}

static struct vt_slot *find_free(struct vt_slot *slots, unsigned count, pthread_t self)
{
    struct vt_slot *end = slots + count, *slot;

    /* A thread's last virtine is in its cache, and older kernels wait for an RCU grace period
     * when a vCPU changes threads. */
    for (slot = slots; slot < end; slot++) {
        if (pthread_equal(slot->last_holder, self) && !slot->unrestored && try_lock(slot))
            return slot;
    }
    /* The lowest first, so that no more virtines are made than calls overlap. */
    for (slot = slots; slot < end; slot++) {
        if (!slot->unrestored && try_lock(slot))
            return slot;
    }
    return NULL;
}

struct vt_slot *vt_slot_take(struct vt_slot *slots, unsigned count)
{
    pthread_t self = pthread_self();
    struct vt_slot *slot;

    while ((slot = find_free(slots, count, self)) == NULL) {
        static atomic_uint next_queue;
        /* The call in the chosen slot may last, so look around again now and then. */
        struct timespec deadline = vt_timespec(vt_clock_ns(CLOCK_REALTIME) + RESCAN_NS);

        slot = &slots[next_queue++ % count];
        if (pthread_mutex_timedlock(&slot->lock, &deadline) == 0)
            break;
    }
    atomic_store_explicit(&slot->last_holder, self, memory_order_relaxed);
    return slot;
}

bool vt_slot_prepare(struct vt_slot *slot, struct vt_mould *mould, size_t window_size,
                     struct virtine_error *error)
{
    const struct vt_vm *vm = slot->vm;

    if (vm != NULL && !vm->out_of_time && vm->memory.areas[VT_AREA_WINDOW].size >= window_size &&
        vt_descriptor_is_ours(&vm->vcpu)) {
        if (slot->unrestored)
            vt_slot_restore(slot);
        return true;
    }
    vt_process_lock();
    vt_vm_destroy(slot->vm, false);
    slot->vm = vt_vm_create(mould, window_size, error);
    vt_process_unlock();
    slot->unrestored = false;
    return slot->vm != NULL;
}

void vt_slot_restore(struct vt_slot *slot)
{
    vt_vm_restore(slot->vm);
    atomic_store_explicit(&slot->unrestored, false, memory_order_relaxed);
    VT_COUNT(slot, restores, 1);
}

void vt_slot_empty(struct vt_slot *slot, enum virtine_status cause)
{
    vt_process_lock();
    vt_vm_destroy(slot->vm, false);
    slot->vm = NULL;
    vt_process_unlock();
    slot->unrestored = false;
    VT_COUNT(slot, faults, vt_is_guests_fault(cause));
}
