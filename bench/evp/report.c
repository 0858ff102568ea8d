#include "report.h"

#include <stdio.h>

#include "../timing.h"

enum column {
    ROUND_TRIP,
    CALL,
    RATIO,
    CPU,
    P50,
    P99,
    POLLED,
    COLUMNS,
};

void report_heading(void)
{
    printf("%9s %-6s %6s %7s %11s %9s %7s %11s %10s %10s %6s  %s\n", "bytes", "cores", "rounds",
           "trip ns", "ns/call", "MB/s", "ratio", "cpu ns/call", "p50 ns", "p99 ns", "polled",
           "peer");
}

static void print_row(const struct contest *contest, enum distance distance, unsigned peer)
{
    static double values[COLUMNS][MAX_ROUNDS];
    double median[COLUMNS];
    size_t count = 0;

    for (unsigned i = 0; i < contest->round_count; i++) {
        const struct round *round = &contest->rounds[i];
        const struct turn *turn = &round->turns[peer];

        if (round->distance != distance)
            continue;
        values[ROUND_TRIP][count] = round->round_trip_ns;
        values[CALL][count] = turn->call_ns;
        values[RATIO][count] = round->turns[0].call_ns / turn->call_ns;
        values[CPU][count] = turn->cpu_ns;
        values[P50][count] = turn->p50_ns;
        values[P99][count] = turn->p99_ns;
        values[POLLED][count++] = turn->polled;
    }
    if (count == 0)
        return;
    for (size_t column = 0; column < COLUMNS; column++)
        median[column] = quantile(values[column], count, 0.5);
    printf("%9zu %-6s %6zu %7.0f %11.1f %9.1f %7.3f %11.1f %10.0f %10.0f %5.0f%%  %s\n",
           contest->job.size, core_distance_name(distance), count, median[ROUND_TRIP], median[CALL],
           1e3 * (double)contest->job.size / median[CALL], median[RATIO], median[CPU], median[P50],
           median[P99], 100 * median[POLLED], contest->peers[peer].label);
}

void report_table(const struct contest *contest)
{
    for (enum distance distance = NEAR; distance <= UNSURE; distance++) {
        for (unsigned peer = 0; peer < contest->peer_count; peer++)
            print_row(contest, distance, peer);
    }
}

static void print_turn(const struct turn *turn)
{
    printf("{\"call_ns\": %.2f, \"cpu_ns\": %.2f, \"p50_ns\": %.0f, \"p99_ns\": %.0f, "
           "\"longest_ns\": %.0f, \"stalls\": %u, \"polled\": %.3f}",
           turn->call_ns, turn->cpu_ns, turn->p50_ns, turn->p99_ns, turn->longest_ns, turn->stalls,
           turn->polled);
}

void report_json(const struct contest *contest)
{
    printf("{\"size\": %zu, \"rounds\": [", contest->job.size);
    for (unsigned i = 0; i < contest->round_count; i++) {
        const struct round *round = &contest->rounds[i];

        printf("%s{\"round_trip_ns\": %.0f, \"distance\": \"%s\", \"turns\": [", i > 0 ? ", " : "",
               round->round_trip_ns, core_distance_name(round->distance));
        for (unsigned peer = 0; peer < contest->peer_count; peer++) {
            fputs(peer > 0 ? ", " : "", stdout);
            print_turn(&round->turns[peer]);
        }
        fputs("]}", stdout);
    }
    puts("]}");
}
