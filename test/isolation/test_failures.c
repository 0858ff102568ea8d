/* Fails each system call and each allocation of the provider and its runtime in turn. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "app.h"

#define WIDE 600000    /* more than the usual window holds, and than one crossing carries */
#define HEAP_SLACK 256 /* the C library may hand out a chunk that is a little too large */
#define STRIDE (slowdown() > 1 ? 9 : 1) /* the emulator has time for only some of the failures */

enum target {
    NOTHING,
    SYSTEM_CALLS,
    ALLOCATIONS
};

static _Atomic enum target target;
static atomic_long countdown; /* the event that takes it to 0 fails */
static atomic_long failed_number;

static bool fails_now(enum target kind)
{
    return target == kind && --countdown == 0;
}

/* Allocations. These take the place of the C library's. */

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *bytes, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static bool allocation_fails(const void *caller)
{
    struct dl_find_object object;

    return target == ALLOCATIONS && _dl_find_object((void *)caller, &object) == 0 &&
           strcmp(object.dlfo_link_map->l_name, module_path) == 0 && fails_now(ALLOCATIONS);
}

#define UNLESS_IT_FAILS(call) \
    (allocation_fails(__builtin_return_address(0)) ? (errno = ENOMEM, NULL) : (call))

void *malloc(size_t size)
{
    return UNLESS_IT_FAILS(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    return UNLESS_IT_FAILS(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    return UNLESS_IT_FAILS(__libc_realloc(ptr, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return UNLESS_IT_FAILS(__libc_memalign(alignment, size));
}

/* System calls. A seccomp filter hands each one, from any thread, to a supervisor. */

static int listener;
static sem_t listening;

static void *supervise(void *unused)
{
    sem_wait(&listening);
    for (;;) {
        struct seccomp_notif call = {0};
        struct seccomp_notif_resp answer = {.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};

        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        /* This one fails only for a descriptor that is closed. */
        if (!(call.data.nr == SYS_fcntl && call.data.args[1] == F_GETSIG) &&
            fails_now(SYSTEM_CALLS)) {
            answer = (struct seccomp_notif_resp){.error = -ENOMEM};
            failed_number = call.data.nr;
        }
        answer.id = call.id;
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    return unused;
}

#define CANNOT_FAIL(name)                                  \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void start_supervisor(void)
{
    /* clang-format off */
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        CANNOT_FAIL(close), CANNOT_FAIL(munmap), CANNOT_FAIL(exit), CANNOT_FAIL(exit_group),
        CANNOT_FAIL(futex), CANNOT_FAIL(sched_yield), CANNOT_FAIL(clock_gettime),
        CANNOT_FAIL(rt_sigprocmask), CANNOT_FAIL(rseq), CANNOT_FAIL(set_robust_list),
        CANNOT_FAIL(getpid), CANNOT_FAIL(gettid),
        /* Only this program makes these. */
        CANNOT_FAIL(write), CANNOT_FAIL(getdents64), CANNOT_FAIL(readlinkat), CANNOT_FAIL(brk),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    /* clang-format on */
    pthread_t thread;

    sem_init(&listening, 0, 0);
    assert_int_equal(pthread_create(&thread, NULL, supervise, NULL), 0);
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){COUNT(rules), rules});
    assert_true(listener >= 0);
    sem_post(&listening);
}

/* The trials */

static bool use(OSSL_LIB_CTX *library)
{
    return encrypt_once(library, "AES-128-CTR", WIDE) && encrypt_once(library, "AES-128-CCM", WIDE);
}

/* Returns whether the run got as far as the failure. */
static bool run_with_failure(enum virtine_crossing crossing, enum target kind, long number,
                             unsigned *refusals)
{
    OSSL_LIB_CTX *library;
    bool worked;

    countdown = number;
    target = kind;
    library = try_to_load(crossing);
    worked = library != NULL && use(library);
    if (!worked) {
        const char *errors = take_errors();

        if (library != NULL && strstr(errors, "memory") == NULL && strstr(errors, "CPU") == NULL &&
            strstr(errors, "thread") == NULL)
            fail_msg("failure %ld (system call %ld) gave \"%s\"", number, failed_number, errors);
        ++*refusals;
    }
    /* A provider that could not open its pool stays closed. */
    if (!worked && library != NULL && read_counter(library, "status") == 1)
        assert_openssl(use(library));
    OSSL_LIB_CTX_free(library);
    target = NOTHING;
    OPENSSL_thread_stop(); /* the error queue keeps its buffers */
    return countdown <= 0;
}

static void fail_each(enum virtine_crossing crossing, enum target kind, unsigned least_refusals)
{
    unsigned refusals = 0;
    struct usage before;

    /* The C library must not give memory back and ask for it again. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_ARENA_MAX, 1);
    assert_non_null(dlopen(module_path, RTLD_NOW));
    for (int i = 0; i < (slowdown() > 1 ? 3 : 10); i++)
        run_with_failure(crossing, NOTHING, 1, &refusals);
    assert_int_equal(refusals, 0);
    before = measure_usage();
    for (long number = 1; run_with_failure(crossing, kind, number, &refusals); number += STRIDE)
        assert_no_leak(&before, HEAP_SLACK);
    assert_in_range(refusals, least_refusals / STRIDE, 1000);
}

static void fail_each_system_call(enum virtine_crossing crossing)
{
    start_supervisor();
    fail_each(crossing, SYSTEM_CALLS, 40);
}

static void fail_each_allocation(enum virtine_crossing crossing)
{
    fail_each(crossing, ALLOCATIONS, 10);
}

static void each_failed_system_call_is_survived(void **state)
{
    run_in_child(fail_each_system_call, CROSSING);
}

static void each_failed_allocation_is_survived(void **state)
{
    run_in_child(fail_each_allocation, CROSSING);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH_CROSSINGS(each_failed_system_call_is_survived),
        WITH_BOTH_CROSSINGS(each_failed_allocation_is_survived),
    };

    find_module(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
