/* The polled crossing: a runtime thread stays inside KVM_RUN while its guest polls the window.
 *
 * A turn lasts from one restore to the next. It ends when the guest runs out of patience and parks,
 * when it faults, or when the first call finds it nearly 10 ms old. Whoever holds the slot decides
 * everything; the thread only runs the guest when told to, and takes the slot like any caller to
 * end a turn.
 */
#ifndef VT_POLLER_H
#define VT_POLLER_H

#include "slot.h"
#include "window.h"

struct vt_poller {
    struct vt_slot slot;

    /* The holder's. */
    bool has_thread, in_turn, ending, carry_on, probe_core;
    int avoided_cpu;
    uint64_t turn_start, call_start, calls, busy;

    /* Shared with the thread, and with callers that look for a poller. */
    _Alignas(64) atomic_uint order;
    atomic_uint state;
    struct virtine_pool *pool;
    pthread_t thread;
    struct virtine_error stop_cause; /* valid while the order is to stand */
};

/* For `auto`: takes a poller whose guest is polling now, or returns NULL. */
struct vt_poller *vt_poller_try(struct virtine_pool *pool);

/* For `auto`: starts a poller for later calls, if there is an idle one and a CPU for it. */
void vt_poller_summon(struct virtine_pool *pool);

/* For `polled`: takes a poller, waiting for it and starting it if need be. */
MUST_USE struct vt_poller *vt_poller_take(struct virtine_pool *pool, struct virtine_error *error);

/* Waits for the reply to the last post, taking the guest's output as it appears. */
MUST_USE bool vt_poller_await(struct vt_poller *poller, struct vt_transfer *transfer,
                              uint32_t *kind, struct virtine_error *error);

/* Gives the poller back after a call that ended with `status`. */
void vt_poller_release(struct vt_poller *poller, enum virtine_status status);

void vt_poller_stop(struct vt_poller *poller);

#endif
