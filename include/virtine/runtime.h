/* libvirtine: runs the functions of a guest image in KVM virtual machines inside this process.
 *
 * Every function may be called from any thread, and in a forked child. None prints, exits or
 * installs a signal handler. Those that can fail return false or NULL and fill `error`.
 */
#ifndef VIRTINE_RUNTIME_H
#define VIRTINE_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef VIRTINE_API
#define VIRTINE_API __attribute__((visibility("default")))
#endif

enum virtine_status {
    VIRTINE_OK,
    VIRTINE_NO_KVM,       /* /dev/kvm is missing, forbidden or unusable */
    VIRTINE_NO_RESOURCES, /* the system refused memory, a descriptor or a thread */
    VIRTINE_BAD_IMAGE,
    VIRTINE_BAD_CALL,  /* a wrong setting, entry or argument */
    VIRTINE_FAULT,     /* the guest raised a CPU exception */
    VIRTINE_ABORTED,   /* the guest gave up: abort(), exit(), a failed assert() */
    VIRTINE_DENIED,    /* the guest made a hypercall that the policy does not allow */
    VIRTINE_BAD_REPLY, /* the guest broke the protocol, with a false length for instance */
    VIRTINE_TIMEOUT,
};

struct virtine_error {
    enum virtine_status status;
    char message[252]; /* printable ASCII: the cause, then the guest function or the remedy */
};

/* An ELF image from virtine-cc. The bytes must outlive the pools made from them. */
struct virtine_image {
    const void *bytes;
    size_t size;
};

/* Hypercalls */

enum virtine_hypercall_number {
    VIRTINE_HC_READ,
    VIRTINE_HC_WRITE,
    VIRTINE_HC_OPEN,
    VIRTINE_HC_CLOSE,
    VIRTINE_HC_SEEK,
    VIRTINE_HC_STAT,
    VIRTINE_HC_FSTAT,
    VIRTINE_HC_TIME,
    VIRTINE_HC_USER = 32, /* 32 to 63 go to the program's own handler */
    VIRTINE_HC_LIMIT = 64,
};

#define VIRTINE_ALLOW(number) (UINT64_C(1) << (number))
#define VIRTINE_ALLOW_BUILT_IN (VIRTINE_ALLOW(VIRTINE_HC_USER) - 1)
#define VIRTINE_HYPERCALL_DATA_MAX 65536

/* One hypercall as its handler sees it. All of it is a private copy that the guest can no longer
 * change, and the sizes are already checked. The values in it are still the guest's word. */
struct virtine_hypercall {
    unsigned number;
    int64_t args[4];
    unsigned char *data; /* holds max(size, capacity) bytes */
    size_t size;         /* bytes that the guest sent */
    size_t capacity;     /* most bytes that the guest will take back */
    size_t reply_size;   /* set by the handler: bytes of `data` to send back */
};

/* Runs on the calling thread. Its result is the hypercall's. If it forks, the child must not
 * return from it. */
typedef int64_t virtine_handler(struct virtine_hypercall *call, void *user);

/* Pools */

enum virtine_crossing {
    VIRTINE_DIRECT, /* the calling thread runs the guest */
    VIRTINE_POLLED, /* a runtime thread runs the guest, which polls for calls */
    VIRTINE_AUTO,   /* polled while calls come fast and a core is free, else direct */
};

/* A zero member takes its default. */
struct virtine_config {
    uint64_t hypercalls; /* VIRTINE_ALLOW() bits; none by default */
    virtine_handler *handler;
    void *user;
    bool stdio; /* gives the guest descriptors 0, 1 and 2 */
    /* VIRTINE_HC_OPEN and VIRTINE_HC_STAT reach only regular files below this folder; the working
     * directory. The text must outlive the pool. */
    const char *directory;
    bool write_files; /* lets VIRTINE_HC_OPEN create and change those files */

    size_t memory_size;     /* the heap; 16 MiB */
    size_t stack_size;      /* 256 KiB */
    unsigned time_limit_ms; /* CPU time for a call, and for each 16 MiB of its arguments; 10 s */
    unsigned max_virtines;  /* direct calls in progress at once; twice the CPUs, from 4 to 64 */

    enum virtine_crossing crossing;
    const char *poll_cpus; /* where polling threads run, as in "2,4-7"; any but the caller's */

    /* Restores a virtine on a runtime thread, after the call has returned. */
    bool clean_in_background;
    /* The entry points wipe every static and heap byte that they write, so between polled calls
     * only the stack is wiped. The snapshot is still restored every 10 ms. */
    bool self_cleaning;
    /* Gives every virtine the same 64 random bytes in its MMX registers, for
     * virtine_read_secret(). The guest must then use no x87 or MMX code. */
    bool secret;
    /* Publishes the pool's counters under this name; see <virtine/counters.h>. */
    const char *publish_as;
};

struct virtine_pool;

/* Checks the settings and opens /dev/kvm, so the process may drop its privileges afterwards.
 * The guest boots, and the snapshot is taken, on the first call. `config` may be NULL. */
VIRTINE_API struct virtine_pool *virtine_pool_open(const struct virtine_image *image,
                                                   const struct virtine_config *config,
                                                   struct virtine_error *error);

/* No call may be in progress. Accepts NULL. */
VIRTINE_API void virtine_pool_close(struct virtine_pool *pool);

/* Calls */

enum virtine_arg_kind {
    VIRTINE_ARG_IN,
    VIRTINE_ARG_OUT, /* starts as zeros in the guest */
    VIRTINE_ARG_INOUT,
    VIRTINE_ARG_SECRET, /* IN, and the copy leaves no trace in the host's registers */
    VIRTINE_ARG_STREAM, /* `data` is a struct virtine_stream; `size` is ignored */
    VIRTINE_ARG_FD,     /* IN, of one int: a descriptor that the guest may use during the call */
};

/* The guest gets a pointer to a copy of `data`, or NULL if `data` is NULL. */
struct virtine_arg {
    enum virtine_arg_kind kind;
    void *data;
    size_t size;
};

/* A buffer that the guest transforms in place, and whose new length it chooses. In the guest, `in`
 * and `out` are the same max(in_size, out_capacity) bytes.
 *
 * With `overlap`, which at most one stream of a call may set, a polled guest starts before the
 * input has all arrived and the host takes output as it appears: see virtine_await(). If the
 * call then fails, the output taken so far is zeroed. The guest may also move such a stream's
 * `out`, to anywhere from VIRTINE_STREAM_SLACK bytes before the input to as many past its end.
 *
 * With `from_file`, and without `overlap`, the input is instead the first `in_size` bytes of the
 * descriptor `file`. The kernel copies them into the window, so they are nowhere else in the host.
 */
#define VIRTINE_STREAM_SLACK 64
struct virtine_stream {
    const void *in;
    size_t in_size;
    void *out;
    size_t out_capacity;
    size_t out_size; /* set by the guest; at most out_capacity */
    bool overlap;
    bool from_file;
    int file;
};

/* The arguments of one call may add up to this many bytes. */
#define VIRTINE_ARGS_MAX ((size_t)1 << 30)

/* Returns the number of the entry point with this name, or -1. */
VIRTINE_API int virtine_find_entry(struct virtine_pool *pool, const char *name,
                                   struct virtine_error *error);

/* Runs one entry point in a virtine. `args` has one element for each C parameter in order, then
 * an OUT element for the result if there is one. A failed call writes no output. */
VIRTINE_API bool virtine_call(struct virtine_pool *pool, unsigned entry,
                              const struct virtine_arg *args, unsigned count,
                              struct virtine_error *error);

/* Like virtine_call(), and the guest's memory afterwards becomes the snapshot that later calls
 * start from. It must come before the pool's first virtine_call(). */
VIRTINE_API bool virtine_snapshot(struct virtine_pool *pool, unsigned entry,
                                  const struct virtine_arg *args, unsigned count,
                                  struct virtine_error *error);

/* The `virtine_via` parameter of a generated stub: the pool to call, and how the call went. */
struct virtine_route {
    struct virtine_pool *pool;
    struct virtine_error error;
};

/* Counters, for this process. A forked child starts from zero. */

struct virtine_counters {
    uint64_t calls;    /* that succeeded */
    uint64_t bytes;    /* of input to `overlap` streams */
    uint64_t direct;   /* crossings */
    uint64_t polled;   /* crossings */
    uint64_t restores; /* of a virtine to the snapshot */
    uint64_t faults;   /* virtines destroyed for what their guest did */
};

VIRTINE_API struct virtine_counters virtine_pool_counters(struct virtine_pool *pool);

#endif
