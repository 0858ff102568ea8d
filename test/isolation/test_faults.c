/* Whatever a guest does wrong, the caller gets an error, and nothing else happens. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "faulty.h"
#include "harness.h"

#define STREAM_SIZE 20000
#define ROUNDS (30000000 / slowdown()) /* about a tenth of the time limit */
#define UNTOUCHED 0x5a
#define TIME_LIMIT_MS (slowdown() > 1 ? 500U : 100U)

static const struct case_ {
    const char *function;
    enum virtine_status status;
    const char *words;
    bool named;
} cases[] = {
#define CASE(function, ...) {#function, __VA_ARGS__},
    MISDEEDS(CASE)};

struct buffers {
    unsigned char plain[PLAIN_SIZE], in[STREAM_SIZE], out[STREAM_SIZE], beyond[STREAM_SIZE];
    struct virtine_stream stream;
};

static struct buffers *clean_buffers(void)
{
    static struct buffers buffers;

    memset(&buffers, UNTOUCHED, sizeof buffers);
    buffers.stream =
        (struct virtine_stream){buffers.in, STREAM_SIZE, buffers.out, STREAM_SIZE, .overlap = true};
    return &buffers;
}

static int64_t check_hypercall(struct virtine_hypercall *call, void *served)
{
    assert_int_equal(call->number, ALLOWED_HYPERCALL);
    assert_int_equal(call->size, PLAIN_SIZE);
    return ++*(unsigned *)served;
}

static struct virtine_route open_faulty(enum virtine_crossing crossing, unsigned *served)
{
    return open_route((struct virtine_config){
        .crossing = crossing,
        .memory_size = 65536,
        .stack_size = 32768,
        .time_limit_ms = TIME_LIMIT_MS,
        .hypercalls = VIRTINE_ALLOW(ALLOWED_HYPERCALL),
        .handler = check_hypercall,
        .user = served,
    });
}

static void assert_next_call_works(struct virtine_route *route)
{
    struct buffers *buffers = clean_buffers();

    misbehave(route, MISDEED_NONE, 0, buffers->plain, &buffers->stream);
    assert_succeeded(*route);
    assert_true(is_all(buffers->plain, PLAIN_SIZE, OUTPUT_BYTE));
    assert_true(is_all(buffers->out, STREAM_SIZE, OUTPUT_BYTE));
}

static void assert_no_output(const struct buffers *buffers)
{
    assert_int_equal(buffers->stream.out_size, 0);
    assert_true(is_all(buffers->plain, PLAIN_SIZE, UNTOUCHED));
    assert_null(memchr(buffers->out, OUTPUT_BYTE, STREAM_SIZE));
    assert_true(is_all(buffers->beyond, STREAM_SIZE, UNTOUCHED));
}

static void each_misdeed_gives_its_cause_and_no_output_and_the_next_call_works(void **state)
{
    struct virtine_route route = open_faulty(CROSSING, NULL);
    unsigned wrong = 0;

    for (enum misdeed misdeed = 0; misdeed < MISDEED_NONE; misdeed++) {
        const struct case_ *expected = &cases[misdeed];
        struct buffers *buffers = clean_buffers();
        char place[64];

        misbehave(&route, misdeed, (uintptr_t)buffers->beyond, buffers->plain, &buffers->stream);
        snprintf(place, sizeof place, "in %s()", expected->function);
        if (route.error.status != expected->status ||
            strncmp(route.error.message, "misbehave: ", strlen("misbehave: ")) != 0 ||
            strstr(route.error.message, expected->words) == NULL ||
            (expected->named && strstr(route.error.message, place) == NULL)) {
            print_error("%s gave status %d, \"%s\"\n", expected->function, route.error.status,
                        route.error.status != VIRTINE_OK ? route.error.message : "");
            wrong++;
            continue;
        }
        assert_no_output(buffers);
        assert_next_call_works(&route);
    }
    assert_int_equal(wrong, 0);
    assert_int_equal(virtine_pool_counters(route.pool).faults, MISDEED_NONE);
    virtine_pool_close(route.pool);
}

/* A flickering guest does not serve again, so its turn must end before the next call. */
static void wait_for_new_turn(struct virtine_pool *pool, uint64_t turns)
{
    while (virtine_pool_counters(pool).restores + virtine_pool_counters(pool).faults < turns)
        usleep(200);
}

static void a_stream_that_changes_while_it_is_read_is_taken_whole_or_refused(void **state)
{
    struct virtine_route route = open_faulty(VIRTINE_POLLED, NULL);

    (void)state;
    for (unsigned round = 0; round < 200 / slowdown(); round++) {
        struct buffers *buffers = clean_buffers();

        wait_for_new_turn(route.pool, round);
        flicker_stream(&route, round % 2, &buffers->stream);
        if (route.error.status == VIRTINE_OK) {
            assert_int_equal(buffers->stream.out_size, STREAM_SIZE);
            assert_true(is_all(buffers->out, STREAM_SIZE, OUTPUT_BYTE));
            assert_true(is_all(buffers->beyond, STREAM_SIZE, UNTOUCHED));
        } else {
            assert_failed(route.error, VIRTINE_BAD_REPLY, "false length or place");
            assert_no_output(buffers);
        }
    }
    virtine_pool_close(route.pool);
}

static void a_hypercall_that_changes_while_it_is_read_is_judged_as_it_is_served(void **state)
{
    unsigned served = 0;
    struct virtine_route route = open_faulty(VIRTINE_POLLED, &served);

    (void)state;
    for (unsigned round = 0; round < 200 / slowdown() || served == 0; round++) {
        flicker_hypercall(&route, round % 2);
        if (route.error.status != VIRTINE_ABORTED)
            assert_int_equal(route.error.status, round % 2 ? VIRTINE_DENIED : VIRTINE_BAD_REPLY);
    }
    virtine_pool_close(route.pool);
}

static void runaway_with_every_signal_blocked(enum virtine_crossing crossing)
{
    struct sigaction before[NSIG] = {0}, after;
    struct buffers *buffers = clean_buffers();
    struct virtine_route route;
    sigset_t signals;

    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);
    sigfillset(&signals);
    sigdelset(&signals, SIGALRM);
    sigprocmask(SIG_SETMASK, &signals, NULL);

    route = open_faulty(crossing, NULL);
    misbehave(&route, MISDEED_loop_for_ever, 0, buffers->plain, &buffers->stream);
    assert_failed(route.error, VIRTINE_TIMEOUT, "time limit");
    for (int number = 1; number < NSIG; number++) {
        if (sigaction(number, NULL, &after) == 0)
            assert_ptr_equal(after.sa_handler, before[number].sa_handler);
    }
    sigpending(&signals);
    assert_true(sigisemptyset(&signals));
}

static void a_runaway_is_stopped_without_a_signal(void **state)
{
    run_in_child(runaway_with_every_signal_blocked, CROSSING);
}

static volatile sig_atomic_t continued;

static void note_continuing(int number)
{
    continued = number;
}

static void a_process_that_is_stopped_and_continued_is_no_runaway(void **state)
{
    int ready[2];
    pid_t child;
    char byte;

    assert_int_equal(pipe(ready), 0);
    child = start_child();
    if (child == 0) {
        struct virtine_route route = open_faulty(CROSSING, NULL);

        signal(SIGCONT, note_continuing);
        work(&route, 0);
        assert_int_equal(write(ready[1], "", 1), 1);
        while (!continued) {
            work(&route, ROUNDS);
            assert_succeeded(route);
        }
        _exit(0);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    usleep(100 * TIME_LIMIT_MS);
    kill(child, SIGSTOP);
    usleep(2000 * TIME_LIMIT_MS);
    kill(child, SIGCONT);
    finish_child(child);
}

static unsigned doze_ms;

static void doze(int number)
{
    (void)number;
    poll(NULL, 0, (int)doze_ms);
}

/* The keeper runs on meanwhile, as it does when only the guest's thread has lost its CPU. */
static void deschedule_during_a_call(enum virtine_crossing crossing)
{
    struct virtine_route route = open_faulty(crossing, NULL);
    uint64_t start;

    doze_ms = 2 * TIME_LIMIT_MS;
    work(&route, 0);
    signal(SIGPROF, doze);
    do {
        start = now_ms();
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
        work(&route, ROUNDS);
        assert_succeeded(route);
    } while (now_ms() - start < doze_ms);
}

static void a_guest_that_is_off_its_cpu_is_no_runaway(void **state)
{
    run_in_child(deschedule_during_a_call, CROSSING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH_CROSSINGS(each_misdeed_gives_its_cause_and_no_output_and_the_next_call_works),
        cmocka_unit_test(a_stream_that_changes_while_it_is_read_is_taken_whole_or_refused),
        cmocka_unit_test(a_hypercall_that_changes_while_it_is_read_is_judged_as_it_is_served),
        WITH_BOTH_CROSSINGS(a_runaway_is_stopped_without_a_signal),
        WITH_BOTH_CROSSINGS(a_process_that_is_stopped_and_continued_is_no_runaway),
        WITH_CROSSING(a_guest_that_is_off_its_cpu_is_no_runaway, DIRECT),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
