#include "turn.h"

#include <err.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../timing.h"

#define WARM_UP_NS 2e6 /* long enough for `auto` to begin polling */
#define SETTLE_NS 1e6  /* and for it to stop */
#define BATCH_NS 20e3  /* between looks at the clock */
#define STALL_NS 1e6
#define MAX_SINGLE_CALLS 1000

struct worker {
    pthread_t thread;
    const struct plan *plan;
    struct session *session;
    double warm_until;

    double start, end, longest_ns;
    uint64_t timed_calls;
    unsigned stalls;
    size_t single_count;
    double single_ns[MAX_SINGLE_CALLS];
};

static void rest(const struct plan *plan)
{
    if (plan->pause_ns > 0)
        sleep_ns(plan->pause_ns);
}

/* Returns how many calls to make between looks at the clock. */
static uint64_t warm_up(const struct worker *worker)
{
    uint64_t batch = 1;
    double before;

    while ((before = wall_ns()) < worker->warm_until) {
        session_run(worker->session, batch);
        rest(worker->plan);
        if (wall_ns() - before < BATCH_NS / 2)
            batch *= 2;
    }
    return batch;
}

static void time_batches(struct worker *worker, uint64_t batch)
{
    double now = worker->start = wall_ns();

    do {
        double before = now;

        session_run(worker->session, batch);
        rest(worker->plan);
        now = wall_ns();
        worker->timed_calls += batch;
        worker->longest_ns = fmax(worker->longest_ns, now - before);
        worker->stalls += now - before > STALL_NS;
    } while (now < worker->warm_until + worker->plan->turn_ns);
    worker->end = now;
}

static void time_single_calls(struct worker *worker)
{
    double now;

    do {
        double before = wall_ns();

        session_run(worker->session, 1);
        now = wall_ns();
        worker->single_ns[worker->single_count++] = now - before;
        rest(worker->plan);
    } while (worker->single_count < MAX_SINGLE_CALLS &&
             now < worker->end + worker->plan->turn_ns / 4);
}

static void *work(void *argument)
{
    time_batches(argument, warm_up(argument));
    time_single_calls(argument);
    return NULL;
}

static void run_workers(struct worker *workers, unsigned count)
{
    const double warm_until = wall_ns() + WARM_UP_NS;

    for (unsigned i = 0; i < count; i++)
        workers[i].warm_until = warm_until;
    for (unsigned i = 1; i < count; i++) {
        if ((errno = pthread_create(&workers[i].thread, NULL, work, &workers[i])) != 0)
            err(EXIT_FAILURE, "starting a thread");
    }
    work(&workers[0]);
    for (unsigned i = 1; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}

static struct turn summarise(const struct worker *workers, unsigned count, double cpu)
{
    double *single_ns = allocate(count * sizeof workers->single_ns);
    double start = INFINITY, end = 0, timed_calls = 0, all_calls = 0;
    struct turn turn = {0};
    size_t singles = 0;

    for (const struct worker *worker = workers; worker < workers + count; worker++) {
        start = fmin(start, worker->start);
        end = fmax(end, worker->end);
        timed_calls += (double)worker->timed_calls;
        all_calls += (double)worker->session->calls;
        turn.longest_ns = fmax(turn.longest_ns, worker->longest_ns);
        turn.stalls += worker->stalls;
        memcpy(single_ns + singles, worker->single_ns, worker->single_count * sizeof *single_ns);
        singles += worker->single_count;
    }
    turn.call_ns = (end - start) / timed_calls;
    turn.cpu_ns = cpu / all_calls;
    turn.p50_ns = quantile(single_ns, singles, 0.5);
    turn.p99_ns = quantile(single_ns, singles, 0.99);
    free(single_ns);
    return turn;
}

static double polled_share(const struct peer *peer, struct crossings before)
{
    const struct crossings after = peer->kind->crossings(peer->state);
    const uint64_t polled = after.polled - before.polled;
    const uint64_t all = polled + after.direct - before.direct;

    if (all == 0)
        errx(EXIT_FAILURE, "%s never called a virtine", peer->label);
    return (double)polled / (double)all;
}

struct turn take_turn(const struct plan *plan, struct session **sessions, struct session *judge)
{
    const struct peer *peer = sessions[0]->peer;
    struct worker *workers = allocate(plan->threads * sizeof *workers);
    struct crossings before = {0};
    struct turn turn;
    double cpu;

    for (unsigned i = 0; i < plan->threads; i++) {
        workers[i].plan = plan;
        workers[i].session = sessions[i];
        session_restart(sessions[i]);
    }
    if (peer->kind->crossings != NULL)
        before = peer->kind->crossings(peer->state);

    cpu = cpu_ns();
    run_workers(workers, plan->threads);
    /* The kernel adds up another thread's time only when that thread stops. */
    if (peer->kind->crossings != NULL)
        sleep_ns(SETTLE_NS);
    turn = summarise(workers, plan->threads, cpu_ns() - cpu);

    if (peer->kind->crossings != NULL)
        turn.polled = polled_share(peer, before);
    for (unsigned i = 0; i < plan->threads; i++)
        session_check(sessions[i], judge);
    free(workers);
    return turn;
}
