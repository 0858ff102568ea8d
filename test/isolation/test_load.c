/* Many threads, many contexts, many signals and many loads. */
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "crowd.h"

#define MOST_VIRTINES_PER_CPU 4 /* direct, wide and polled, rounded up */

static void assert_pool_is_bounded(void)
{
    assert_in_range(measure_usage().virtines, 1,
                    4 + MOST_VIRTINES_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN));
}

static void threads_256_share_a_bounded_pool(void **state)
{
    OSSL_LIB_CTX *library = load(CROSSING);
    struct crowd crowd = {.size = 256, .most_bytes = 40000};

    crowd_start(&crowd, library);
    while (crowd.messages < 10 * crowd.size / slowdown()) {
        usleep(10000);
        assert_pool_is_bounded();
    }
    crowd_stop(&crowd);
    assert_pool_is_bounded();
    OSSL_LIB_CTX_free(library);
}

/* Each has a key of its own, and is used after all the others were made. */
static void contexts_100000_share_a_bounded_pool(void **state)
{
    const size_t count = 100000 / slowdown();
    OSSL_LIB_CTX *library = load(VIRTINE_AUTO);
    struct pair *pairs = calloc(count, sizeof *pairs);

    (void)state;
    assert_non_null(pairs);
    for (size_t i = 0; i < count; i++)
        assert_openssl(pair_open(&pairs[i], library, i % 2 ? "AES-128-GCM" : "AES-256-CTR", i));
    assert_pool_is_bounded();
    for (size_t i = 0; i < count; i++) {
        assert_openssl(i % 5 != 0 || pair_encrypt(&pairs[i], 0));
        pair_close(&pairs[i]);
    }
    free(pairs);
    OSSL_LIB_CTX_free(library);
}

static void load_use_and_unload(enum virtine_crossing crossing)
{
    OSSL_LIB_CTX *library = load(crossing);

    assert_openssl(encrypt_once(library, "AES-128-GCM", 100));
    OSSL_LIB_CTX_free(library);
}

static void loading_and_unloading_1000_times_leaks_nothing(void **state)
{
    struct usage before;

    (void)state;
    /* libcrypto and the C library set themselves up once. */
    for (int i = 0; i < 12; i++)
        load_use_and_unload(i % 3);
    before = measure_usage();
    for (unsigned i = 0; i < 1000 / slowdown(); i++)
        load_use_and_unload(i % 3);
    assert_no_leak(&before, 4096); /* far less than one allocation for each */
}

static atomic_uint signal_count;

static void count_signal(int number)
{
    (void)number;
    signal_count++;
}

static void work_in_a_storm(enum virtine_crossing crossing)
{
    const long gap = 200000L * slowdown();
    struct sigaction action = {.sa_handler = count_signal}; /* without SA_RESTART */
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;

    assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    assert_int_equal(timer_settime(timer, 0, &(struct itimerspec){{0, gap}, {0, gap}}, NULL), 0);
    while (signal_count < 1500 / slowdown()) {
        OSSL_LIB_CTX *library = load(crossing);

        for (size_t size = 1; size < 2000000 / slowdown(); size += size / 2 + 1)
            assert_openssl(encrypt_once(library, size % 2 ? "AES-128-CBC" : "AES-128-CCM", size));
        OSSL_LIB_CTX_free(library);
    }
}

static void a_storm_of_signals_changes_nothing(void **state)
{
    run_in_child(work_in_a_storm, CROSSING);
}

/* A message in several crossings must be taken back whole, so that the call can be repeated. */
static void a_crashed_aes_guest_fails_one_call_and_leaves_no_output(void **state)
{
    OSSL_LIB_CTX *library = load(CROSSING);
    struct crowd crowd = {.size = 3, .most_bytes = 4000000 / slowdown()};

    expect_crashes(true);
    crowd_start(&crowd, library);
    while (count_crashes() < 60 / slowdown()) {
        usleep(2000 * slowdown());
        sabotage_virtines();
    }
    crowd_stop(&crowd);
    assert_true(read_counter(library, "faults") >= count_crashes());
    expect_crashes(false);
    OSSL_LIB_CTX_free(library);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_CROSSING(threads_256_share_a_bounded_pool),
        cmocka_unit_test(contexts_100000_share_a_bounded_pool),
        cmocka_unit_test(loading_and_unloading_1000_times_leaks_nothing),
        WITH_EACH_CROSSING(a_storm_of_signals_changes_nothing),
        WITH_EACH_CROSSING(a_crashed_aes_guest_fails_one_call_and_leaves_no_output),
    };

    find_module(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
