/* Mixed ciphers, threads, forks and crashing guests, for as many seconds as the second argument
 * says. Every byte is checked, and the process must not grow. */
#include <stdio.h>
#include <unistd.h>

#include "crowd.h"

#define MINUTE 60
#define ROUND_MS 1000
#define RESIDENT_SLACK_KIB 4096
#define HEAP_SLACK 65536

static unsigned seconds = 3;

static void work_in_a_child(struct pair *pair)
{
    pid_t child = start_child();

    if (child == 0) {
        assert_openssl(pair_encrypt(pair, 5000));
        _exit(0);
    }
    finish_child(child);
}

/* Returns the number of forks. */
static unsigned run_round(struct crowd *crowd, OSSL_LIB_CTX *library, struct pair *inherited)
{
    unsigned forks = 0;

    crowd_start(crowd, library);
    for (uint64_t end = now_ms() + ROUND_MS; now_ms() < end; forks++) {
        usleep(40000);
        sabotage_virtines();
        usleep(40000);
        work_in_a_child(inherited);
    }
    crowd_stop(crowd);
    return forks;
}

static void keep_peak(long *peak, long value)
{
    *peak = value > *peak ? value : *peak;
}

static void a_soak_gives_no_wrong_byte_and_no_growth(void **state)
{
    struct crowd crowd = {.most_bytes = 1500000};
    OSSL_LIB_CTX *libraries[] = {load(VIRTINE_DIRECT), load(VIRTINE_POLLED), load(VIRTINE_AUTO)};
    struct pair inherited[COUNT(libraries)];
    struct usage peaks[2] = {0};            /* of each half of the time */
    uint64_t start = now_ms(), elapsed = 0; /* the latter in seconds */
    unsigned forks = 0;

    (void)state;
    expect_crashes(true);
    for (size_t i = 0; i < COUNT(libraries); i++)
        assert_openssl(pair_open(&inherited[i], libraries[i], "AES-256-GCM", i));
    for (unsigned round = 0; elapsed < seconds || round < COUNT(libraries); round++) {
        struct usage now, *peak = &peaks[round > 0 && elapsed >= seconds / 2];
        uint64_t earlier = elapsed;

        crowd.size = 1 + round % 4;
        forks += run_round(&crowd, libraries[round % 3], &inherited[round % 3]);
        now = measure_usage();
        elapsed = (now_ms() - start) / 1000;
        /* Virtines come and go, each with two descriptors. */
        keep_peak(&peak->descriptors, now.descriptors - 2 * now.virtines);
        keep_peak(&peak->virtines, now.virtines);
        keep_peak(&peak->resident_kib, now.resident_kib);
        keep_peak(&peak->heap_bytes, now.heap_bytes);
        if (elapsed / MINUTE > earlier / MINUTE || elapsed >= seconds) {
            printf("%4lu s: %lu messages, %lu crashed guests, %u forks; %ld virtines, %ld "
                   "descriptors, %ld KiB resident, %ld bytes of heap\n",
                   elapsed, crowd.messages, count_crashes(), forks, now.virtines, now.descriptors,
                   now.resident_kib, now.heap_bytes);
            fflush(stdout);
        }
    }
    assert_true(crowd.messages > 0 && count_crashes() > 0);
    assert_int_equal(peaks[1].descriptors, peaks[0].descriptors);
    assert_in_range(peaks[1].heap_bytes, 0, peaks[0].heap_bytes + HEAP_SLACK);
    /* A short run has not yet met every mix of threads and crossing. */
    if (seconds >= MINUTE)
        assert_in_range(peaks[1].resident_kib, 0, peaks[0].resident_kib + RESIDENT_SLACK_KIB);
    for (size_t i = 0; i < COUNT(libraries); i++) {
        pair_close(&inherited[i]);
        OSSL_LIB_CTX_free(libraries[i]);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_soak_gives_no_wrong_byte_and_no_growth)};

    find_module(argc, argv);
    if (argc > 2)
        seconds = (unsigned)strtoul(argv[2], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
