/* The rounds of one job, as a table for people or as JSON for bench/run.py. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "../cores.h"
#include "turn.h"

#define MAX_PEERS 8
#define MAX_ROUNDS 1000

/* A turn for each peer. */
struct round {
    double round_trip_ns;
    enum distance distance;
    struct turn turns[MAX_PEERS];
};

struct contest {
    struct plan plan;
    struct job job;
    struct peer peers[MAX_PEERS];
    unsigned peer_count;
    struct round rounds[MAX_ROUNDS];
    unsigned round_count;
};

void report_heading(void);

/* A line of medians for each peer, with the cores near and with them far. */
void report_table(const struct contest *contest);

/* Every round, on one line. */
void report_json(const struct contest *contest);

#endif
