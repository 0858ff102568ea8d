/* The guest's entry point and call loop; <virtine/abi.h> has the contract.
 *
 * The host forces every restored guest to start here, in read-only code, so not even a hijacked
 * call can keep a register from being cleared. The loop keeps nothing in memory between calls,
 * which lets the host restore memory while it polls.
 */
#include <virtine/abi.h>

#define REQUEST (VIRTINE_WINDOW + VIRTINE_WINDOW_REQUEST)
#define PATIENCE (VIRTINE_WINDOW + VIRTINE_WINDOW_PATIENCE)
#define REPLY (VIRTINE_WINDOW + VIRTINE_WINDOW_REPLY)

/* Returns when the 32 bits at (%rdi) differ from %esi. Uses %rax, %rdx and %r8, and no stack.
 * Without the fence the CPU runs ahead, and takes the next call's cache lines from under the host. */
.macro WAIT_FOR_CHANGE
1:  cmpl %esi, (%rdi)
    jne 4f
    cmpq $0, PATIENCE
    je 3f
    rdtsc
    shlq $32, %rdx
    leaq (%rax, %rdx), %r8
2:  .rept 4
    pause
    cmpl %esi, (%rdi)
    jne 4f
    .endr
    rdtsc
    shlq $32, %rdx
    addq %rdx, %rax
    subq %r8, %rax
    cmpq PATIENCE, %rax
    jb 2b
3:  movl $0, VIRTINE_DOORBELL
    jmp 1b
4:  lfence
.endm

    .section .text._start, "ax", @progbits
    .balign VIRTINE_TRAP_STRIDE
    .globl _start
    .type _start, @function
_start:
    jmp .Lclear_registers

    .set vector, 0
    .rept VIRTINE_TRAP_COUNT
    .balign VIRTINE_TRAP_STRIDE
    movl $vector, VIRTINE_TRAP_BELL
    ud2
    .set vector, vector + 1
    .endr

.Lclear_registers:
    movl %r12d, %eax
    .irp name, edx, r8d, r9d, r10d, r11d
    xorl %\name, %\name
    .endr
    xrstor64 initial_registers(%rip)
.Lnext_call:
    movl $REQUEST, %edi
    movl %ebx, %esi
    WAIT_FOR_CHANGE
    movq %r14, %rdi
    call virtine_serve

    movq %rsp, %rdi
    subq %r13, %rdi
    movq %r13, %rcx
    xorl %eax, %eax
    rep stosb

    movl REQUEST, %ebx
    movl %ebx, REPLY
    testq %r13, %r13
    jnz .Lnext_call
    jmp .Lclear_registers
    .size _start, . - _start

/* void virtine_wait(const volatile void *word, uint32_t old) */
    .globl virtine_wait
    .type virtine_wait, @function
virtine_wait:
    WAIT_FOR_CHANGE
    ret
    .size virtine_wait, . - virtine_wait

/* An XSAVE area that marks every component as initial. MXCSR is loaded regardless. */
    .section .rodata.initial_registers, "a", @progbits
    .balign 64
initial_registers:
    .zero 24
    .long 0x1f80
    .zero 4096 - 28

    .section .note.GNU-stack, "", @progbits
