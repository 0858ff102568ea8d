/* Settings, threads, forks and the choice of crossing. */
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#define THREADS 12
#define CALLS 50

static void *call_repeatedly(void *pool)
{
    struct virtine_route route = {.pool = pool};
    long amount = gettid();

    for (int call = 0; call < CALLS; call++) {
        if (add_to_global(&route, amount) != SET_UP_VALUE + amount)
            return "a thread got a wrong result";
    }
    return NULL;
}

static void more_threads_than_virtines_each_get_their_own_results(void **state)
{
    struct virtine_route route =
        open_route((struct virtine_config){.crossing = CROSSING, .max_virtines = 2});
    struct virtine_counters counters;
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_repeatedly, route.pool), 0);
    for (int i = 0; i < THREADS; i++) {
        void *complaint;

        pthread_join(threads[i], &complaint);
        assert_null(complaint);
    }
    counters = virtine_pool_counters(route.pool);
    assert_int_equal(counters.calls, THREADS * CALLS);
    assert_int_equal(counters.direct + counters.polled, THREADS * CALLS);
    if (CROSSING != VIRTINE_AUTO)
        assert_int_equal(CROSSING == VIRTINE_DIRECT ? counters.polled : counters.direct, 0);
    virtine_pool_close(route.pool);
}

static void auto_does_not_poll_for_slow_calls(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = VIRTINE_AUTO});

    (void)state;
    for (int call = 0; call < 100; call++) {
        add_to_global(&route, 1);
        usleep(2000);
    }
    assert_int_equal(virtine_pool_counters(route.pool).direct, 100);
    virtine_pool_close(route.pool);
}

static void auto_does_not_poll_on_the_callers_only_cpu(void **state)
{
    struct virtine_route route;
    cpu_set_t all, one;

    (void)state;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    route = open_route((struct virtine_config){.crossing = VIRTINE_AUTO});
    for (int call = 0; call < 500; call++)
        add_to_global(&route, 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_int_equal(virtine_pool_counters(route.pool).direct, 500);
    virtine_pool_close(route.pool);
}

struct identity {
    unsigned char secret[32];
    uint64_t id[2];
};

static struct identity identify(struct virtine_route *route)
{
    struct identity identity = {0};

    read_identity(route, identity.secret, identity.id);
    return identity;
}

static void a_child_has_the_secret_and_call_numbers_of_its_own(void **state)
{
    struct virtine_config config = {.crossing = CROSSING, .secret = true};
    struct virtine_route route = open_route(config), other = open_route(config);
    struct identity first = identify(&route), second = identify(&route),
                    stranger = identify(&other);
    pid_t child;
    int status;

    assert_memory_equal(first.secret, second.secret, sizeof first.secret);
    assert_memory_not_equal(first.secret, stranger.secret, sizeof first.secret);
    assert_memory_not_equal(first.id, second.id, sizeof first.id);

    child = fork();
    if (child == 0) {
        second = identify(&route);
        _exit(memcmp(first.secret, second.secret, sizeof first.secret) != 0 ? 1
              : first.id[1] == second.id[1]                                 ? 2
              : virtine_pool_counters(route.pool).calls != 1                ? 3
                                                                            : 0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(add_to_global(&route, 1), SET_UP_VALUE + 1);
    virtine_pool_close(route.pool);
    virtine_pool_close(other.pool);
}

static void lists_of_cpus_are_read_as_people_write_them(void **state)
{
    static const char *const good[] = {"0", "0-0", " 0 , 0 ", "0 0", "00", "0\r"};
    static const char *const bad[] = {"", "one", "0,", "1-0", "-1", "0-", "0;1", "0x1", "99999"};
    struct virtine_error error;

    (void)state;
    for (size_t i = 0; i < sizeof good / sizeof good[0]; i++)
        virtine_pool_close(open_route((struct virtine_config){.poll_cpus = good[i]}).pool);
    for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++) {
        assert_null(
            virtine_pool_open(&test_image, &(struct virtine_config){.poll_cpus = bad[i]}, &error));
        assert_failed(error, VIRTINE_BAD_CALL, "as in 2,4-7");
    }
    assert_null(
        virtine_pool_open(&test_image, &(struct virtine_config){.poll_cpus = "1023"}, &error));
    assert_failed(error, VIRTINE_BAD_CALL, "CPU 1023");
}

static void what_is_not_a_whole_image_is_refused(void **state)
{
    const struct virtine_image images[] = {
        {NULL, 0}, {"#!/bin/sh\n", 10}, {test_image.bytes, 64}, {test_image.bytes, 5000}};
    struct virtine_error error;

    (void)state;
    for (size_t i = 0; i < sizeof images / sizeof images[0]; i++) {
        assert_null(virtine_pool_open(&images[i], NULL, &error));
        assert_failed(error, VIRTINE_BAD_IMAGE, "not a virtine image");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_CROSSING(more_threads_than_virtines_each_get_their_own_results),
        cmocka_unit_test(auto_does_not_poll_for_slow_calls),
        cmocka_unit_test(auto_does_not_poll_on_the_callers_only_cpu),
        WITH_EACH_CROSSING(a_child_has_the_secret_and_call_numbers_of_its_own),
        cmocka_unit_test(lists_of_cpus_are_read_as_people_write_them),
        cmocka_unit_test(what_is_not_a_whole_image_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
