#include "fault.h"

#include <inttypes.h>
#include <string.h>

#include "cpu.h"

#define PAGE_FAULT 14
#define UNKNOWN_VECTOR VIRTINE_TRAP_COUNT
#define STACK_GUARD_REACH ((uint64_t)64 << 20)

/* For messages only: a hijacked guest can make up any of it. */
struct fault {
    unsigned vector;
    uint64_t code_address, data_address;
};

static const char *const exception_names[VIRTINE_TRAP_COUNT + 1] = {
    [0] = "divided by zero",
    [1] = "raised a debug exception",
    [3] = "hit a breakpoint",
    [6] = "ran an invalid or privileged instruction",
    [12] = "used an invalid stack address",
    [13] = "ran a privileged instruction or used an invalid address",
    [16] = "raised a floating-point exception",
    [17] = "made a misaligned access",
    [19] = "raised a floating-point exception",
};

/* With VT-x and SVM the guest's handler reports the exception. PVM shuts down instead, and keeps
 * the registers. */
static struct fault read_fault(const struct vt_vm *vm)
{
    const struct kvm_run *run = vm->run;
    struct fault fault = {.vector = UNKNOWN_VECTOR};
    struct kvm_vcpu_events events;
    struct kvm_sregs sregs;
    struct kvm_regs regs;

    if (!vt_descriptor_is_ours(&vm->vcpu) || vt_ioctl(&vm->vcpu, KVM_GET_REGS, &regs) < 0 ||
        vt_ioctl(&vm->vcpu, KVM_GET_SREGS, &sregs) < 0 ||
        vt_ioctl(&vm->vcpu, KVM_GET_VCPU_EVENTS, &events) < 0)
        return fault;
    fault.code_address = regs.rip;
    fault.data_address = sregs.cr2;
    /* They may hold key material. */
    explicit_bzero(&regs, sizeof regs);

    if (run->exit_reason == KVM_EXIT_SHUTDOWN) {
        fault.vector = events.exception.nr;
    } else if (run->exit_reason == KVM_EXIT_MMIO && run->mmio.phys_addr == VIRTINE_TRAP_BELL) {
        const size_t frame_size = 5 * sizeof(uint64_t); /* RIP, CS, RFLAGS, RSP, SS */

        fault.vector = run->mmio.data[0];
        memcpy(&fault.code_address,
               vt_area_at(&vm->memory.areas[VT_AREA_HYPERCALL], VT_TRAP_STACK_TOP - frame_size,
                          frame_size),
               sizeof fault.code_address);
    } else if (run->exit_reason == KVM_EXIT_MMIO) {
        fault.vector = PAGE_FAULT;
        fault.data_address = run->mmio.phys_addr;
    }
    if (fault.vector > UNKNOWN_VECTOR)
        fault.vector = UNKNOWN_VECTOR;
    return fault;
}

static const char *describe_page_fault(const struct vt_vm *vm, const struct fault *fault)
{
    const struct vt_segment *segments = vm->mould->image.segments;
    uint64_t address = fault->data_address;

    if (address == fault->code_address)
        return "tried to execute what is not code";
    if (address - segments[VT_CODE].address < segments[VT_CODE].size)
        return "tried to write to its code";
    if (address - segments[VT_CONSTANTS].address < segments[VT_CONSTANTS].size)
        return "tried to write to a constant";
    if (vm->memory.areas[VT_AREA_STACK].address - address - 1 < STACK_GUARD_REACH)
        return "overflowed its stack";
    return "read or wrote outside its memory";
}

void vt_fault_explain(const struct vt_vm *vm, struct virtine_error *error)
{
    struct fault fault = read_fault(vm);

    if (vm->out_of_time)
        vt_set_error(error, VIRTINE_TIMEOUT, "the guest ran past its time limit of %u ms",
                     vm->mould->config.time_limit_ms);
    else if (fault.vector == PAGE_FAULT)
        vt_set_error(error, VIRTINE_FAULT, "the guest %s, at address 0x%" PRIx64,
                     describe_page_fault(vm, &fault), fault.data_address);
    else if (exception_names[fault.vector] != NULL)
        vt_set_error(error, VIRTINE_FAULT, "the guest %s", exception_names[fault.vector]);
    else
        vt_set_error(error, VIRTINE_FAULT, "the guest crashed (KVM exit %u, exception %u)",
                     vm->run->exit_reason, fault.vector);
    vt_fault_locate(&vm->mould->image, fault.code_address, error);
}

void vt_fault_locate(const struct vt_image *image, uint64_t address, struct virtine_error *error)
{
    const char *function = vt_image_function_at(image, address);
    struct virtine_error cause = *error;

    /* _start holds the call loop and the handlers, and is never the culprit. */
    if (function != NULL && strcmp(function, "_start") != 0)
        vt_set_error(error, cause.status, "%s, in %s()", cause.message, function);
}
