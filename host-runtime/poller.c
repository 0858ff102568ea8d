/* Which poller a call gets, and when a turn ends. */
#include "restore.h"
#include "turn.h"

#define TURN_US 9500
#define CHANGE_OF_TURN_US 100

static bool turn_is_over(const struct vt_poller *poller)
{
    return poller->call_start - poller->turn_start > vt_turn_ticks(poller, TURN_US);
}

void vt_poller_summon(struct virtine_pool *pool)
{
    struct vt_poller *idle = NULL;
    struct virtine_error ignored; /* direct calls go on working */
    cpu_set_t cpus;

    for (unsigned i = pool->poller_count; i-- > 0;) {
        unsigned state = pool->pollers[i].state;

        if (state == VT_COMING)
            return;
        if (state == VT_IDLE)
            idle = &pool->pollers[i];
    }
    if (idle == NULL || pthread_mutex_trylock(&idle->slot.lock) != 0)
        return;
    if (!idle->in_turn &&
        !(vt_turn_choose_cpus(pool, sched_getcpu(), &cpus) && vt_turn_start(idle, &ignored)))
        vt_pace_core_was_busy(&pool->pace);
    pthread_mutex_unlock(&idle->slot.lock);
}

static bool is_polling(const struct vt_poller *poller)
{
    return poller->in_turn && !poller->ending && poller->order == VT_RUN;
}

/* Gives up the slot. The next turn comes sooner than a direct call, on a cold virtine, would end.
 */
static void wait_for_next_turn(struct vt_poller *poller)
{
    uint64_t deadline = poller->call_start + vt_turn_ticks(poller, CHANGE_OF_TURN_US);

    vt_pace_core_was_free(&poller->pool->pace);
    poller->carry_on = true;
    vt_turn_ask_to_end(poller);
    pthread_mutex_unlock(&poller->slot.lock);
    while (poller->state == VT_COMING && vt_now() < deadline)
        __builtin_ia32_pause();
}

static bool try_take(struct vt_poller *poller, pthread_t self)
{
    while (poller->state == VT_POLLING && pthread_mutex_trylock(&poller->slot.lock) == 0) {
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
        vt_turn_finish(poller, VIRTINE_OK);
    if (poller->in_turn || vt_turn_start(poller, error)) {
        poller->call_start = vt_now();
        return poller;
    }
    pthread_mutex_unlock(&poller->slot.lock);
    return NULL;
}

void vt_poller_release(struct vt_poller *poller, enum virtine_status status)
{
    struct vt_vm *vm = poller->slot.vm;

    poller->calls++;
    if (status != VIRTINE_OK)
        vt_vm_halt(vm);
    if (status != VIRTINE_OK || poller->ending)
        vt_turn_finish(poller, status);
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
        vt_turn_finish(poller, VIRTINE_OK);
    vt_turn_order(poller, VT_QUIT);
    pthread_mutex_unlock(&poller->slot.lock);
    pthread_join(poller->thread, NULL);
}
