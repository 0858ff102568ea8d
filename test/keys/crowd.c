#include "crowd.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

static bool (*current_job)(void);

static void *run_job(void *success)
{
    return current_job() ? success : NULL;
}

static bool run_threads(void)
{
    pthread_t threads[CROWD_THREADS];
    bool done = true;

    for (size_t i = 0; i < CROWD_THREADS; i++) {
        if (pthread_create(&threads[i], NULL, run_job, &done) != 0)
            abort();
    }
    for (size_t i = 0; i < CROWD_THREADS; i++) {
        void *result = NULL;

        done = pthread_join(threads[i], &result) == 0 && result != NULL && done;
    }
    return done;
}

/* Makes 2 to the power of `depth` processes. */
static bool run_processes(unsigned depth)
{
    pid_t child;
    int status;
    bool done;

    if (depth == 0)
        return run_threads();
    child = fork();
    done = run_processes(depth - 1);
    if (child == 0)
        _exit(!done);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0 && done;
}

void crowd_run(bool (*job)(void))
{
    current_job = job;
    assert_true(run_processes(__builtin_ctz(CROWD_PROCESSES)));
}

struct samples *samples_new(size_t capacity)
{
    struct samples *samples = mmap(NULL, sizeof *samples + capacity * SAMPLE_BYTES,
                                   PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    assert_ptr_not_equal(samples, MAP_FAILED);
    samples->capacity = capacity;
    return samples;
}

void samples_add(struct samples *samples, const unsigned char value[SAMPLE_BYTES])
{
    size_t index = samples->count++;

    if (index >= samples->capacity)
        abort();
    memcpy(samples->values[index], value, SAMPLE_BYTES);
}

static int compare(const void *first, const void *second)
{
    return memcmp(first, second, SAMPLE_BYTES);
}

size_t samples_count_repeats(struct samples *samples)
{
    size_t repeats = 0;

    qsort(samples->values, samples->count, SAMPLE_BYTES, compare);
    for (size_t i = 1; i < samples->count; i++)
        repeats += compare(samples->values[i - 1], samples->values[i]) == 0;
    return repeats;
}
