#include "vm.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "cpu.h"
#include "fault.h"
#include "pages.h"
#include "restore.h"

enum {
    SHARED_SLOT,
    PRIVATE_SLOT
};

static bool attach_memory(struct vt_vm *vm, struct virtine_error *error)
{
    const struct vt_snapshot *snapshot = &vm->mould->snapshot;
    struct kvm_userspace_memory_region shared = {
        .slot = SHARED_SLOT,
        .flags = KVM_MEM_READONLY,
        .guest_phys_addr = VIRTINE_IMAGE_BASE,
        .memory_size = snapshot->shared_size,
        .userspace_addr = (uintptr_t)snapshot->shared,
    };
    struct kvm_userspace_memory_region private = {
        .slot = PRIVATE_SLOT,
        .guest_phys_addr = VT_PRIVATE_BASE,
        .memory_size = vm->memory.size,
        .userspace_addr = (uintptr_t)vm->memory.bytes,
    };

    return VT_KVM(&vm->machine, KVM_SET_USER_MEMORY_REGION, &shared, error) &&
           VT_KVM(&vm->machine, KVM_SET_USER_MEMORY_REGION, &private, error);
}

static bool create_vcpu(struct vt_vm *vm, struct virtine_error *error)
{
    const struct vt_mould *mould = vm->mould;
    struct kvm_xcrs xcrs = {.nr_xcrs = 1, .xcrs = {{.value = mould->kvm.xcr0}}};
    void *run;

    if (!vt_descriptor_adopt(&vm->vcpu, vt_ioctl(&vm->machine, KVM_CREATE_VCPU, NULL)))
        return vt_kvm_fail(error, "KVM_CREATE_VCPU");
    run = mmap(NULL, mould->kvm.run_size, PROT_READ | PROT_WRITE, MAP_SHARED, vm->vcpu.fd, 0);
    if (run == MAP_FAILED)
        return vt_kvm_fail(error, "mapping the vCPU");
    vm->run = run;

    if (!vt_pages_conceal(run, mould->kvm.run_size, error) ||
        !VT_KVM(&vm->vcpu, KVM_SET_CPUID2, mould->kvm.cpuid, error) ||
        !VT_KVM(&vm->vcpu, KVM_GET_SREGS, &vm->start_sregs, error))
        return false;
    vt_cpu_describe(&vm->start_sregs, vm->memory.system_page, mould->image.entry_point);
    vm->start_regs = vt_cpu_start_registers(&mould->snapshot, &mould->config);
    return VT_KVM(&vm->vcpu, KVM_SET_SREGS, &vm->start_sregs, error) &&
           VT_KVM(&vm->vcpu, KVM_SET_XCRS, &xcrs, error) &&
           (mould->secret == NULL || vt_secret_install(mould->secret, &vm->vcpu, error));
}

/* KVM loads these at the next KVM_RUN, at no cost of a system call. The guest's first
 * instructions then clear the vector registers. */
static void rewind_cpu(struct vt_vm *vm)
{
    vm->run->s.regs.regs = vm->start_regs;
    vm->run->s.regs.sregs = vm->start_sregs;
    vm->run->kvm_dirty_regs = KVM_SYNC_X86_REGS | KVM_SYNC_X86_SREGS;
    vm->request = 0;
}

static bool build(struct vt_vm *vm, struct vt_mould *mould, size_t window_size,
                  struct virtine_error *error)
{
    vm->mould = mould;
    if (getentropy(vm->call_id, sizeof vm->call_id) != 0)
        return vt_fail(error, VIRTINE_NO_RESOURCES, "cannot get random bytes: %m");
    if (!vt_kvm_new_vm(&mould->kvm, &vm->machine, error) ||
        !vt_memory_create(&vm->memory, &mould->snapshot, window_size, error) ||
        !attach_memory(vm, error) || !create_vcpu(vm, error))
        return false;
    vm->window = (struct virtine_window *)vm->memory.areas[VT_AREA_WINDOW].bytes;
    vt_restore_all(&vm->memory, &mould->snapshot);
    rewind_cpu(vm);
    return true;
}

struct vt_vm *vt_vm_create(struct vt_mould *mould, size_t window_size, struct virtine_error *error)
{
    struct vt_vm *vm = calloc(1, sizeof *vm);

    if (vm == NULL) {
        vt_set_error(error, VIRTINE_NO_RESOURCES, "out of memory");
    } else if (!build(vm, mould, window_size, error)) {
        vt_vm_destroy(vm, false);
        vm = NULL;
    }
    return vm;
}

void vt_vm_destroy(struct vt_vm *vm, bool inherited)
{
    if (vm == NULL)
        return;
    if (!inherited)
        vt_pages_unmap(vm->run, vm->mould->kvm.run_size);
    vt_descriptor_close(&vm->vcpu);
    vt_descriptor_close(&vm->machine);
    if (!inherited)
        vt_pages_unmap(vm->memory.bytes, vm->memory.size);
    free(vm);
}

void vt_vm_restore(struct vt_vm *vm)
{
    vt_restore(&vm->memory, &vm->mould->snapshot, vm->extent);
    vm->extent = 0;
    rewind_cpu(vm);
}

/* Only this one store leaves KVM with no half-finished instruction to complete on the next run,
 * over the registers of the next call. */
static bool rang_doorbell(const struct kvm_run *run)
{
    return run->exit_reason == KVM_EXIT_MMIO && run->mmio.phys_addr == VIRTINE_DOORBELL &&
           run->mmio.is_write && run->mmio.len == 4;
}

bool vt_vm_run(struct vt_vm *vm, struct virtine_error *error)
{
    int result;

    while ((result = ioctl(vm->vcpu.fd, KVM_RUN, 0)) < 0 && errno == EINTR &&
           vt_descriptor_is_ours(&vm->vcpu))
        ;
    if (result < 0 && !vm->out_of_time)
        return vt_kvm_fail(error, "KVM_RUN");
    if (result == 0 && rang_doorbell(vm->run))
        return true;
    vt_fault_explain(vm, error);
    return false;
}

bool vt_vm_prime(struct vt_vm *vm, struct virtine_error *error)
{
    if (vm->primed)
        return true;
    vm->run->immediate_exit = 1;
    vm->primed =
        vt_descriptor_is_ours(&vm->vcpu) && ioctl(vm->vcpu.fd, KVM_RUN, 0) < 0 && errno == EINTR;
    vm->run->immediate_exit = 0;
    return vm->primed || vt_kvm_fail(error, "KVM_RUN");
}

bool vt_vm_resume(struct vt_vm *vm, struct virtine_error *error)
{
    if (!vt_descriptor_is_ours(&vm->vcpu))
        return vt_fail(error, VIRTINE_NO_RESOURCES,
                       "the program closed a virtine's descriptor during a call");
    return vt_vm_run(vm, error);
}

/* Takes the guest's code away. KVM interrupts the vCPU to do so, with no signal, and raises an
 * exception in it. The handler is gone too, so with VT-x and SVM that would repeat for ever, but
 * the attempt to read the descriptor tables ends KVM_RUN with EFAULT. */
void vt_vm_halt(struct vt_vm *vm)
{
    struct kvm_userspace_memory_region none = {.slot = SHARED_SLOT};

    (void)mprotect(vm->memory.system_page, VT_PAGE, PROT_NONE);
    if (vt_descriptor_is_ours(&vm->machine))
        vt_ioctl(&vm->machine, KVM_SET_USER_MEMORY_REGION, &none);
}

uint64_t vt_vm_ticks_per_ms(const struct vt_vm *vm)
{
    int khz = vt_ioctl(&vm->vcpu, KVM_GET_TSC_KHZ, NULL);

    /* KVM has no figure for an unstable counter. A low guess only makes restores more frequent. */
    return khz > 0 ? (uint64_t)khz : 1000000;
}
