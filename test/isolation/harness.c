#include "harness.h"

#include <dirent.h>
#include <linux/kvm.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define HANG_SECONDS 240
#define MMX_OFFSET 32
#define MMX_STRIDE 16

unsigned slowdown(void)
{
    const char *factor = getenv("VIRTINE_SLOWDOWN");

    return factor != NULL ? (unsigned)strtoul(factor, NULL, 10) : 1;
}

uint64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

uint64_t next_random(uint64_t *state)
{
    *state ^= *state >> 12;
    *state ^= *state << 25;
    *state ^= *state >> 27;
    return *state * UINT64_C(0x2545f4914f6cdd1d);
}

bool is_all(const void *bytes, size_t size, unsigned char value)
{
    const unsigned char *first = bytes;

    return size == 0 || (*first == value && memcmp(first, first + 1, size - 1) == 0);
}

void become_child(void)
{
    const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};

    /* Or CMocka would jump back to its runner, and go on with the next test. */
    setenv("CMOCKA_TEST_ABORT", "1", true);
    for (size_t i = 0; i < COUNT(crashes); i++)
        signal(crashes[i], SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(HANG_SECONDS * slowdown());
}

pid_t start_child(void)
{
    pid_t child;

    fflush(NULL);
    child = fork();
    assert_true(child >= 0);
    if (child == 0)
        become_child();
    return child;
}

void finish_child(pid_t child)
{
    int status;

    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status))
        fail_msg("the child %s",
                 WTERMSIG(status) == SIGALRM ? "hung" : strsignal(WTERMSIG(status)));
    assert_int_equal(WEXITSTATUS(status), 0);
}

void run_in_child(void (*body)(enum virtine_crossing), enum virtine_crossing crossing)
{
    pid_t child = start_child();

    if (child == 0) {
        body(crossing);
        _exit(0);
    }
    finish_child(child);
}

unsigned each_descriptor(const char *kind, void (*visit)(int fd, void *user), void *user)
{
    DIR *folder = opendir("/proc/self/fd");
    const struct dirent *entry;
    unsigned count = 0;
    int place;

    if (folder == NULL || (place = dirfd(folder)) < 0)
        abort();
    while ((entry = readdir(folder)) != NULL) {
        char target[64] = "";

        if (readlinkat(place, entry->d_name, target, sizeof target - 1) < 0 ||
            strncmp(target, kind, strlen(kind)) != 0)
            continue;
        count++;
        if (visit != NULL)
            visit((int)strtol(entry->d_name, NULL, 10), user);
    }
    closedir(folder);
    return count;
}

static void read_mmx(int vcpu, void *secret)
{
    struct kvm_xsave state;

    assert_int_equal(ioctl(vcpu, KVM_GET_XSAVE, &state), 0);
    for (size_t i = 0; i < 8; i++)
        memcpy((char *)secret + 8 * i, (char *)state.region + MMX_OFFSET + MMX_STRIDE * i, 8);
}

void read_secret_from_kvm(unsigned char secret[SECRET_SIZE])
{
    assert_true(each_descriptor(VCPU_DESCRIPTOR, read_mmx, secret) > 0);
    for (size_t at = 0; at < SECRET_SIZE; at += 8)
        assert_false(is_all(secret + at, 8, 0));
}

/* It fails, harmlessly, for a virtine that has just been destroyed. */
static void remove_code(int vm, void *unused)
{
    /* Or KVM on VT-x and SVM would answer a fetch from nowhere in ring 3 with an exception, whose
     * handler is gone too, and so on without end. */
    struct kvm_enable_cap must_exit = {.cap = KVM_CAP_EXIT_ON_EMULATION_FAILURE, .args = {1}};

    (void)unused;
    ioctl(vm, KVM_ENABLE_CAP, &must_exit);
    ioctl(vm, KVM_SET_USER_MEMORY_REGION, &(struct kvm_userspace_memory_region){.slot = 0});
}

void sabotage_virtines(void)
{
    each_descriptor(VM_DESCRIPTOR, remove_code, NULL);
}

static long read_status(const char *field)
{
    FILE *file = fopen("/proc/self/status", "re");
    char line[256];
    long value = -1;

    if (file == NULL)
        abort();
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, field, strlen(field)) == 0)
            value = strtol(line + strlen(field), NULL, 10);
    }
    fclose(file);
    assert_true(value >= 0);
    return value;
}

struct usage measure_usage(void)
{
    return (struct usage){
        .descriptors = each_descriptor("", NULL, NULL),
        .virtines = each_descriptor(VM_DESCRIPTOR, NULL, NULL),
        .threads = read_status("Threads:"),
        .mapped_kib = read_status("VmSize:"),
        .resident_kib = read_status("RssAnon:"),
        .heap_kib = (long)mallinfo2().arena / 1024,
        .heap_bytes = (long)(mallinfo2().uordblks + mallinfo2().hblkhd),
    };
}

void assert_no_leak(const struct usage *before, long heap_slack)
{
    struct usage after = measure_usage();

    /* A joined thread is listed for a moment longer. */
    for (int wait = 0; after.threads > before->threads && wait < 1000; wait++) {
        usleep(1000 * slowdown());
        after = measure_usage();
    }
    assert_int_equal(after.descriptors, before->descriptors);
    assert_in_range(after.threads, 1, before->threads);
    /* The sanitizers hold on to freed memory, and look for leaks themselves. */
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
    assert_in_range(after.mapped_kib - after.heap_kib, 0, before->mapped_kib - before->heap_kib);
    assert_in_range(after.heap_bytes, 0, before->heap_bytes + heap_slack);
#else
    (void)heap_slack;
#endif
}
