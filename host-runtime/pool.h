/* A pool: one image, its snapshot, and a bounded number of virtines. */
#ifndef VT_POOL_H
#define VT_POOL_H

#include <virtine/counters.h>

#include "cpus.h"
#include "keeper.h"
#include "pace.h"
#include "poller.h"
#include "process.h"

/* The usual window: room for 256 KiB in, as much out, and what goes with it. A call that needs
 * more crosses directly, in a wide virtine. Untouched pages cost nothing. */
#define VT_WINDOW_SIZE ((size_t)576 * 1024)

struct virtine_pool {
    struct vt_fork_client fork_client; /* first, so that it converts to the pool */
    struct vt_mould mould;
    cpu_set_t poll_cpus;
    char published_name[64];

    /* config.max_virtines usual ones, then the wide ones. */
    struct vt_slot *slots;
    unsigned slot_count;
    struct vt_poller *pollers;
    unsigned poller_count;

    /* A page that the kernel zeroes in a child, however it was forked. */
    struct vt_process_flags {
        atomic_bool claimed; /* what follows belongs to this process */
        atomic_bool ready;   /* for calls */
    } *here;

    pthread_mutex_t boot_lock;
    atomic_bool booted, called;

    struct vt_keeper keeper;
    struct virtine_counter_table *_Atomic counters;
    struct vt_descriptor counters_file;
    _Alignas(64) struct vt_pace pace;
};

/* Makes all that the pool needs in this process before a guest can run. */
MUST_USE bool vt_pool_equip(struct virtine_pool *pool, struct virtine_error *error);

#endif
