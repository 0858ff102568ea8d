/* How far apart two cores are. On a virtual machine that changes from one second to the next, and
 * it decides what a polled crossing costs. */
#ifndef BENCH_CORES_H
#define BENCH_CORES_H

enum distance {
    NEAR,
    FAR,
    UNSURE, /* the cores moved, or there is only one */
};

/* Nanoseconds for a store to be answered from another core, between the first two CPUs that this
 * thread may use, or 0 if it has only one. It keeps both busy for about 0.2 ms. */
double core_round_trip_ns(void);

/* The distance during a sample, from the round trips before and after it. */
enum distance core_distance(double before_ns, double after_ns);

const char *core_distance_name(enum distance distance);

#endif
