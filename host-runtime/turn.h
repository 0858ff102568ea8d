/* A poller's thread, and the beginning and end of its turns; see poller.h. Whoever begins or ends
 * one holds the poller's slot. */
#ifndef VT_TURN_H
#define VT_TURN_H

#include "pool.h"

enum vt_order {
    VT_STAND,
    VT_RUN,
    VT_QUIT
};
enum vt_state {
    VT_IDLE,
    VT_COMING,
    VT_POLLING
};

static inline uint64_t vt_turn_ticks(const struct vt_poller *poller, uint64_t microseconds)
{
    return vt_microseconds(&poller->pool->pace, microseconds);
}

/* Returns false if the caller's own CPU is the only one to be had. */
bool vt_turn_choose_cpus(const struct virtine_pool *pool, int callers_cpu, cpu_set_t *cpus);

/* Begins a turn, with a new thread and a new virtine if need be. */
MUST_USE bool vt_turn_start(struct vt_poller *poller, struct virtine_error *error);

void vt_turn_order(struct vt_poller *poller, enum vt_order order);

/* The guest parks as soon as it has nothing to do. */
void vt_turn_ask_to_end(struct vt_poller *poller);

/* Asks, and waits. The keeper stops a guest that will not. */
void vt_turn_wait_until_stopped(struct vt_poller *poller);

/* Waits likewise, and then restores the virtine, or destroys it if `status` is a failure. */
void vt_turn_finish(struct vt_poller *poller, enum virtine_status status);

#endif
