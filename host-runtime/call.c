/* One call, from the caller's arguments to its results, over either crossing. */
#include <errno.h>

#include "hypercall.h"
#include "pages.h"
#include "pool.h"
#include "restore.h"

/* A polled guest starts on the first bytes of a stream while the rest is copied. */
#define STREAM_HEAD VT_PAGE
#define STREAM_PIECE (4 * VT_PAGE)

struct call {
    unsigned entry;
    struct vt_transfer transfer;
    struct vt_slot *slot;
    struct vt_poller *poller; /* NULL when the crossing is direct */
    struct virtine_error *error;
};

static bool post(struct call *call)
{
    struct vt_vm *vm = call->slot->vm;

    vm->call_id[0]++;
    if (!vt_transfer_begin(&call->transfer, &vm->memory.areas[VT_AREA_WINDOW],
                           (uint32_t)vm->call_id[0], call->poller != NULL ? STREAM_HEAD : SIZE_MAX,
                           call->error))
        return false;
    vm->window->entry = call->entry;
    vm->window->call_id[0] = vm->call_id[0];
    vm->window->call_id[1] = vm->call_id[1];
    vt_vm_post(vm);
    while (vt_transfer_feed(&call->transfer, STREAM_PIECE)) {
        if (!vt_transfer_take(&call->transfer, call->error))
            return false;
    }
    return true;
}

static bool await_reply(struct call *call, bool first, uint32_t *kind)
{
    struct vt_vm *vm = call->slot->vm;

    if (call->poller != NULL)
        return vt_poller_await(call->poller, &call->transfer, kind, call->error);
    return (first ? vt_vm_run(vm, call->error) : vt_vm_resume(vm, call->error)) &&
           (vt_vm_replied(vm, kind) || vt_fail_unanswered(call->error));
}

static bool serve_hypercalls(struct call *call, uint32_t kind)
{
    struct vt_hypercalls hypercalls = {.args = call->transfer.args, .count = call->transfer.count};
    struct vt_vm *vm = call->slot->vm;
    int cancel_state;
    bool going = true;

    /* A thread cancelled in a handler's read() would keep the virtine for ever. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (going && kind != VIRTINE_REPLY_DONE) {
        going = vt_hypercall_serve(&hypercalls, vm, kind, call->error);
        if (going) {
            vt_vm_post(vm);
            going = await_reply(call, false, &kind);
        }
    }
    vt_hypercalls_end(&hypercalls, vm);
    pthread_setcancelstate(cancel_state, NULL);
    return going;
}

static void name_entry(const struct call *call)
{
    const char *name = vt_image_entry_name(&call->slot->vm->mould->image, call->entry);
    struct virtine_error cause = *call->error;

    vt_set_error(call->error, cause.status, "%s: %s", name != NULL ? name : "start-up",
                 cause.message);
}

static bool cross(struct call *call)
{
    uint32_t kind;

    if (!post(call) || !await_reply(call, true, &kind) ||
        (kind != VIRTINE_REPLY_DONE && !serve_hypercalls(call, kind)) ||
        !vt_transfer_finish(&call->transfer, call->error)) {
        vt_transfer_retract(&call->transfer);
        if (vt_is_guests_fault(call->error->status))
            name_entry(call);
        return false;
    }
    call->error->status = VIRTINE_OK;
    return true;
}

static void count_success(const struct call *call)
{
    VT_COUNT(call->slot, calls, 1);
    VT_COUNT(call->slot, bytes, call->transfer.fed);
}

static bool call_polled(struct call *call, struct vt_poller *poller)
{
    bool done;

    call->poller = poller;
    call->slot = &poller->slot;
    VT_COUNT(call->slot, polled, 1);
    done = cross(call);
    if (done) {
        vt_transfer_wipe(&call->transfer);
        count_success(call);
    }
    vt_poller_release(poller, call->error->status);
    return done;
}

/* Returns with the slot held. It has a virtine, not yet restored, unless the call failed. */
static bool run_direct(struct virtine_pool *pool, struct call *call)
{
    unsigned usual_count = pool->mould.config.max_virtines;
    size_t window_size = VT_WINDOW_SIZE;
    bool done;

    if (call->transfer.size <= window_size) {
        call->slot = vt_slot_take(pool->slots, usual_count);
    } else {
        call->slot = vt_slot_take(pool->slots + usual_count, pool->slot_count - usual_count);
        window_size = vt_round_up(call->transfer.size, (size_t)2 << 20);
    }
    call->poller = NULL;
    if (!vt_slot_prepare(call->slot, &pool->mould, window_size, call->error))
        return false;
    vt_keeper_watch(&pool->keeper, call->slot, pthread_self(), call->transfer.size);
    done = cross(call);
    vt_keeper_unwatch(call->slot);
    if (done)
        call->slot->vm->extent = vt_transfer_extent(&call->transfer);
    else
        vt_slot_empty(call->slot, call->error->status);
    return done;
}

static bool call_direct(struct virtine_pool *pool, struct call *call)
{
    uint64_t start = vt_now();
    bool done = run_direct(pool, call);
    bool leave_to_keeper = done && pool->mould.config.clean_in_background;

    VT_COUNT(call->slot, direct, done || vt_is_guests_fault(call->error->status));
    if (done)
        count_success(call);
    if (leave_to_keeper)
        call->slot->unrestored = true;
    else if (done)
        vt_slot_restore(call->slot);
    pthread_mutex_unlock(&call->slot->lock);
    if (leave_to_keeper)
        vt_keeper_ring(&pool->keeper);

    if (pool->poller_count > 0 && pool->mould.config.crossing == VIRTINE_AUTO &&
        call->transfer.size <= VT_WINDOW_SIZE) {
        vt_pace_note(&pool->pace, start, 1, vt_now() - start);
        if (vt_pace_wants_polling(&pool->pace))
            vt_poller_summon(pool);
    }
    return done;
}

/* Needs the boot lock. */
static bool call_and_snapshot(struct virtine_pool *pool, struct call *call)
{
    bool done = run_direct(pool, call);

    if (done) {
        vt_process_lock();
        vt_snapshot_take(&pool->mould.snapshot, &call->slot->vm->memory);
        pool->pace.ticks_per_ms = vt_vm_ticks_per_ms(call->slot->vm);
        pool->booted = true;
        vt_process_unlock();
        vt_vm_restore(call->slot->vm);
    }
    pthread_mutex_unlock(&call->slot->lock);
    return done;
}

/* Needs the boot lock. */
static bool boot(struct virtine_pool *pool, struct virtine_error *error)
{
    struct call call = {.entry = VIRTINE_ENTRY_BOOT, .error = error};

    return pool->booted ||
           (vt_transfer_plan(&call.transfer, NULL, 0, error) && call_and_snapshot(pool, &call));
}

static bool get_ready(struct virtine_pool *pool, struct virtine_error *error)
{
    bool ready;

    if (!vt_pool_equip(pool, error))
        return false;
    pthread_mutex_lock(&pool->boot_lock);
    ready = boot(pool, error);
    if (ready)
        pool->called = pool->here->ready = true;
    pthread_mutex_unlock(&pool->boot_lock);
    return ready;
}

static bool plan(const struct virtine_pool *pool, struct call *call, const struct virtine_arg *args,
                 unsigned count)
{
    if (call->entry >= pool->mould.image.entry_count)
        return vt_fail(call->error, VIRTINE_BAD_CALL, "the image has no entry point number %u",
                       call->entry);
    return vt_transfer_plan(&call->transfer, args, count, call->error);
}

static bool route(struct virtine_pool *pool, struct call *call)
{
    struct vt_poller *poller;

    if (pool->poller_count == 0 || call->transfer.size > VT_WINDOW_SIZE)
        return call_direct(pool, call);
    if (pool->mould.config.crossing == VIRTINE_POLLED)
        return (poller = vt_poller_take(pool, call->error)) != NULL && call_polled(call, poller);
    poller = vt_poller_try(pool);
    return poller != NULL ? call_polled(call, poller) : call_direct(pool, call);
}

bool virtine_call(struct virtine_pool *pool, unsigned entry, const struct virtine_arg *args,
                  unsigned count, struct virtine_error *error)
{
    int callers_errno = errno;
    struct call call;
    bool done;

    call.entry = entry;
    call.error = error;
    done = plan(pool, &call, args, count) && (pool->here->ready || get_ready(pool, error)) &&
           route(pool, &call);
    errno = callers_errno;
    return done;
}

bool virtine_snapshot(struct virtine_pool *pool, unsigned entry, const struct virtine_arg *args,
                      unsigned count, struct virtine_error *error)
{
    struct call call = {.entry = entry, .error = error};
    bool done;

    if (!plan(pool, &call, args, count) || !vt_pool_equip(pool, error))
        return false;
    pthread_mutex_lock(&pool->boot_lock);
    if (pool->called)
        done = vt_fail(error, VIRTINE_BAD_CALL, "a snapshot must come before the first call");
    else
        done = boot(pool, error) && call_and_snapshot(pool, &call);
    /* The other virtines, if there are any, still hold the snapshot before. */
    for (struct vt_slot *slot = pool->slots; done && slot < pool->slots + pool->slot_count;
         slot++) {
        pthread_mutex_lock(&slot->lock);
        if (slot != call.slot && slot->vm != NULL)
            vt_slot_empty(slot, VIRTINE_OK);
        pthread_mutex_unlock(&slot->lock);
    }
    pthread_mutex_unlock(&pool->boot_lock);
    return done;
}
