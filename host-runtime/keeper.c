#include "keeper.h"

#include "pool.h"

#define NS_PER_MS UINT64_C(1000000)
#define LONGEST_TICK_NS (250 * NS_PER_MS)

static uint64_t limit_ns(const struct virtine_pool *pool)
{
    return pool->mould.config.time_limit_ms * NS_PER_MS;
}

static uint64_t tick_ns(const struct virtine_pool *pool)
{
    return limit_ns(pool) / 4 < LONGEST_TICK_NS ? limit_ns(pool) / 4 : LONGEST_TICK_NS;
}

/* Changes with every call. */
static uint64_t progress_of(const struct vt_slot *slot)
{
    return slot->turn + 2 * __atomic_load_n(&slot->counts->polled, __ATOMIC_RELAXED);
}

/* The limit is on CPU time, so a guest that is descheduled or stopped does not use it up.
 * Returns whether the slot is, or has lately been, in use. */
static bool enforce_limit(const struct virtine_pool *pool, struct vt_slot *slot)
{
    struct vt_watch *watch = &slot->watch;
    uint64_t progress = progress_of(slot);
    bool running = progress % 2 == 1;
    uint64_t cpu_ns = running ? vt_clock_ns(slot->clock) : 0;
    uint64_t step = cpu_ns - watch->cpu_ns;

    if (progress != watch->progress) {
        *watch = (struct vt_watch){progress, cpu_ns, 0, vt_clock_ns(CLOCK_MONOTONIC)};
        return true;
    }
    if (!running)
        return false;
    /* A hypervisor that pauses this whole machine makes the thread's clock jump. */
    watch->spent_ns += step < 2 * tick_ns(pool) ? step : 2 * tick_ns(pool);
    watch->cpu_ns = cpu_ns;
    if (watch->spent_ns / slot->limits_allowed >= limit_ns(pool)) {
        vt_process_lock();
        if (progress_of(slot) == progress && slot->vm != NULL) {
            slot->vm->out_of_time = true;
            vt_vm_halt(slot->vm);
        }
        vt_process_unlock();
    }
    return true;
}

/* Returns whether there is more to do later. */
static bool tidy(struct vt_slot *slot, bool wide)
{
    bool more;

    if (!wide && !slot->unrestored)
        return false;
    if (pthread_mutex_trylock(&slot->lock) != 0)
        return true;
    if (wide && slot->vm != NULL &&
        vt_clock_ns(CLOCK_MONOTONIC) - slot->watch.idle_since_ns >= LONGEST_TICK_NS)
        vt_slot_empty(slot, VIRTINE_OK);
    if (slot->unrestored)
        vt_slot_restore(slot);
    more = wide && slot->vm != NULL;
    pthread_mutex_unlock(&slot->lock);
    return more;
}

static bool make_round(struct virtine_pool *pool)
{
    bool busy = false;

    for (unsigned i = 0; i < pool->slot_count; i++) {
        busy |= enforce_limit(pool, &pool->slots[i]);
        busy |= tidy(&pool->slots[i], i >= pool->mould.config.max_virtines);
    }
    for (unsigned i = 0; i < pool->poller_count; i++)
        busy |= enforce_limit(pool, &pool->pollers[i].slot);
    return busy;
}

static void *keep(void *argument)
{
    struct virtine_pool *pool = argument;
    struct vt_keeper *keeper = &pool->keeper;

    for (;;) {
        unsigned bell = keeper->bell;
        bool busy;

        if (keeper->quit)
            return NULL;
        /* Said before the round: a call that the round misses sees it, and rings. */
        keeper->asleep = true;
        busy = make_round(pool);
        keeper->asleep = !busy;
        vt_sleep(&keeper->bell, bell, busy ? tick_ns(pool) : 0);
    }
}

bool vt_keeper_start(struct virtine_pool *pool, struct virtine_error *error)
{
    if (!pool->keeper.started)
        pool->keeper.started =
            vt_thread_start(&pool->keeper.thread, "virtine-keeper", keep, pool, error);
    return pool->keeper.started;
}

void vt_keeper_stop(struct vt_keeper *keeper)
{
    if (!keeper->started)
        return;
    keeper->quit = true;
    vt_keeper_ring(keeper);
    pthread_join(keeper->thread, NULL);
}

void vt_keeper_ring(struct vt_keeper *keeper)
{
    keeper->bell++;
    vt_wake(&keeper->bell);
}

void vt_keeper_watch(struct vt_keeper *keeper, struct vt_slot *slot, pthread_t thread, size_t size)
{
    clockid_t clock = CLOCK_PROCESS_CPUTIME_ID;

    pthread_getcpuclockid(thread, &clock);
    atomic_store_explicit(&slot->clock, clock, memory_order_relaxed);
    atomic_store_explicit(&slot->limits_allowed, 1 + (unsigned)(size >> 24), memory_order_relaxed);
    slot->turn++;
    if (keeper->asleep && atomic_exchange(&keeper->asleep, false))
        vt_keeper_ring(keeper);
}

void vt_keeper_unwatch(struct vt_slot *slot)
{
    slot->turn++;
}
