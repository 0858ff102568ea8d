/* What the isolation tests share. */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <stdlib.h>
#include <sys/types.h>

#include "../runtime/fixture.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define WITH_BOTH_CROSSINGS(test) WITH_CROSSING(test, DIRECT), WITH_CROSSING(test, POLLED)

/* By how much to stretch limits and shrink loops: 1, except under QEMU or a sanitizer. */
unsigned slowdown(void);

uint64_t now_ms(void);

/* xorshift64*; `*state` is not 0. */
uint64_t next_random(uint64_t *state);

bool is_all(const void *bytes, size_t size, unsigned char value);

/* Forks. In the child, a failed assertion prints its message and aborts, and so does a hang. */
pid_t start_child(void);
void become_child(void);

/* Waits for the child, and fails unless it exited with 0. */
void finish_child(pid_t child);

/* Runs `body` in a child, where it may ruin the process. */
void run_in_child(void (*body)(enum virtine_crossing), enum virtine_crossing crossing);

/* Calls `visit` for each descriptor of this process whose link in /proc starts with `kind`, and
 * returns how many there are. `visit` may be NULL. */
unsigned each_descriptor(const char *kind, void (*visit)(int fd, void *user), void *user);

#define VM_DESCRIPTOR "anon_inode:kvm-vm"
#define VCPU_DESCRIPTOR "anon_inode:kvm-vcpu"

/* Asks KVM for the secret in this process's virtines. At least one must be stopped. */
#define SECRET_SIZE 64
void read_secret_from_kvm(unsigned char secret[SECRET_SIZE]);

/* Takes the code away from every virtine of this process, so that its guest crashes. */
void sabotage_virtines(void);

struct usage {
    long descriptors, virtines, threads;
    long mapped_kib, resident_kib;
    long heap_kib, heap_bytes; /* mapped, and in use */
};

struct usage measure_usage(void);

/* Fails if this process has more of anything than it had `before`, beyond `heap_slack` bytes. */
void assert_no_leak(const struct usage *before, long heap_slack);

#endif
