#include "kvm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#define MAX_CPUID_ENTRIES 256 /* the kernel's KVM_MAX_CPUID_ENTRIES */
#define CPUID_XSAVE_LEAF 0xd
#define XCR0_X87_AND_SSE 0x3
/* PKRU is among them because PVM lets ring 3 write it, so the guest must be able to clear it. */
#define XCR0_UP_TO_AVX512_AND_PKRU 0x2e7

int vt_ioctl(const struct vt_descriptor *descriptor, unsigned long request, void *arg)
{
    int result;

    do
        result = ioctl(descriptor->fd, request, arg);
    while (result < 0 && errno == EINTR);
    return result;
}

void vt_kvm_set_error(struct virtine_error *error, const char *what)
{
    enum virtine_status status = VIRTINE_NO_RESOURCES;
    const char *remedy;

    switch (errno) {
    case EMFILE:
    case ENFILE:
        remedy = "raise the limit on open files (ulimit -n)";
        break;
    case EAGAIN:
    case ENOMEM:
        remedy = "raise the limit on memory, or on tasks (ulimit -u, LimitNPROC, TasksMax)";
        break;
    case ENOENT:
    case ENODEV:
    case ENXIO:
        status = VIRTINE_NO_KVM;
        remedy = "turn on virtualisation and load kvm_intel or kvm_amd, or pass /dev/kvm into "
                 "the container";
        break;
    case EACCES:
    case EPERM:
        status = VIRTINE_NO_KVM;
        remedy = "add the user to the kvm group, and allow /dev/kvm in the service (DeviceAllow) "
                 "or container";
        break;
    default:
        status = VIRTINE_NO_KVM;
        remedy = "check that /dev/kvm is KVM and that no other hypervisor holds the CPU";
    }
    vt_set_error(error, status, "%s failed: %m; %s", what, remedy);
}

bool vt_kvm_open(struct vt_kvm *kvm, struct virtine_error *error)
{
    vt_descriptor_close(&kvm->device);
    if (!vt_descriptor_adopt(&kvm->device, open("/dev/kvm", O_RDWR | O_CLOEXEC)))
        return vt_kvm_fail(error, "opening /dev/kvm");
    return true;
}

static bool learn_cpu(struct vt_kvm *kvm, struct kvm_cpuid2 *cpuid, struct virtine_error *error)
{
    const int needed = KVM_SYNC_X86_REGS | KVM_SYNC_X86_SREGS;
    int run_size = vt_ioctl(&kvm->device, KVM_GET_VCPU_MMAP_SIZE, NULL);
    int synced;

    if (run_size < 0)
        return vt_kvm_fail(error, "KVM_GET_VCPU_MMAP_SIZE");
    kvm->run_size = (size_t)run_size;

    synced = vt_ioctl(&kvm->device, KVM_CHECK_EXTENSION, (void *)KVM_CAP_SYNC_REGS);
    if (synced < 0)
        return vt_kvm_fail(error, "KVM_CHECK_EXTENSION");
    if ((synced & needed) != needed)
        return vt_fail(error, VIRTINE_NO_KVM, "KVM lacks KVM_CAP_SYNC_REGS; use a newer kernel");

    cpuid->nent = MAX_CPUID_ENTRIES;
    if (!VT_KVM(&kvm->device, KVM_GET_SUPPORTED_CPUID, cpuid, error))
        return false;
    for (unsigned i = 0; i < cpuid->nent; i++) {
        if (cpuid->entries[i].function == CPUID_XSAVE_LEAF && cpuid->entries[i].index == 0)
            kvm->xcr0 = cpuid->entries[i].eax & XCR0_UP_TO_AVX512_AND_PKRU;
    }
    if ((kvm->xcr0 & XCR0_X87_AND_SSE) != XCR0_X87_AND_SSE)
        return vt_fail(error, VIRTINE_NO_KVM,
                       "KVM offers no XSAVE; in a virtual machine, pass the host's CPU through");
    return true;
}

bool vt_kvm_new_vm(struct vt_kvm *kvm, struct vt_descriptor *vm, struct virtine_error *error)
{
    if (!vt_descriptor_is_ours(&kvm->device) && !vt_kvm_open(kvm, error))
        return false;
    if (kvm->cpuid == NULL) {
        struct kvm_cpuid2 *cpuid =
            calloc(1, sizeof *cpuid + MAX_CPUID_ENTRIES * sizeof cpuid->entries[0]);

        if (cpuid == NULL)
            return vt_fail(error, VIRTINE_NO_RESOURCES, "out of memory");
        if (!learn_cpu(kvm, cpuid, error)) {
            free(cpuid);
            return false;
        }
        kvm->cpuid = cpuid;
    }
    if (!vt_descriptor_adopt(vm, vt_ioctl(&kvm->device, KVM_CREATE_VM, NULL)))
        return vt_kvm_fail(error, "KVM_CREATE_VM");
    return true;
}

void vt_kvm_close(struct vt_kvm *kvm)
{
    vt_descriptor_close(&kvm->device);
    free(kvm->cpuid);
}
