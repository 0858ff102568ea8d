#include "measure.h"

#include <stdio.h>

#include "bare_run.h"
#include "timing.h"

enum {
    ROUNDS = 301,
    MAX_OPERATIONS = 8
};

/* Short enough that most turns are not preempted. */
static const double turn_ns = 5e5;

void run_bare(void)
{
    static struct bare_run *guest;

    if (guest == NULL)
        guest = bare_run_open();
    bare_run(guest, 1);
}

static double time_batch(operation *work, unsigned long count)
{
    /* The first run boots or wakes a virtine, and warms the caches. */
    work();

    double start = wall_ns();
    for (unsigned long i = 0; i < count; i++)
        work();
    return (wall_ns() - start) / (double)count;
}

/* How many runs fill a turn. */
static unsigned long batch_size(operation *work)
{
    double times[9];

    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        times[i] = time_batch(work, 4);
    return 1 + (unsigned long)(turn_ns / quantile(times, sizeof times / sizeof *times, 0.5));
}

void measure(operation *const operations[], size_t count, double times[])
{
    double samples[MAX_OPERATIONS][ROUNDS];
    unsigned long batches[MAX_OPERATIONS];

    for (size_t i = 0; i < count; i++)
        batches[i] = batch_size(operations[i]);
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < count; i++)
            samples[i][round] = time_batch(operations[i], batches[i]);
    }
    for (size_t i = 0; i < count; i++)
        times[i] = quantile(samples[i], ROUNDS, 0.5) / 1000;
}

void print_row(const char *name, double time, double ratio, const char *base, const char *remark)
{
    if (base[0] == '\0')
        printf("%-36s %9.2f %25s  %s\n", name, time, "", remark);
    else
        printf("%-36s %9.2f %8.2f x %-14s  %s\n", name, time, ratio, base, remark);
}
