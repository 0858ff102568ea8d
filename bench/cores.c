#include "cores.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "timing.h"

#define NEAR_LIMIT_NS 250
#define BATCHES 9
#define TRIPS_IN_BATCH 32

/* A line for each direction, as in a virtine's window. */
struct rally {
    _Alignas(128) atomic_uint request;
    _Alignas(128) atomic_uint reply;
    _Alignas(128) double trip_ns[BATCHES];
};

static void await(const atomic_uint *line, unsigned value)
{
    while (atomic_load_explicit(line, memory_order_acquire) != value)
        __builtin_ia32_pause();
}

static void *answer(void *argument)
{
    struct rally *rally = argument;

    for (unsigned trip = 1; trip <= BATCHES * TRIPS_IN_BATCH; trip++) {
        await(&rally->request, trip);
        atomic_store_explicit(&rally->reply, trip, memory_order_release);
    }
    return NULL;
}

static void *ask(void *argument)
{
    struct rally *rally = argument;

    for (unsigned batch = 0, trip = 1; batch < BATCHES; batch++) {
        double start = wall_ns();

        for (unsigned i = 0; i < TRIPS_IN_BATCH; i++, trip++) {
            atomic_store_explicit(&rally->request, trip, memory_order_release);
            await(&rally->reply, trip);
        }
        rally->trip_ns[batch] = (wall_ns() - start) / TRIPS_IN_BATCH;
    }
    return NULL;
}

static pthread_t start_on(int cpu, void *(*function)(void *), struct rally *rally)
{
    pthread_attr_t attributes;
    pthread_t thread;
    cpu_set_t only;

    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if ((errno = pthread_attr_init(&attributes)) != 0 ||
        (errno = pthread_attr_setaffinity_np(&attributes, sizeof only, &only)) != 0 ||
        (errno = pthread_create(&thread, &attributes, function, rally)) != 0)
        err(EXIT_FAILURE, "starting a thread on CPU %d", cpu);
    pthread_attr_destroy(&attributes);
    return thread;
}

double core_round_trip_ns(void)
{
    struct rally rally = {0};
    cpu_set_t allowed;
    pthread_t answering, asking;
    int cpus[2], found = 0, here;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        err(EXIT_FAILURE, "sched_getaffinity");
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = cpu;
    }
    if (found < 2)
        return 0;

    /* A thread that began to spin on our own CPU would delay the start of its partner. */
    here = sched_getcpu() == cpus[1];
    answering = start_on(cpus[!here], answer, &rally);
    asking = start_on(cpus[here], ask, &rally);
    pthread_join(asking, NULL);
    pthread_join(answering, NULL);
    return quantile(rally.trip_ns, BATCHES, 0.5);
}

enum distance core_distance(double before_ns, double after_ns)
{
    if (before_ns == 0 || (before_ns < NEAR_LIMIT_NS) != (after_ns < NEAR_LIMIT_NS))
        return UNSURE;
    return before_ns < NEAR_LIMIT_NS ? NEAR : FAR;
}

const char *core_distance_name(enum distance distance)
{
    return (const char *[]){[NEAR] = "near", [FAR] = "far", [UNSURE] = "unsure"}[distance];
}
