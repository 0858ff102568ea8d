/* The interface between libvirtine and the guest runtime. Both sides, and the guest's assembly,
 * include this one header.
 *
 * A guest runs in ring 3. After every restore it starts at its ELF entry point, with the stack
 * pointer at VIRTINE_STACK_TOP and these registers; all other general registers are zero.
 *
 *     r12  the XSAVE components to clear: all that the vCPU has, less those with the secret
 *     r13  bytes of stack to wipe before each reply, or 0 if the host restores after each call
 *     r14  size of the heap
 *
 * It then serves the window until it has waited `patience` for the host, and rings the doorbell.
 * A direct crossing is the case of no patience.
 */
#ifndef VIRTINE_ABI_H
#define VIRTINE_ABI_H

/* Guest addresses. Everything between these areas is unmapped, which makes the guard pages. */
#define VIRTINE_DOORBELL 0x100000   /* a 4-byte store here leaves the guest */
#define VIRTINE_TRAP_BELL 0x100008  /* likewise; the value is the number of a CPU exception */
#define VIRTINE_IMAGE_BASE 0x200000 /* where images are linked: code, constants, then data */
#define VIRTINE_IMAGE_LIMIT 0x20000000
#define VIRTINE_STACK_TOP 0x30100000
#define VIRTINE_HYPERCALL_DATA 0x30110000
#define VIRTINE_WINDOW 0x30130000
#define VIRTINE_HEAP 0x80000000

/* The handler of exception N is at the entry point plus (N + 1) * VIRTINE_TRAP_STRIDE. */
#define VIRTINE_TRAP_COUNT 32
#define VIRTINE_TRAP_STRIDE 16

/* Offsets in the window, for assembly. */
#define VIRTINE_WINDOW_REQUEST 0
#define VIRTINE_WINDOW_PATIENCE 8
#define VIRTINE_WINDOW_REPLY 128

/* A reply is the request's number plus one of these. Requests count in steps of
 * VIRTINE_REQUEST_STEP. */
#define VIRTINE_REPLY_DONE 0
#define VIRTINE_REPLY_HYPERCALL 1
#define VIRTINE_REPLY_ABORT 2 /* the hypercall data holds the reason, as a string */
#define VIRTINE_REQUEST_STEP 4

/* The image's section that lists its entry points in order, each name ending in a zero byte. */
#define VIRTINE_ENTRY_SECTION ".virtine.entries"

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

/* Not an entry point: runs the image's constructors, once, before the snapshot. */
#define VIRTINE_ENTRY_BOOT UINT32_MAX

/* The pass defines these in each image. A thunk unpacks `args` and calls its entry point. */
typedef void virtine_thunk(void *const *args);
extern virtine_thunk *const virtine_entries[];

/* The memory that both sides use. Each side's part has cache lines of its own. */
struct virtine_window {
    /* Written by the host. */
    uint32_t request;
    uint32_t entry;
    uint64_t patience; /* in time-stamp counter ticks */
    uint64_t call_id[2];
    uint64_t arrived;   /* bytes of the overlap stream's input that are in the window */
    uint32_t warm_size; /* bytes of `args` worth prefetching */
    int64_t hypercall_result;
    uint64_t hypercall_reply_size;

    /* Written by the guest. */
    _Alignas(128) uint32_t reply;
    uint32_t output;   /* the guest address of the overlap stream's output */
    uint64_t released; /* the low half of call_id[0], times 2^32, plus the bytes that are final */
    _Alignas(64) struct virtine_hypercall_request {
        uint64_t number;
        int64_t args[4];
        uint64_t size;
        uint64_t capacity;
        uint64_t caller; /* a code address, for messages */
    } hypercall;

    /* A guest address for each argument, then the arguments themselves. */
    _Alignas(128) uint64_t args[];
};

/* Starts moving cache lines to this core, all at once and ready for writing. Between cores that
 * share no cache, one miss after another would be most of a call. */
static inline void virtine_claim(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        __asm__ volatile("prefetchw (%0)" : : "r"((const char *)start + at));
}

_Static_assert(offsetof(struct virtine_window, request) == VIRTINE_WINDOW_REQUEST, "request");
_Static_assert(offsetof(struct virtine_window, patience) == VIRTINE_WINDOW_PATIENCE, "patience");
_Static_assert(offsetof(struct virtine_window, reply) == VIRTINE_WINDOW_REPLY, "reply");

#endif
#endif
