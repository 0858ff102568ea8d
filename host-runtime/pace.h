/* When `auto` polls: while calls come fast, and a core has not lately turned out to be busy.
 *
 * Times are in ticks of the time-stamp counter. Threads update this without a lock; a lost update
 * only delays a decision.
 */
#ifndef VT_PACE_H
#define VT_PACE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct vt_pace {
    uint64_t ticks_per_ms;
    /* Each call pushes this into the future, and the clock catches up. */
    _Atomic uint64_t horizon;
    _Atomic uint64_t backoff, backoff_end;
};

static inline uint64_t vt_now(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uint64_t vt_microseconds(const struct vt_pace *pace, uint64_t count)
{
    return pace->ticks_per_ms * count / 1000;
}

/* Takes note of `calls` calls since `start`, which together ran for `busy`. Returns whether they
 * came fast enough to keep a poller going. */
bool vt_pace_note(struct vt_pace *pace, uint64_t start, uint64_t calls, uint64_t busy);

bool vt_pace_wants_polling(const struct vt_pace *pace);

/* How long a guest polls in vain before it parks. */
uint64_t vt_pace_patience(const struct vt_pace *pace);

/* A poller had to share its core, or had one to itself for a whole turn. */
void vt_pace_core_was_busy(struct vt_pace *pace);
void vt_pace_core_was_free(struct vt_pace *pace);

#endif
