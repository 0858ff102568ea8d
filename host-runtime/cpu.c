/* The formats are those of the AMD64 Architecture Programmer's Manual, volume 2. */
#include "cpu.h"

#include <asm/processor-flags.h>

#define EFER_LONG_MODE 0x500
#define EFER_NO_EXECUTE 0x800

#define XSAVE_X87 0x1
#define XSAVE_SSE_AVX_AND_PKRU 0x2e6

/* Linux's user selectors, which are the only ones that PVM runs natively. */
#define DATA_SELECTOR 0x2b
#define CODE_SELECTOR 0x33
#define TASK_SELECTOR 0x40

#define USER_DATA_DESCRIPTOR UINT64_C(0x00cff3000000ffff)
#define USER_CODE_DESCRIPTOR UINT64_C(0x00affb000000ffff)

struct gate {
    uint16_t offset_low, selector;
    uint8_t stack, type;
    uint16_t offset_middle;
    uint64_t offset_high;
};

/* There is no ring 0 code segment. Exception handlers run in ring 3 too, and only report. */
struct system_page {
    uint64_t gdt[CODE_SELECTOR / 8 + 1];
    struct gate idt[VIRTINE_TRAP_COUNT];
    struct __attribute__((packed)) {
        uint8_t unused1[36];
        uint64_t interrupt_stack;
        uint8_t unused2[58];
        uint16_t io_bitmap;
    } tss;
};

static void write_tables(struct system_page *page, uint64_t entry_point)
{
    page->gdt[DATA_SELECTOR / 8] = USER_DATA_DESCRIPTOR;
    page->gdt[CODE_SELECTOR / 8] = USER_CODE_DESCRIPTOR;
    for (uint64_t vector = 0; vector < VIRTINE_TRAP_COUNT; vector++) {
        uint64_t handler = entry_point + (vector + 1) * VIRTINE_TRAP_STRIDE;

        page->idt[vector] = (struct gate){
            .offset_low = (uint16_t)handler,
            .selector = CODE_SELECTOR,
            .stack = 1,
            .type = 0x8e, /* a present interrupt gate, closed to INT from ring 3 */
            .offset_middle = (uint16_t)(handler >> 16),
        };
    }
    page->tss.interrupt_stack = VT_TRAP_STACK_TOP;
    page->tss.io_bitmap = sizeof page->tss; /* past the limit: no port is allowed */
}

void vt_cpu_describe(struct kvm_sregs *sregs, unsigned char *system_page, uint64_t entry_point)
{
    struct system_page *page = (struct system_page *)system_page;
    const struct kvm_segment flat = {.limit = UINT32_MAX, .present = 1, .dpl = 3, .s = 1, .g = 1};

    write_tables(page, entry_point);

    sregs->cs = sregs->ss = flat;
    sregs->cs.selector = CODE_SELECTOR;
    sregs->cs.type = 11;
    sregs->cs.l = 1;
    sregs->ss.selector = DATA_SELECTOR;
    sregs->ss.type = 3;
    sregs->ss.db = 1;
    sregs->ds = sregs->es = sregs->fs = sregs->gs = sregs->ss;
    sregs->ldt = (struct kvm_segment){.unusable = 1};
    sregs->tr = (struct kvm_segment){
        .base = VT_SYSTEM_PAGE + offsetof(struct system_page, tss),
        .limit = sizeof page->tss - 1,
        .selector = TASK_SELECTOR,
        .type = 11,
        .present = 1,
    };
    sregs->gdt = (struct kvm_dtable){.base = VT_SYSTEM_PAGE + offsetof(struct system_page, gdt),
                                     .limit = sizeof page->gdt - 1};
    sregs->idt = (struct kvm_dtable){.base = VT_SYSTEM_PAGE + offsetof(struct system_page, idt),
                                     .limit = sizeof page->idt - 1};

    sregs->cr0 = X86_CR0_PE | X86_CR0_MP | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG;
    sregs->cr3 = VT_PRIVATE_BASE;
    sregs->cr4 = X86_CR4_PAE | X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT | X86_CR4_OSXSAVE;
    sregs->efer = EFER_LONG_MODE | EFER_NO_EXECUTE; /* and no SYSCALL */
}

struct kvm_regs vt_cpu_start_registers(const struct vt_snapshot *snapshot,
                                       const struct virtine_config *config)
{
    return (struct kvm_regs){
        .rip = snapshot->image->entry_point,
        .rsp = VIRTINE_STACK_TOP,
        .rflags = X86_EFLAGS_FIXED,
        .r12 = XSAVE_SSE_AVX_AND_PKRU | (config->secret ? 0 : XSAVE_X87),
        .r13 = config->self_cleaning ? snapshot->stack_size : 0,
        .r14 = snapshot->heap_size,
    };
}
