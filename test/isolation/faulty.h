/* The entry points of a guest that misbehaves on request. */
#ifndef TEST_FAULTY_H
#define TEST_FAULTY_H

#include "../runtime/guest.h"

/* ROW(function, status, words of the message, whether it names the function) */
#define MISDEEDS(ROW)                                                       \
    ROW(read_outside, VIRTINE_FAULT, "outside its memory", true)            \
    ROW(write_outside, VIRTINE_FAULT, "outside its memory", true)           \
    ROW(run_off_the_heap, VIRTINE_FAULT, "outside its memory", true)        \
    ROW(write_descriptor_tables, VIRTINE_FAULT, "outside its memory", true) \
    ROW(write_page_tables, VIRTINE_FAULT, "outside its memory", true)       \
    ROW(read_doorbell, VIRTINE_FAULT, "outside its memory", true)           \
    ROW(write_code, VIRTINE_FAULT, "write to its code", true)               \
    ROW(write_constant, VIRTINE_FAULT, "write to a constant", true)         \
    ROW(execute_data, VIRTINE_FAULT, "execute what is not code", false)     \
    ROW(execute_stack, VIRTINE_FAULT, "execute what is not code", false)    \
    ROW(execute_heap, VIRTINE_FAULT, "execute what is not code", false)     \
    ROW(execute_window, VIRTINE_FAULT, "execute what is not code", false)   \
    ROW(overflow_stack, VIRTINE_FAULT, "overflowed its stack", true)        \
    ROW(halt, VIRTINE_FAULT, "privileged instruction", true)                \
    ROW(load_page_tables, VIRTINE_FAULT, "privileged instruction", true)    \
    ROW(use_port, VIRTINE_FAULT, "privileged instruction", true)            \
    ROW(call_kernel, VIRTINE_FAULT, "the guest", false)                     \
    ROW(interrupt_kernel, VIRTINE_FAULT, "the guest", false)                \
    ROW(divide_by_zero, VIRTINE_FAULT, "divided by zero", true)             \
    ROW(give_up, VIRTINE_ABORTED, "gave up: two?lines", false)              \
    ROW(make_denied_hypercall, VIRTINE_DENIED, "hypercall 1 (write)", true) \
    ROW(overstate_hypercall, VIRTINE_BAD_REPLY, "false length", false)      \
    ROW(overstate_output, VIRTINE_BAD_REPLY, "false length", false)         \
    ROW(overstate_release, VIRTINE_BAD_REPLY, "false length", false)        \
    ROW(misplace_output, VIRTINE_BAD_REPLY, "false length or place", false) \
    ROW(reply_nonsense, VIRTINE_BAD_REPLY, "no known kind", false)          \
    ROW(never_reply, VIRTINE_BAD_REPLY, "without a reply", false)           \
    ROW(loop_for_ever, VIRTINE_TIMEOUT, "time limit", true)

#define MISDEED_NUMBER(function, ...) MISDEED_##function,
enum misdeed {
    MISDEEDS(MISDEED_NUMBER) MISDEED_NONE
};

#define OUTPUT_BYTE 0x77
#define PLAIN_SIZE 64
#define ALLOWED_HYPERCALL VIRTINE_HC_USER

/* Fills `plain` and an overlap stream with OUTPUT_BYTE, releases the stream, and then misbehaves.
 * `host_address` is that of some of the caller's memory. */
virtine void misbehave(ROUTE, enum misdeed misdeed, uintptr_t host_address,
                       virtine_out(PLAIN_SIZE) unsigned char *plain,
                       virtine_streamed struct virtine_stream *stream);

/* Replies, and goes on switching the stream's place, or else its length, between the truth and a
 * lie. */
virtine void flicker_stream(ROUTE, bool place, virtine_streamed struct virtine_stream *stream);

/* Likewise for the number, or else the size, of ALLOWED_HYPERCALL. */
virtine void flicker_hypercall(ROUTE, bool number);

/* Does nothing for this many rounds. */
virtine void work(ROUTE, uint64_t rounds);

#endif
