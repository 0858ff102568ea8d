#include "thread.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000

/* Small, because under mlockall() all of it is resident. The application's thread-local storage
 * comes out of the same bytes. */
#define STACK_SIZE ((size_t)256 * 1024)

static int create(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *arg)
{
    pthread_attr_t attributes;
    sigset_t all;
    int result;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    if (stack_size > 0)
        pthread_attr_setstacksize(&attributes, stack_size);
    result = pthread_attr_setsigmask_np(&attributes, &all);
    if (result == 0)
        result = pthread_create(thread, &attributes, run, arg);
    pthread_attr_destroy(&attributes);
    return result;
}

bool vt_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg,
                     struct virtine_error *error)
{
    int result = create(thread, STACK_SIZE, run, arg);

    if (result == EINVAL) /* the thread-local storage did not fit */
        result = create(thread, 0, run, arg);
    if (result != 0) {
        errno = result;
        return vt_fail(error, VIRTINE_NO_RESOURCES,
                       "cannot start the %s thread: %m; raise the limit on tasks (ulimit -u, "
                       "LimitNPROC, TasksMax) or on memory",
                       name);
    }
    pthread_setname_np(*thread, name);
    return true;
}

struct timespec vt_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

void vt_sleep(atomic_uint *word, unsigned old, uint64_t timeout_ns)
{
    struct timespec timeout = vt_timespec(timeout_ns);

    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, old, timeout_ns > 0 ? &timeout : NULL);
}

void vt_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

uint64_t vt_clock_ns(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}
