/* libvirtine builds the machine, so its CPU is set up exactly as a virtine's is. */
#include "bare_run.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "host-runtime/pages.h"
#include "host-runtime/process.h"
#include "host-runtime/vm.h"

struct bare_run {
    struct vt_mould mould;
    struct vt_vm *vm;
};

/* 1: movl %eax, VIRTINE_DOORBELL; jmp 1b */
static const struct __attribute__((packed)) {
    uint8_t store[3];
    uint32_t address;
    int8_t jump[2];
} code = {{0x89, 0x04, 0x25}, VIRTINE_DOORBELL, {(int8_t)0xeb, -9}};

static const struct vt_image image = {
    .entry_point = VIRTINE_IMAGE_BASE,
    .segments =
        {
            [VT_CODE] = {VIRTINE_IMAGE_BASE, VT_PAGE, {(const unsigned char *)&code, sizeof code}},
            [VT_DATA] = {.address = VIRTINE_IMAGE_BASE + VT_PAGE, .size = VT_PAGE},
        },
};

struct bare_run *bare_run_open(void)
{
    struct bare_run *guest = calloc(1, sizeof *guest);
    struct virtine_error error;
    struct vt_mould *mould;

    if (guest == NULL)
        err(EXIT_FAILURE, "making a bare guest");
    mould = &guest->mould;
    mould->image = image;
    mould->config.memory_size = mould->config.stack_size = VT_PAGE;

    vt_process_lock();
    if (vt_kvm_open(&mould->kvm, &error) &&
        vt_snapshot_load(&mould->snapshot, &mould->image, &mould->config, &error))
        guest->vm = vt_vm_create(mould, VT_PAGE, &error);
    vt_process_unlock();
    if (guest->vm == NULL || !vt_vm_run(guest->vm, &error))
        errx(EXIT_FAILURE, "%s", error.message);
    return guest;
}

void bare_run(struct bare_run *guest, uint64_t count)
{
    const int vcpu = guest->vm->vcpu.fd;

    while (count > 0) {
        if (ioctl(vcpu, KVM_RUN, 0) == 0)
            count--;
        else if (errno != EINTR)
            err(EXIT_FAILURE, "KVM_RUN");
    }
    if (guest->vm->run->exit_reason != KVM_EXIT_MMIO)
        errx(EXIT_FAILURE, "the bare guest left for reason %u", guest->vm->run->exit_reason);
}

void bare_run_close(struct bare_run *guest)
{
    vt_process_lock();
    vt_vm_destroy(guest->vm, false);
    vt_kvm_close(&guest->mould.kvm);
    vt_process_unlock();
    vt_snapshot_free(&guest->mould.snapshot);
    free(guest);
}
