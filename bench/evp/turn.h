/* One peer's turn at a job: a warm-up, a timed run, and then some calls timed one by one. */
#ifndef BENCH_TURN_H
#define BENCH_TURN_H

#include "peer.h"

#define MAX_THREADS 256

struct plan {
    unsigned threads;
    double turn_ns;
    double pause_ns; /* after each call */
};

struct turn {
    double call_ns; /* the timed run's length over the calls of all threads */
    double cpu_ns;  /* for each call, over the whole turn and the polling that follows it */
    double p50_ns, p99_ns;
    double longest_ns; /* that a thread went without finishing a call */
    unsigned stalls;   /* times that this passed 1 ms */
    double polled;     /* the share of crossings that were */
};

/* `sessions` has one for each thread. Checks their output against `judge`. */
struct turn take_turn(const struct plan *plan, struct session **sessions, struct session *judge);

#endif
