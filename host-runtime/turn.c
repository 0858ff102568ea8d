#include "turn.h"

#include <sys/resource.h>

#define PROBE_US 40
#define RETRY_NS 1000000

void vt_turn_order(struct vt_poller *poller, enum vt_order order)
{
    poller->order = order;
    vt_wake(&poller->order);
}

void vt_turn_ask_to_end(struct vt_poller *poller)
{
    poller->ending = true;
    poller->state = VT_COMING;
    __atomic_store_n(&poller->slot.vm->window->patience, 0, __ATOMIC_RELEASE);
}

void vt_turn_wait_until_stopped(struct vt_poller *poller)
{
    vt_turn_ask_to_end(poller);
    while (poller->order == VT_RUN)
        vt_sleep(&poller->order, VT_RUN, 0);
}

static void begin_turn(struct vt_poller *poller)
{
    poller->in_turn = true;
    poller->ending = poller->carry_on = false;
    poller->calls = poller->busy = 0;
    poller->turn_start = vt_now();
    poller->slot.vm->window->patience = vt_pace_patience(&poller->pool->pace);
    poller->state = VT_COMING;
    vt_keeper_watch(&poller->pool->keeper, &poller->slot, poller->thread, VT_WINDOW_SIZE);
    vt_turn_order(poller, VT_RUN);
}

/* The guest has stopped. Returns whether calls came fast enough to deserve another turn. */
static bool end_turn(struct vt_poller *poller, enum virtine_status status)
{
    vt_keeper_unwatch(&poller->slot);
    poller->in_turn = false;
    if (status == VIRTINE_OK)
        status = poller->stop_cause.status;
    if (status == VIRTINE_OK)
        vt_slot_restore(&poller->slot);
    else
        vt_slot_empty(&poller->slot, status);
    return vt_pace_note(&poller->pool->pace, poller->turn_start, poller->calls, poller->busy) &&
           status == VIRTINE_OK;
}

void vt_turn_finish(struct vt_poller *poller, enum virtine_status status)
{
    vt_turn_wait_until_stopped(poller);
    end_turn(poller, status);
    poller->state = VT_IDLE;
}

/* The thread */

/* Offers the CPU to others for a moment. If anyone takes it, it was not free. */
static bool core_is_free(const struct vt_poller *poller)
{
    uint64_t start = vt_now();
    struct rusage before, after;

    if (getrusage(RUSAGE_THREAD, &before) != 0)
        return false;
    while (vt_now() - start < vt_turn_ticks(poller, PROBE_US))
        sched_yield();
    return getrusage(RUSAGE_THREAD, &after) == 0 && after.ru_nivcsw == before.ru_nivcsw;
}

static void run_guest(struct vt_poller *poller)
{
    unsigned coming = VT_COMING;
    bool probe = poller->probe_core;

    poller->probe_core = false;
    poller->stop_cause.status = VIRTINE_OK;
    if (probe && !(core_is_free(poller) && vt_vm_prime(poller->slot.vm, &poller->stop_cause))) {
        vt_pace_core_was_busy(&poller->pool->pace);
        return;
    }
    atomic_compare_exchange_strong(&poller->state, &coming, VT_POLLING);
    if (vt_vm_resume(poller->slot.vm, &poller->stop_cause))
        poller->stop_cause.status = VIRTINE_OK;
}

/* Returns false if a caller has the slot, and may not have seen the guest stop. */
static bool tidy_up(struct vt_poller *poller)
{
    if (pthread_mutex_trylock(&poller->slot.lock) != 0)
        return false;
    if (poller->in_turn && poller->order == VT_STAND) {
        if (end_turn(poller, VIRTINE_OK) && poller->carry_on)
            begin_turn(poller);
        else
            poller->state = VT_IDLE;
    }
    pthread_mutex_unlock(&poller->slot.lock);
    return true;
}

static void *poll_thread(void *argument)
{
    struct vt_poller *poller = argument;
    unsigned order;

    while ((order = poller->order) != VT_QUIT) {
        if (order == VT_RUN) {
            run_guest(poller);
            vt_turn_order(poller, VT_STAND);
        } else {
            vt_sleep(&poller->order, VT_STAND, tidy_up(poller) ? 0 : RETRY_NS);
        }
    }
    return NULL;
}

/* Starting */

bool vt_turn_choose_cpus(const struct virtine_pool *pool, int callers_cpu, cpu_set_t *cpus)
{
    *cpus = pool->poll_cpus;
    CPU_CLR((size_t)callers_cpu, cpus);
    if (CPU_COUNT(cpus) > 0)
        return true;
    *cpus = pool->poll_cpus;
    return false;
}

bool vt_turn_start(struct vt_poller *poller, struct virtine_error *error)
{
    struct virtine_pool *pool = poller->pool;
    int cpu = sched_getcpu();
    cpu_set_t cpus;
    bool apart = vt_turn_choose_cpus(pool, cpu, &cpus);

    if (!poller->has_thread) {
        if (!vt_thread_start(&poller->thread, "virtine-poller", poll_thread, poller, error))
            return false;
        poller->has_thread = true;
        poller->avoided_cpu = -1;
    }
    if (cpu != poller->avoided_cpu &&
        pthread_setaffinity_np(poller->thread, sizeof cpus, &cpus) != 0)
        return vt_fail(error, VIRTINE_BAD_CALL,
                       "this process may run on none of the CPUs for polling; correct poll_cpus");
    poller->avoided_cpu = cpu;
    if (!vt_slot_prepare(&poller->slot, &pool->mould, VT_WINDOW_SIZE, error))
        return false;
    poller->probe_core = pool->mould.config.crossing == VIRTINE_AUTO;
    begin_turn(poller);
    if (!apart)
        vt_turn_ask_to_end(poller);
    return true;
}
