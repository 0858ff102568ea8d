/* The guest's side of the window: dispatching a call, and the functions of <virtine/guest.h>. */
#include <string.h>

#include <virtine/abi.h>
#include <virtine/guest.h>

#define WINDOW ((struct virtine_window *)VIRTINE_WINDOW)
#define HYPERCALL_DATA ((char *)VIRTINE_HYPERCALL_DATA)

/* In start.S: waits until the 32 bits at `word` are no longer `old`. */
void virtine_wait(const volatile void *word, uint32_t old);
/* For start.S: runs the call that is in the window. */
void virtine_serve(size_t heap_bytes);

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
extern void (*const __init_array_start[])(void);
extern void (*const __init_array_end[])(void);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static size_t heap_size;

static void boot(size_t heap_bytes)
{
    heap_size = heap_bytes;
    for (void (*const *setup)(void) = __init_array_start; setup != __init_array_end; setup++)
        (*setup)();
}

__attribute__((used)) void virtine_serve(size_t heap_bytes)
{
    virtine_claim(WINDOW->args, WINDOW->warm_size);
    if (WINDOW->entry == VIRTINE_ENTRY_BOOT)
        boot(heap_bytes);
    else
        virtine_entries[WINDOW->entry]((void *const *)WINDOW->args);
}

static void ask_host(uint32_t kind)
{
    uint32_t request = WINDOW->request;

    __atomic_store_n(&WINDOW->reply, request + kind, __ATOMIC_RELEASE);
    virtine_wait(&WINDOW->request, request);
}

_Noreturn void virtine_abort(const char *why)
{
    size_t length = 0;

    for (; why[length] != '\0' && length < VIRTINE_HYPERCALL_DATA_MAX - 1; length++)
        HYPERCALL_DATA[length] = why[length];
    HYPERCALL_DATA[length] = '\0';
    for (;;)
        ask_host(VIRTINE_REPLY_ABORT);
}

__attribute__((noinline)) int64_t virtine_hypercall(unsigned number, const int64_t args[4],
                                                    const void *in, size_t size, void *out,
                                                    size_t capacity)
{
    if (size > VIRTINE_HYPERCALL_DATA_MAX || capacity > VIRTINE_HYPERCALL_DATA_MAX)
        virtine_abort("a hypercall carries at most 65536 bytes each way");

    WINDOW->hypercall = (struct virtine_hypercall_request){
        .number = number,
        .size = size,
        .capacity = capacity,
        .caller = (uintptr_t)__builtin_return_address(0),
    };
    if (args != NULL)
        memcpy(WINDOW->hypercall.args, args, sizeof WINDOW->hypercall.args);
    if (size > 0)
        memcpy(HYPERCALL_DATA, in, size);
    ask_host(VIRTINE_REPLY_HYPERCALL);
    if (WINDOW->hypercall_reply_size > 0)
        memcpy(out, HYPERCALL_DATA, WINDOW->hypercall_reply_size);
    return WINDOW->hypercall_result;
}

size_t virtine_await(const struct virtine_stream *stream, size_t size)
{
    if (size > stream->in_size)
        size = stream->in_size;
    for (;;) {
        uint64_t arrived = __atomic_load_n(&WINDOW->arrived, __ATOMIC_ACQUIRE);

        if (arrived >= size)
            return arrived;
        virtine_wait(&WINDOW->arrived, (uint32_t)arrived);
    }
}

void virtine_release(const struct virtine_stream *stream, size_t size)
{
    WINDOW->output = (uint32_t)(uintptr_t)stream->out;
    __atomic_store_n(&WINDOW->released, WINDOW->call_id[0] << 32 | size, __ATOMIC_RELEASE);
}

void virtine_call_id(uint64_t id[2])
{
    id[0] = WINDOW->call_id[0];
    id[1] = WINDOW->call_id[1];
}

void virtine_read_secret(unsigned half, unsigned char out[32])
{
#define STORE_MMX(a, b, c, d)                                     \
    __asm__ volatile("movq %%" a ", (%1); movq %%" b ", 8(%1);"   \
                     "movq %%" c ", 16(%1); movq %%" d ", 24(%1)" \
                     : "=m"(*(unsigned char(*)[32])out)           \
                     : "r"(out))
    if (half == 0)
        STORE_MMX("mm0", "mm1", "mm2", "mm3");
    else
        STORE_MMX("mm4", "mm5", "mm6", "mm7");
}

void *virtine_heap(size_t *size)
{
    *size = heap_size;
    return (void *)VIRTINE_HEAP;
}
