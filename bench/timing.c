#include "timing.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

static double read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double wall_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void sleep_ns(double duration)
{
    const long whole = (long)duration;

    nanosleep(&(struct timespec){whole / 1000000000, whole % 1000000000}, NULL);
}

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double fraction)
{
    size_t index = (size_t)(fraction * (double)count);

    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, compare);
    return values[index < count ? index : count - 1];
}
