/* One virtine: a KVM machine with one vCPU. */
#ifndef VT_VM_H
#define VT_VM_H

#include "kvm.h"
#include "memory.h"
#include "secret.h"

/* What the virtines of a pool are made from. */
struct vt_mould {
    struct virtine_config config;
    struct vt_image image;
    struct vt_kvm kvm;
    struct vt_snapshot snapshot;
    struct vt_secret *secret; /* or NULL */
};

struct vt_vm {
    const struct vt_mould *mould;
    struct virtine_window *window;
    uint64_t call_id[2];
    uint32_t request; /* our own copy of the window's */
    size_t extent;    /* of the window, that the last call used and did not wipe */
    struct vt_memory memory;

    struct vt_descriptor machine, vcpu;
    struct kvm_run *run;
    struct kvm_regs start_regs;
    struct kvm_sregs start_sregs;
    bool primed;
    atomic_bool out_of_time;
};

/* Makes a virtine in the snapshot's state. Needs the process lock. */
MUST_USE struct vt_vm *vt_vm_create(struct vt_mould *mould, size_t window_size,
                                    struct virtine_error *error);

/* `inherited` is for a forked child, which has the parent's descriptors but not its mappings.
 * Accepts NULL. Needs the process lock. */
void vt_vm_destroy(struct vt_vm *vm, bool inherited);

/* Returns a stopped virtine to the snapshot. */
void vt_vm_restore(struct vt_vm *vm);

/* Runs the guest until it rings the doorbell. After a failure the virtine must be destroyed.
 * The caller has just checked vt_descriptor_is_ours(&vm->vcpu). */
MUST_USE bool vt_vm_run(struct vt_vm *vm, struct virtine_error *error);

/* vt_vm_run(), with that check. */
MUST_USE bool vt_vm_resume(struct vt_vm *vm, struct virtine_error *error);

/* Makes the first KVM_RUN, without entering the guest. That is when KVM starts a thread of its own,
 * which a task limit may refuse. */
MUST_USE bool vt_vm_prime(struct vt_vm *vm, struct virtine_error *error);

/* Hands the guest a new call, or the answer to a hypercall. */
static inline void vt_vm_post(struct vt_vm *vm)
{
    vm->request += VIRTINE_REQUEST_STEP;
    __atomic_store_n(&vm->window->request, vm->request, __ATOMIC_RELEASE);
}

/* Has the guest replied to the last post? If so, `kind` is the VIRTINE_REPLY_ that it chose. */
static inline bool vt_vm_replied(const struct vt_vm *vm, uint32_t *kind)
{
    *kind = __atomic_load_n(&vm->window->reply, __ATOMIC_ACQUIRE) - vm->request;
    return *kind < VIRTINE_REQUEST_STEP;
}

#define vt_fail_unanswered(error) \
    vt_fail(error, VIRTINE_BAD_REPLY, "the guest stopped without a reply")

/* From any thread: makes vt_vm_run() fail, now and from now on. */
void vt_vm_halt(struct vt_vm *vm);

/* Time-stamp counter ticks in a millisecond. */
uint64_t vt_vm_ticks_per_ms(const struct vt_vm *vm);

#endif
