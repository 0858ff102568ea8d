#include "marks.h"

#include <cpuid.h>
#include <string.h>

#include <virtine/abi.h>
#include <virtine/guest.h>

#define WINDOW ((struct virtine_window *)VIRTINE_WINDOW)
#define WINDOW_SIZE (512 * 1024) /* at least */

#define X87 1U
#define PKRU_COMPONENT 9
#define COMPONENTS_UP_TO_PKRU 0x2ffU
#define ODD_FLAGS 0x244400 /* ID, AC, NT and DF */

static volatile uint64_t statics[2048];
static _Alignas(64) unsigned char area[sizeof((struct registers){0}.extended)];

static size_t visit(uintptr_t start, size_t size, uint64_t inverse, bool mark)
{
    volatile uint64_t *words = (volatile uint64_t *)start;
    size_t count = 0;

    /* One word of every 64, and so some of every page. */
    for (size_t i = 0; i < size / sizeof *words; i++) {
        if (mark && i % 64 == 63)
            words[i] = ~inverse;
        count += ~words[i] == inverse;
    }
    return count;
}

static size_t visit_memory(uint64_t inverse, bool mark)
{
    const size_t in_use = 8192; /* of the stack and the window */
    size_t heap_size;
    uintptr_t heap = (uintptr_t)virtine_heap(&heap_size);

    return visit((uintptr_t)statics, sizeof statics, inverse, mark) +
           visit(VIRTINE_STACK_TOP - MARKED_STACK_SIZE, MARKED_STACK_SIZE - in_use, inverse, mark) +
           visit(VIRTINE_STACK_TOP - in_use, in_use, inverse, false) +
           visit(VIRTINE_HYPERCALL_DATA, VIRTINE_HYPERCALL_DATA_MAX, inverse, mark) +
           visit(VIRTINE_WINDOW, in_use, inverse, false) +
           visit(VIRTINE_WINDOW + in_use, WINDOW_SIZE - in_use, inverse, mark) +
           visit(heap, heap_size, inverse, mark);
}

virtine size_t count_marks(ROUTE, uint64_t inverse, bool mark_first)
{
    (void)route;
    return visit_memory(inverse, mark_first);
}

virtine void try_bases(ROUTE)
{
    (void)route;
    __asm__ volatile("wrfsbase %0; wrgsbase %0" : : "r"(UINT64_C(0)));
}

static uint32_t components(struct reach reach)
{
    uint32_t enabled;

    __asm__ volatile("xgetbv" : "=a"(enabled) : "c"(0) : "rdx");
    return enabled & COMPONENTS_UP_TO_PKRU & ~(reach.x87 ? 0 : X87);
}

static void save_state(struct reach reach, struct registers *seen)
{
    __asm__ volatile("xsave64 %0" : "+m"(area) : "a"(components(reach)), "d"(0));
    memcpy(seen->extended, area, sizeof area);
    __asm__ volatile("movw %%ds, (%0); movw %%es, 2(%0); movw %%fs, 4(%0); movw %%gs, 6(%0)"
                     :
                     : "r"(&seen->selectors)
                     : "memory");
    if (reach.bases)
        __asm__ volatile("rdfsbase %0; rdgsbase %1" : "=r"(seen->fs_base), "=r"(seen->gs_base));
}

virtine void read_registers(ROUTE, struct reach reach,
                            virtine_out(sizeof *seen) struct registers *seen)
{
    (void)route;
    __asm__ volatile(
        ".set at, 0\n"
        ".irp name, rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "movq %%\\name, at(%0)\n"
        ".set at, at + 8\n"
        ".endr\n"
        "subq $128, %%rsp; pushfq; popq at(%0); addq $128, %%rsp"
        :
        : "D"(seen)
        : "memory");
    save_state(reach, seen);
}

static void mark_state(uint64_t mark, struct reach reach)
{
    const uint32_t mxcsr = 0x7fbf, in_use = components(reach);
    const uint16_t x87_control = 0x0f7f;
    unsigned size, pkru_offset, unused;

    for (size_t at = 32; at < sizeof area; at += sizeof mark)
        memcpy(area + at, &mark, sizeof mark);
    memcpy(area, &x87_control, sizeof x87_control);
    memcpy(area + 24, &mxcsr, sizeof mxcsr);
    memset(area + 512, 0, 64);
    memcpy(area + 512, &in_use, sizeof in_use);
    __cpuid_count(0xd, PKRU_COMPONENT, size, pkru_offset, unused, unused);
    if (size > 0)
        area[pkru_offset] &= ~3; /* keeps its own pages in reach */

    __asm__ volatile("xrstor64 %0" : : "m"(area), "a"(in_use), "d"(0));
    __asm__ volatile("movw %w0, %%ds; movw %w0, %%es; movw %w0, %%fs; movw %w0, %%gs" : : "r"(1));
    if (reach.bases)
        __asm__ volatile("wrfsbase %0; wrgsbase %0" : : "r"(mark >> 20));
}

virtine void leave_marks(ROUTE, uint64_t mark, struct reach reach,
                         virtine_out(sizeof *seen) struct registers *seen)
{
    (void)route;
    visit_memory(~mark, true);
    WINDOW->hypercall.number = mark;
    mark_state(mark, reach);
    save_state(reach, seen);
    mark_state(mark, reach);
    __asm__ volatile(
        "pushq %%rax; pushfq; orl %[flags], (%%rsp); popfq\n"
        "movl %%ecx, %c[reply]\n"
        ".irp name, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "movq %%rax, %%\\name\n"
        ".endr\n"
        "1: movl $0, %c[doorbell]; jmp 1b"
        :
        : "a"(mark), "c"(WINDOW->request), [flags] "i"(ODD_FLAGS),
          [reply] "i"(VIRTINE_WINDOW + VIRTINE_WINDOW_REPLY), [doorbell] "i"(VIRTINE_DOORBELL)
        : "memory");
}

virtine void return_with_marks(ROUTE, uint64_t mark)
{
    (void)route;
    __asm__ volatile(".irp name, rcx, rdx, rsi, rdi, r8, r9, r10, r11, xmm0, xmm7, xmm15\n"
                     "movq %0, %%\\name\n"
                     ".endr"
                     :
                     : "a"(mark)
                     : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm7",
                       "xmm15");
}
