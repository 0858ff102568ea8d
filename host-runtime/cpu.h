/* The state of a guest's CPU: long mode, ring 3, and no way out of it. */
#ifndef VT_CPU_H
#define VT_CPU_H

#include <linux/kvm.h>

#include "memory.h"

/* An exception pushes its frame below this address, whatever became of the stack pointer. */
#define VT_TRAP_STACK_TOP (VIRTINE_HYPERCALL_DATA + VIRTINE_HYPERCALL_DATA_MAX)

/* Writes the descriptor tables, and turns a new vCPU's `sregs` into those of a guest. */
void vt_cpu_describe(struct kvm_sregs *sregs, unsigned char *system_page, uint64_t entry_point);

/* The registers that <virtine/abi.h> promises. */
struct kvm_regs vt_cpu_start_registers(const struct vt_snapshot *snapshot,
                                       const struct virtine_config *config);

#endif
