/* The KVM device, and what it lets a guest's CPU have. All functions need the process lock. */
#ifndef VT_KVM_H
#define VT_KVM_H

#include <linux/kvm.h>

#include "descriptor.h"

struct vt_kvm {
    struct vt_descriptor device;
    /* Known after the first vt_kvm_new_vm(). */
    struct kvm_cpuid2 *cpuid;
    uint64_t xcr0;
    size_t run_size;
};

MUST_USE bool vt_kvm_open(struct vt_kvm *kvm, struct virtine_error *error);
MUST_USE bool vt_kvm_new_vm(struct vt_kvm *kvm, struct vt_descriptor *vm,
                            struct virtine_error *error);
void vt_kvm_close(struct vt_kvm *kvm);

/* ioctl(), repeated while it is interrupted. */
int vt_ioctl(const struct vt_descriptor *descriptor, unsigned long request, void *arg);

/* Reports the failure of the KVM request named `what`, from errno. */
void vt_kvm_set_error(struct virtine_error *error, const char *what);
#define vt_kvm_fail(error, what) (vt_kvm_set_error(error, what), false)

/* vt_ioctl() as a boolean, with the error reported. */
#define VT_KVM(descriptor, request, arg, error) \
    (vt_ioctl(descriptor, request, arg) >= 0 || vt_kvm_fail(error, #request))

#endif
