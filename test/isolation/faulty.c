#include "faulty.h"

#include <string.h>

#include <virtine/abi.h>
#include <virtine/guest.h>

#define WINDOW ((volatile struct virtine_window *)VIRTINE_WINDOW)
#define DESCRIPTOR_TABLES (VIRTINE_DOORBELL + 0x2000)
#define PAGE_TABLES (UINT64_C(1) << 32) /* their physical address */
#define RETURN 0xc3

struct scene {
    uintptr_t host_address;
    struct virtine_stream *stream;
};

/* Each keeps its own frame and name, for the error to give. */
#define MISDEED(name)                                                           \
    __attribute__((noinline, optnone)) static void name(__attribute__((unused)) \
                                                        const struct scene *scene)

#define BYTE_AT(address) (*(volatile unsigned char *)(address))
#define EXECUTE(place) (BYTE_AT(place) = RETURN, ((void (*)(void))(uintptr_t)(place))())

static const unsigned char constant[] = "constant";
static unsigned char data[16];

/* clang-format off */
MISDEED(read_outside) { data[0] = BYTE_AT(scene->host_address); }
MISDEED(write_outside) { BYTE_AT(scene->host_address) = 0; }
MISDEED(run_off_the_heap) { for (uintptr_t at = VIRTINE_HEAP;; at += 4096) BYTE_AT(at) = 1; }
MISDEED(write_descriptor_tables) { BYTE_AT(DESCRIPTOR_TABLES) = 0; }
MISDEED(write_page_tables) { BYTE_AT(PAGE_TABLES) = 0; }
MISDEED(read_doorbell) { data[0] = BYTE_AT(VIRTINE_DOORBELL); }
MISDEED(write_code) { BYTE_AT((uintptr_t)read_outside) = RETURN; }
MISDEED(write_constant) { BYTE_AT((uintptr_t)constant) = 0; }
MISDEED(execute_data) { EXECUTE(data); }
MISDEED(execute_stack) { unsigned char local[16]; EXECUTE(local); }
MISDEED(execute_heap) { EXECUTE(VIRTINE_HEAP); }
MISDEED(execute_window) { EXECUTE(scene->stream->out); }
MISDEED(overflow_stack) { if (scene != NULL) overflow_stack(scene); }
MISDEED(halt) { __asm__ volatile("hlt"); }
MISDEED(load_page_tables) { __asm__ volatile("movq %0, %%cr3" : : "r"(PAGE_TABLES)); }
MISDEED(use_port) { __asm__ volatile("outb %al, $0x80"); }
/* Both are getpid, as bytes because virtine-cc refuses the instructions. */
MISDEED(call_kernel) { __asm__ volatile("movl $39, %%eax; .byte 0x0f, 0x05" : : : "rax", "rcx", "r11"); }
MISDEED(interrupt_kernel) { __asm__ volatile("movl $20, %%eax; .byte 0xcd, 0x80" : : : "rax"); }
MISDEED(divide_by_zero) { __asm__ volatile("divl %0" : : "c"(0) : "rax", "rdx"); }
MISDEED(give_up) { virtine_abort("two\nlines"); }
MISDEED(make_denied_hypercall) { virtine_hypercall(VIRTINE_HC_WRITE, NULL, "x", 1, NULL, 0); }
MISDEED(overstate_output) { scene->stream->out_size = scene->stream->out_capacity + 1; }
MISDEED(misplace_output) { scene->stream->out = (void *)VIRTINE_WINDOW; }
MISDEED(never_reply) { for (;;) *(volatile uint32_t *)VIRTINE_DOORBELL = 0; }
MISDEED(loop_for_ever) { for (;;) data[0]++; }
/* clang-format on */

static void reply(uint32_t kind)
{
    __atomic_store_n(&WINDOW->reply, WINDOW->request + kind, __ATOMIC_RELEASE);
}

MISDEED(overstate_hypercall)
{
    WINDOW->hypercall.number = ALLOWED_HYPERCALL;
    WINDOW->hypercall.size = VIRTINE_HYPERCALL_DATA_MAX + 1;
    reply(VIRTINE_REPLY_HYPERCALL);
    never_reply(scene);
}

MISDEED(overstate_release)
{
    virtine_release(scene->stream, scene->stream->out_size = UINT32_MAX);
}

MISDEED(reply_nonsense)
{
    reply(VIRTINE_REQUEST_STEP - 1);
    never_reply(scene);
}

virtine void misbehave(ROUTE, enum misdeed misdeed, uintptr_t host_address,
                       virtine_out(PLAIN_SIZE) unsigned char *plain,
                       virtine_streamed struct virtine_stream *stream)
{
#define FUNCTION(function, ...) function,
    static void (*const misdeeds[])(const struct scene *) = {MISDEEDS(FUNCTION)};

    (void)route;
    memset(plain, OUTPUT_BYTE, PLAIN_SIZE);
    virtine_await(stream, stream->in_size);
    memset(stream->out, OUTPUT_BYTE, stream->out_size = stream->out_capacity);
    virtine_release(stream, stream->out_size / 2);
    /* Time for a polling host to take that. */
    for (int i = 0; i < 500; i++)
        __builtin_ia32_pause();
    if (misdeed != MISDEED_NONE)
        misdeeds[misdeed](&(struct scene){host_address, stream});
}

/* Until the host ends the turn, posts again, or has had time enough. */
static void flicker(volatile uint64_t *word, uint64_t lie, uint32_t kind)
{
    uint32_t request = WINDOW->request;
    uint64_t truth = *word;

    reply(kind);
    for (int round = 0; round < 20000 && WINDOW->request == request; round++) {
        *word = lie;
        for (int i = round % 4; i > 0; i--)
            __builtin_ia32_pause();
        *word = truth;
        for (int i = round % 4; i > 0; i--)
            __builtin_ia32_pause();
    }
}

virtine void flicker_stream(ROUTE, bool place, virtine_streamed struct virtine_stream *stream)
{
    (void)route;
    virtine_await(stream, stream->in_size);
    memset(stream->out, OUTPUT_BYTE, stream->out_size = stream->out_capacity);
    if (place)
        flicker((volatile uint64_t *)&stream->out, VIRTINE_HEAP, VIRTINE_REPLY_DONE);
    else
        flicker(&stream->out_size, 2 * stream->out_capacity, VIRTINE_REPLY_DONE);
    never_reply(NULL);
}

virtine void flicker_hypercall(ROUTE, bool number)
{
    (void)route;
    WINDOW->hypercall.number = ALLOWED_HYPERCALL;
    WINDOW->hypercall.size = PLAIN_SIZE;
    if (number)
        flicker(&WINDOW->hypercall.number, ALLOWED_HYPERCALL + 1, VIRTINE_REPLY_HYPERCALL);
    else
        flicker(&WINDOW->hypercall.size, UINT32_MAX, VIRTINE_REPLY_HYPERCALL);
    virtine_abort("done");
}

virtine void work(ROUTE, uint64_t rounds)
{
    (void)route;
    while (rounds-- > 0)
        __asm__ volatile("");
}
