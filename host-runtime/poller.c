#include "poller.h"

#include <sys/resource.h>

#include "pool.h"
#include "restore.h"

#define TURN_US 9500
#define CHANGE_OF_TURN_US 100

/* A caller that has waited this long looks whether the poller's thread is getting CPU time. */
#define CHECK_US 30
#define STALLED_CHECKS 2
#define WAKING_US 300
/* Past this, an exit costs the call nothing to speak of, and the caller sleeps. */
#define LONGEST_SPIN_US 3000

#define PROBE_US 40
#define RETRY_NS 1000000

enum order {
    STAND,
    RUN,
    QUIT
};
enum state {
    IDLE,
    COMING,
    POLLING
};

static uint64_t microseconds(const struct vt_poller *poller, uint64_t count)
{
    return vt_microseconds(&poller->pool->pace, count);
}

static bool is_auto(const struct vt_poller *poller)
{
    return poller->pool->mould.config.crossing == VIRTINE_AUTO;
}

static void give_order(struct vt_poller *poller, enum order order)
{
    poller->order = order;
    vt_wake(&poller->order);
}

/* Turns */

static void ask_to_end_turn(struct vt_poller *poller)
{
    poller->ending = true;
    poller->state = COMING;
    __atomic_store_n(&poller->slot.vm->window->patience, 0, __ATOMIC_RELEASE);
}

/* The keeper stops a guest that will not. */
static void wait_until_stopped(struct vt_poller *poller)
{
    ask_to_end_turn(poller);
    while (poller->order == RUN)
        vt_sleep(&poller->order, RUN, 0);
}

static void begin_turn(struct vt_poller *poller)
{
    poller->in_turn = true;
    poller->ending = poller->carry_on = false;
    poller->calls = poller->busy = 0;
    poller->turn_start = vt_now();
    poller->slot.vm->window->patience = vt_pace_patience(&poller->pool->pace);
    poller->state = COMING;
    vt_keeper_watch(&poller->pool->keeper, &poller->slot, poller->thread, VT_WINDOW_SIZE);
    give_order(poller, RUN);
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

static void finish_turn(struct vt_poller *poller, enum virtine_status status)
{
    wait_until_stopped(poller);
    end_turn(poller, status);
    poller->state = IDLE;
}

static bool turn_is_over(const struct vt_poller *poller)
{
    return poller->call_start - poller->turn_start > microseconds(poller, TURN_US);
}

/* The thread */

/* Offers the CPU to others for a moment. If anyone takes it, it was not free. */
static bool core_is_free(const struct vt_poller *poller)
{
    uint64_t start = vt_now();
    struct rusage before, after;

    if (getrusage(RUSAGE_THREAD, &before) != 0)
        return false;
    while (vt_now() - start < microseconds(poller, PROBE_US))
        sched_yield();
    return getrusage(RUSAGE_THREAD, &after) == 0 && after.ru_nivcsw == before.ru_nivcsw;
}

static void run_guest(struct vt_poller *poller)
{
    unsigned coming = COMING;
    bool probe = poller->probe_core;

    poller->probe_core = false;
    poller->stop_cause.status = VIRTINE_OK;
    if (probe && !core_is_free(poller)) {
        vt_pace_core_was_busy(&poller->pool->pace);
        return;
    }
    atomic_compare_exchange_strong(&poller->state, &coming, POLLING);
    if (vt_vm_resume(poller->slot.vm, &poller->stop_cause))
        poller->stop_cause.status = VIRTINE_OK;
}

/* Returns false if a caller has the slot, and may not have seen the guest stop. */
static bool tidy_up(struct vt_poller *poller)
{
    if (pthread_mutex_trylock(&poller->slot.lock) != 0)
        return false;
    if (poller->in_turn && poller->order == STAND) {
        if (end_turn(poller, VIRTINE_OK) && poller->carry_on)
            begin_turn(poller);
        else
            poller->state = IDLE;
    }
    pthread_mutex_unlock(&poller->slot.lock);
    return true;
}

static void *poll_thread(void *argument)
{
    struct vt_poller *poller = argument;
    unsigned order;

    while ((order = poller->order) != QUIT) {
        if (order == RUN) {
            run_guest(poller);
            give_order(poller, STAND);
        } else {
            vt_sleep(&poller->order, STAND, tidy_up(poller) ? 0 : RETRY_NS);
        }
    }
    return NULL;
}

/* Starting */

/* Returns false if the caller's own CPU is the only one to be had. */
static bool choose_cpus(const struct virtine_pool *pool, int callers_cpu, cpu_set_t *cpus)
{
    *cpus = pool->poll_cpus;
    CPU_CLR((size_t)callers_cpu, cpus);
    if (CPU_COUNT(cpus) > 0)
        return true;
    *cpus = pool->poll_cpus;
    return false;
}

static bool start(struct vt_poller *poller, struct virtine_error *error)
{
    struct virtine_pool *pool = poller->pool;
    int cpu = sched_getcpu();
    cpu_set_t cpus;
    bool apart = choose_cpus(pool, cpu, &cpus);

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
    poller->probe_core = is_auto(poller);
    begin_turn(poller);
    if (!apart)
        ask_to_end_turn(poller);
    return true;
}

void vt_poller_summon(struct virtine_pool *pool)
{
    struct vt_poller *idle = NULL;
    struct virtine_error ignored; /* direct calls go on working */
    cpu_set_t cpus;

    for (unsigned i = pool->poller_count; i-- > 0;) {
        unsigned state = pool->pollers[i].state;

        if (state == COMING)
            return;
        if (state == IDLE)
            idle = &pool->pollers[i];
    }
    if (idle == NULL || pthread_mutex_trylock(&idle->slot.lock) != 0)
        return;
    if (!idle->in_turn && !(choose_cpus(pool, sched_getcpu(), &cpus) && start(idle, &ignored)))
        vt_pace_core_was_busy(&pool->pace);
    pthread_mutex_unlock(&idle->slot.lock);
}

/* Calls */

static bool is_polling(const struct vt_poller *poller)
{
    return poller->in_turn && !poller->ending && poller->order == RUN;
}

/* Gives up the slot. The next turn comes sooner than a direct call, on a cold virtine, would end.
 */
static void wait_for_next_turn(struct vt_poller *poller)
{
    uint64_t deadline = poller->call_start + microseconds(poller, CHANGE_OF_TURN_US);

    vt_pace_core_was_free(&poller->pool->pace);
    poller->carry_on = true;
    ask_to_end_turn(poller);
    pthread_mutex_unlock(&poller->slot.lock);
    while (poller->state == COMING && vt_now() < deadline)
        __builtin_ia32_pause();
}

static bool try_take(struct vt_poller *poller, pthread_t self)
{
    while (poller->state == POLLING && pthread_mutex_trylock(&poller->slot.lock) == 0) {
        poller->call_start = vt_now();
        if (!is_polling(poller)) {
            pthread_mutex_unlock(&poller->slot.lock);
            break;
        }
        if (!turn_is_over(poller)) {
            atomic_store_explicit(&poller->slot.last_holder, self, memory_order_relaxed);
            return true;
        }
        wait_for_next_turn(poller);
    }
    return false;
}

struct vt_poller *vt_poller_try(struct virtine_pool *pool)
{
    struct vt_poller *end = pool->pollers + pool->poller_count, *poller;
    pthread_t self = pthread_self();

    for (poller = pool->pollers; poller < end; poller++) {
        if (pthread_equal(poller->slot.last_holder, self) && try_take(poller, self))
            return poller;
    }
    for (poller = pool->pollers; poller < end; poller++) {
        if (try_take(poller, self))
            return poller;
    }
    return NULL;
}

/* A pool that always polls has at least one poller. */
static struct vt_poller *lock_any(struct virtine_pool *pool)
{
    static atomic_uint next_queue;
    struct vt_poller *poller;
    unsigned count = 0;

    do {
        poller = &pool->pollers[count++];
        if (pthread_mutex_trylock(&poller->slot.lock) == 0)
            return poller;
    } while (count < pool->poller_count);
    poller = &pool->pollers[next_queue++ % count];
    pthread_mutex_lock(&poller->slot.lock);
    return poller;
}

struct vt_poller *vt_poller_take(struct virtine_pool *pool, struct virtine_error *error)
{
    struct vt_poller *poller = vt_poller_try(pool);

    if (poller != NULL)
        return poller;
    poller = lock_any(pool);
    poller->call_start = vt_now();
    if (poller->in_turn && (!is_polling(poller) || turn_is_over(poller)))
        finish_turn(poller, VIRTINE_OK);
    if (poller->in_turn || start(poller, error)) {
        poller->call_start = vt_now();
        return poller;
    }
    pthread_mutex_unlock(&poller->slot.lock);
    return NULL;
}

/* Another task has the poller's core, and may keep it for a scheduler slice. The caller is about
 * to sleep, so its own core is free to finish the call. */
static void lend_core(struct vt_poller *poller)
{
    cpu_set_t here;

    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
    ask_to_end_turn(poller);
    pthread_setaffinity_np(poller->thread, sizeof here, &here);
    poller->avoided_cpu = -1;
    vt_pace_core_was_busy(&poller->pool->pace);
}

struct vigil {
    uint64_t start, next_check, cpu_ns;
    unsigned stalled_checks;
    bool resumed;
};

/* Stops spinning if that has become useless. */
static void check_on_thread(struct vt_poller *poller, struct vigil *vigil, uint64_t now)
{
    uint64_t cpu_ns = vt_clock_ns(poller->slot.clock);

    vigil->stalled_checks = cpu_ns == vigil->cpu_ns ? vigil->stalled_checks + 1 : 0;
    vigil->cpu_ns = cpu_ns;
    vigil->next_check = now + microseconds(poller, CHECK_US);
    if (vigil->stalled_checks >= STALLED_CHECKS) {
        if (is_auto(poller))
            lend_core(poller);
        wait_until_stopped(poller);
    } else if (now - vigil->start > microseconds(poller, LONGEST_SPIN_US)) {
        wait_until_stopped(poller);
    }
}

/* An honest guest may have parked just before the post, or while it waited for input. That can
 * happen once. */
static bool resume(struct vt_poller *poller, struct vigil *vigil, struct virtine_error *error)
{
    if (poller->stop_cause.status != VIRTINE_OK) {
        *error = poller->stop_cause;
        return false;
    }
    if (vigil->resumed)
        return vt_fail_unanswered(error);
    vigil->resumed = true;
    vigil->next_check = vt_now() + microseconds(poller, WAKING_US);
    give_order(poller, RUN);
    return true;
}

bool vt_poller_await(struct vt_poller *poller, struct vt_transfer *transfer, uint32_t *kind,
                     struct virtine_error *error)
{
    const struct vt_vm *vm = poller->slot.vm;
    uint64_t now = vt_now();
    struct vigil vigil = {
        .start = now,
        .next_check = now + microseconds(poller, poller->calls == 0 ? WAKING_US : CHECK_US),
    };

    for (unsigned spin = 1; !vt_vm_replied(vm, kind); spin++) {
        if (!vt_transfer_take(transfer, error))
            return false;
        __builtin_ia32_pause();
        if (spin % 8 != 0)
            continue;
        now = vt_now();
        if (poller->order != RUN) {
            if (!vt_vm_replied(vm, kind) && !resume(poller, &vigil, error))
                return false;
        } else if (poller->ending) {
            wait_until_stopped(poller);
        } else if (now > vigil.next_check) {
            check_on_thread(poller, &vigil, now);
        }
    }
    __builtin_ia32_lfence(); /* or the CPU runs ahead, and takes the results from under the guest */
    poller->busy += now - vigil.start;
    return true;
}

void vt_poller_release(struct vt_poller *poller, enum virtine_status status)
{
    struct vt_vm *vm = poller->slot.vm;

    poller->calls++;
    if (status != VIRTINE_OK)
        vt_vm_halt(vm);
    if (status != VIRTINE_OK || poller->ending)
        finish_turn(poller, status);
    else if (!vm->mould->config.self_cleaning)
        vt_restore_under_guest(&vm->memory, &vm->mould->snapshot);
    pthread_mutex_unlock(&poller->slot.lock);
}

void vt_poller_stop(struct vt_poller *poller)
{
    if (!poller->has_thread)
        return;
    pthread_mutex_lock(&poller->slot.lock);
    if (poller->in_turn)
        finish_turn(poller, VIRTINE_OK);
    give_order(poller, QUIT);
    pthread_mutex_unlock(&poller->slot.lock);
    pthread_join(poller->thread, NULL);
}
