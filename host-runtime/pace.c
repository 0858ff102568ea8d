#include "pace.h"

/* Calls are fast when the gaps between them average less than this. */
#define FAST_GAP_US 400
/* Polling starts after about 40 such calls, more than a TLS handshake makes in one burst. */
#define LEAD_TO_START_US 16000
/* A steady load may pause for a few scheduler slices, and poll again at once. */
#define MOST_LEAD_US 48000

#define LEAST_PATIENCE_US 500

#define FIRST_BACKOFF_US 1000
#define LAST_BACKOFF_US 500000

#define load(place) atomic_load_explicit(place, memory_order_relaxed)
#define store(place, value) atomic_store_explicit(place, value, memory_order_relaxed)

bool vt_pace_note(struct vt_pace *pace, uint64_t start, uint64_t calls, uint64_t busy)
{
    uint64_t now = vt_now(), horizon = load(&pace->horizon);
    uint64_t earned = calls * vt_microseconds(pace, FAST_GAP_US) + busy;
    uint64_t furthest = now + vt_microseconds(pace, MOST_LEAD_US);

    horizon = (horizon > start ? horizon : start) + earned;
    store(&pace->horizon, horizon < furthest ? horizon : furthest);
    return earned >= now - start;
}

bool vt_pace_wants_polling(const struct vt_pace *pace)
{
    uint64_t now = vt_now();

    return load(&pace->horizon) > now + vt_microseconds(pace, LEAD_TO_START_US) &&
           load(&pace->backoff_end) < now;
}

/* A steady load earns up to 4.5 ms, which outlasts another program's slice on the caller's core, or
 * a signature between two records. */
uint64_t vt_pace_patience(const struct vt_pace *pace)
{
    uint64_t horizon = load(&pace->horizon);
    uint64_t threshold = vt_now() + vt_microseconds(pace, LEAD_TO_START_US);

    return vt_microseconds(pace, LEAST_PATIENCE_US) +
           (horizon > threshold ? (horizon - threshold) / 8 : 0);
}

void vt_pace_core_was_busy(struct vt_pace *pace)
{
    uint64_t backoff = 2 * load(&pace->backoff) + vt_microseconds(pace, FIRST_BACKOFF_US);
    uint64_t most = vt_microseconds(pace, LAST_BACKOFF_US);

    backoff = backoff < most ? backoff : most;
    store(&pace->backoff, backoff);
    store(&pace->backoff_end, vt_now() + backoff);
}

void vt_pace_core_was_free(struct vt_pace *pace)
{
    store(&pace->backoff, load(&pace->backoff) / 2);
}
