/* The counters that a pool publishes for other processes.
 *
 * From its first call, a pool with `publish_as = NAME` holds a memfd named "virtine-counters:NAME"
 * that contains one struct virtine_counter_table. Those whom the kernel lets open /proc/PID/fd can
 * read it. It holds nothing but counts.
 */
#ifndef VIRTINE_COUNTERS_H
#define VIRTINE_COUNTERS_H

#include <virtine/runtime.h>

#define VIRTINE_COUNTERS_PREFIX "virtine-counters:"
#define VIRTINE_COUNTERS_VERSION 1
#define VIRTINE_COUNTER_ROWS 127

struct virtine_counter_table {
    uint32_t version;
    int32_t pid; /* the owner, as it knows itself */
    /* One row to a virtine, each on a cache line of its own. */
    struct {
        _Alignas(64) struct virtine_counters counts;
    } rows[VIRTINE_COUNTER_ROWS];
};

static inline struct virtine_counters
virtine_counters_sum(const struct virtine_counter_table *table)
{
    struct virtine_counters sum = {0};

    for (unsigned i = 0; i < VIRTINE_COUNTER_ROWS; i++) {
        const struct virtine_counters *row = &table->rows[i].counts;

        sum.calls += __atomic_load_n(&row->calls, __ATOMIC_RELAXED);
        sum.bytes += __atomic_load_n(&row->bytes, __ATOMIC_RELAXED);
        sum.direct += __atomic_load_n(&row->direct, __ATOMIC_RELAXED);
        sum.polled += __atomic_load_n(&row->polled, __ATOMIC_RELAXED);
        sum.restores += __atomic_load_n(&row->restores, __ATOMIC_RELAXED);
        sum.faults += __atomic_load_n(&row->faults, __ATOMIC_RELAXED);
    }
    return sum;
}

#endif
