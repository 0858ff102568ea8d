/* Runs a job in threads of several processes, to show that none of them repeats another. */
#ifndef TEST_KEYS_CROWD_H
#define TEST_KEYS_CROWD_H

#include <stdbool.h>
#include <stddef.h>

#define CROWD_PROCESSES 4
#define CROWD_THREADS 2
#define CROWD_JOBS (CROWD_PROCESSES * CROWD_THREADS)

/* Forks before any job runs: two children, one of which has a child. Fails if any job does. */
void crowd_run(bool (*job)(void));

/* A list that the whole crowd adds to. Make it before crowd_run(). */
#define SAMPLE_BYTES 32
struct samples {
    _Atomic size_t count;
    size_t capacity;
    unsigned char values[][SAMPLE_BYTES];
};

struct samples *samples_new(size_t capacity);
void samples_add(struct samples *samples, const unsigned char value[SAMPLE_BYTES]);
size_t samples_count_repeats(struct samples *samples);

#endif
