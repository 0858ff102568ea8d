/* A mock guest stops with any exit, any registers and any exception frame. */
#include "host-runtime/fault.h"
#include "host-runtime/cpu.h"
#include "mock_vm.h"

#define FRAME_SIZE 40

static struct vt_mould mould;
static struct vt_vm vm;
static struct input input;

static uint64_t take_address(void)
{
    const uint64_t places[] = {
        mould.image.segments[VT_CODE].address + 1024,
        mould.image.segments[VT_CONSTANTS].address,
        vm.memory.areas[VT_AREA_STACK].address,
        VIRTINE_TRAP_BELL,
    };

    return take_claim(&input, places[take_below(&input, COUNT(places))]);
}

bool __wrap_vt_descriptor_is_ours(const struct vt_descriptor *descriptor);
bool __wrap_vt_descriptor_is_ours(const struct vt_descriptor *descriptor)
{
    return descriptor == &vm.vcpu && take_below(&input, 16) != 15;
}

int __wrap_vt_ioctl(const struct vt_descriptor *descriptor, unsigned long request, void *arg);
int __wrap_vt_ioctl(const struct vt_descriptor *descriptor, unsigned long request, void *arg)
{
    require(descriptor == &vm.vcpu);
    if (take_below(&input, 16) == 15)
        return -1;
    memset(arg, 0, _IOC_SIZE(request));
    if (request == KVM_GET_REGS)
        ((struct kvm_regs *)arg)->rip = take_address();
    else if (request == KVM_GET_SREGS)
        ((struct kvm_sregs *)arg)->cr2 = take_address();
    else if (request == KVM_GET_VCPU_EVENTS)
        ((struct kvm_vcpu_events *)arg)->exception.nr = (uint8_t)take(&input, 1);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct virtine_error error;
    uint64_t return_address;

    if (vm.mould == NULL)
        make_mock_vm(&vm, &mould);
    input = (struct input){data, size};
    vm.out_of_time = take_flag(&input);
    vm.run->exit_reason = (uint32_t)take_claim(&input, KVM_EXIT_MMIO);
    vm.run->mmio.phys_addr = take_address();
    vm.run->mmio.data[0] = (uint8_t)take(&input, 1);
    return_address = take_address();
    memcpy(vt_area_at(&vm.memory.areas[VT_AREA_HYPERCALL], VT_TRAP_STACK_TOP - FRAME_SIZE, 8),
           &return_address, 8);

    vt_fault_explain(&vm, &error);
    require_message(&error);
    require(error.status == (vm.out_of_time ? VIRTINE_TIMEOUT : VIRTINE_FAULT));
    return 0;
}
