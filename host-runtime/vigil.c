/* Waiting for a polled guest's reply, and what to do when it does not come at once. */
#include "turn.h"

/* A caller that has waited this long looks whether the poller's thread is getting CPU time. */
#define CHECK_US 30
#define STALLED_CHECKS 2
#define WAKING_US 300
/* Past this, an exit costs the call nothing to speak of, and the caller sleeps. */
#define LONGEST_SPIN_US 3000

/* Another task has the poller's core, and may keep it for a scheduler slice. The caller is about
 * to sleep, so its own core is free to finish the call. */
static void lend_core(struct vt_poller *poller)
{
    cpu_set_t here;

    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
    vt_turn_ask_to_end(poller);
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
    vigil->next_check = now + vt_turn_ticks(poller, CHECK_US);
    if (vigil->stalled_checks >= STALLED_CHECKS) {
        if (poller->pool->mould.config.crossing == VIRTINE_AUTO)
            lend_core(poller);
        vt_turn_wait_until_stopped(poller);
    } else if (now - vigil->start > vt_turn_ticks(poller, LONGEST_SPIN_US)) {
        vt_turn_wait_until_stopped(poller);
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
    vigil->next_check = vt_now() + vt_turn_ticks(poller, WAKING_US);
    vt_turn_order(poller, VT_RUN);
    return true;
}

bool vt_poller_await(struct vt_poller *poller, struct vt_transfer *transfer, uint32_t *kind,
                     struct virtine_error *error)
{
    const struct vt_vm *vm = poller->slot.vm;
    uint64_t now = vt_now();
    struct vigil vigil = {
        .start = now,
        .next_check = now + vt_turn_ticks(poller, poller->calls == 0 ? WAKING_US : CHECK_US),
    };

    for (unsigned spin = 1; !vt_vm_replied(vm, kind); spin++) {
        if (!vt_transfer_take(transfer, error))
            return false;
        __builtin_ia32_pause();
        if (spin % 8 != 0)
            continue;
        now = vt_now();
        if (poller->order != VT_RUN) {
            if (!vt_vm_replied(vm, kind) && !resume(poller, &vigil, error))
                return false;
        } else if (poller->ending) {
            vt_turn_wait_until_stopped(poller);
        } else if (now > vigil.next_check) {
            check_on_thread(poller, &vigil, now);
        }
    }
    __builtin_ia32_lfence(); /* or the CPU runs ahead, and takes the results from under the guest */
    poller->busy += now - vigil.start;
    return true;
}
