/* The keywords that virtine-cc understands. To any other compiler they mean nothing.
 *
 *     virtine int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
 */
#ifndef VIRTINE_H
#define VIRTINE_H

#include <virtine/runtime.h>

#ifdef __VIRTINE_CC__
#define VIRTINE_MARK(...) __attribute__((annotate(__VA_ARGS__)))
#else
#define VIRTINE_MARK(...)
#endif
#define VIRTINE_TEXT(...) #__VA_ARGS__

/* Functions */

/* Each call from outside runs in a fresh virtine, with no hypercall allowed. */
#define virtine VIRTINE_MARK("virtine.entry")
/* Likewise, with every built-in hypercall: the standard streams, the clock, and reading and
 * writing files below the working directory. */
#define virtine_permissive VIRTINE_MARK("virtine.permissive")
/* Likewise, under a static struct virtine_config, which is read at the first call. */
#define virtine_config(config) \
    VIRTINE_MARK("virtine.config", _Generic(config, struct virtine_config: &(config)))
/* Runs in the guest, once, before the snapshot. Takes and returns nothing. */
#define virtine_setup VIRTINE_MARK("virtine.setup") __attribute__((used))
/* On a virtine that returns NULL or a string of at most `length` bytes. A caller outside the
 * virtine gets a copy, to free(). */
#define virtine_returns_string(length) VIRTINE_MARK("virtine.returns_string:" VIRTINE_TEXT(length))

/* Parameters. A `length` counts bytes. It is made of integers, macros, enumerators, integer
 * parameters, sizeof, parentheses and + - * /. A NULL pointer stays NULL. */

#define virtine_in(length) VIRTINE_MARK("virtine.in:" VIRTINE_TEXT(length))
/* The guest's copy starts as zeros, and all of it comes back. */
#define virtine_out(length) VIRTINE_MARK("virtine.out:" VIRTINE_TEXT(length))
#define virtine_inout(length) VIRTINE_MARK("virtine.inout:" VIRTINE_TEXT(length))
/* As virtine_in, for keys: see VIRTINE_ARG_SECRET. */
#define virtine_secret(length) VIRTINE_MARK("virtine.secret:" VIRTINE_TEXT(length))
/* On a const char *, which is a string anyway unless what follows it looks like its length. */
#define virtine_string VIRTINE_MARK("virtine.string")
/* On an int: a descriptor that the guest may use during the call. The caller still closes it. */
#define virtine_fd VIRTINE_MARK("virtine.fd")
/* On a struct virtine_stream *. */
#define virtine_streamed VIRTINE_MARK("virtine.stream")
/* On a struct virtine_route *, which names the pool and receives the error. It stays on the host:
 * the guest sees NULL, and it is no element of virtine_call()'s `args`. A failed call returns
 * zero. Only for code that is compiled with --guest. */
#define virtine_via VIRTINE_MARK("virtine.via")

/* Checked calls. A failed call stops the program, unless it is made like this:
 *
 *     if (!virtine_try(&error, &result, fib, 30))
 *         fprintf(stderr, "%s\n", error.message);
 *
 * Each is true if function(...) succeeded. If not, `*error` says why and `*result` is untouched.
 */

#define virtine_try(error, result, function, ...)                                      \
    __extension__({                                                                    \
        struct virtine_attempt virtine_attempt_;                                       \
        virtine_attempt_begin(&virtine_attempt_, (void (*)(void))(function), error);   \
        __auto_type virtine_result_ = (function)(__VA_ARGS__);                         \
        virtine_attempt_end(&virtine_attempt_) && (*(result) = virtine_result_, true); \
    })

#define virtine_try_void(error, function, ...)                                       \
    __extension__({                                                                  \
        struct virtine_attempt virtine_attempt_;                                     \
        virtine_attempt_begin(&virtine_attempt_, (void (*)(void))(function), error); \
        (function)(__VA_ARGS__);                                                     \
        virtine_attempt_end(&virtine_attempt_);                                      \
    })

/* The parts of virtine_try(). */
struct virtine_attempt {
    void (*function)(void);
    struct virtine_error *error;
    struct virtine_attempt *outer;
};

VIRTINE_API void virtine_attempt_begin(struct virtine_attempt *attempt, void (*function)(void),
                                       struct virtine_error *error);
VIRTINE_API bool virtine_attempt_end(struct virtine_attempt *attempt);

#endif
