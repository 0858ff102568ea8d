/* Clocks and order statistics for the benchmark programs. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stddef.h>

/* In nanoseconds. The CPU time is that of all the process's threads, guests included. */
double wall_ns(void);
double cpu_ns(void);

void sleep_ns(double duration);

/* Sorts `values`, and returns the one that `fraction` of them lie below. NaN if there are none. */
double quantile(double *values, size_t count, double fraction);

#endif
