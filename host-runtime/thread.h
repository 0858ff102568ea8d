/* The runtime's own threads, and how they wait. */
#ifndef VT_THREAD_H
#define VT_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "error.h"

/* Starts a thread with every signal blocked. */
MUST_USE bool vt_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg,
                              struct virtine_error *error);

/* Sleeps while `*word` is `old`, for at most `timeout_ns` unless that is 0. May return early. */
void vt_sleep(atomic_uint *word, unsigned old, uint64_t timeout_ns);

void vt_wake(atomic_uint *word);

/* Returns 0 for the clock of a thread that has ended. */
uint64_t vt_clock_ns(clockid_t clock);

struct timespec vt_timespec(uint64_t ns);

#endif
