/* Every call starts from the snapshot. */
#include <time.h>
#include <unistd.h>

#include "fixture.h"

static void no_call_sees_what_an_earlier_one_wrote(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = CROSSING});

    /* Enough calls for the dirty bits to be purged twice, with the dirty set growing and shrinking
     * across page tables. */
    for (size_t call = 0; call < 200; call++) {
        assert_int_equal(add_to_global(&route, 5), SET_UP_VALUE + 5);
        assert_int_equal(mark_heap(&route, call % 90 == 3 ? 600 : 1 + call % 20), 0);
        assert_succeeded(route);
    }
    virtine_pool_close(route.pool);
}

static void cleaning_in_the_background_restores_before_the_next_call(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.clean_in_background = true});

    (void)state;
    for (int call = 0; call < 100; call++)
        assert_int_equal(add_to_global(&route, 5), SET_UP_VALUE + 5);
    for (int wait = 0; wait < 1000 && virtine_pool_counters(route.pool).restores < 100; wait++)
        usleep(10000);
    assert_int_equal(virtine_pool_counters(route.pool).restores, 100);
    virtine_pool_close(route.pool);
}

static void a_self_cleaning_guest_is_still_restored_when_it_parks(void **state)
{
    struct virtine_route route =
        open_route((struct virtine_config){.crossing = VIRTINE_POLLED, .self_cleaning = true});

    (void)state;
    assert_int_equal(add_to_global(&route, 5), SET_UP_VALUE + 5);
    for (int wait = 0; wait < 1000 && virtine_pool_counters(route.pool).restores == 0; wait++)
        usleep(10000);
    assert_int_equal(virtine_pool_counters(route.pool).restores, 1);
    assert_int_equal(add_to_global(&route, 5), SET_UP_VALUE + 5);
    virtine_pool_close(route.pool);
}

static uint64_t now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void a_self_cleaning_guest_under_load_is_restored_every_10_ms(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){
        .crossing = VIRTINE_POLLED, .self_cleaning = true, .stack_size = 8192});
    uint64_t fresh_at = 0;

    (void)state;
    add_to_global(&route, 0);
    for (uint64_t start = now_us(), before = start; before < start + 100000; before = now_us()) {
        if (add_to_global(&route, 1) == SET_UP_VALUE + 1)
            fresh_at = now_us();
        else
            assert_true(before < fresh_at + 10000);
        assert_succeeded(route);
    }
    virtine_pool_close(route.pool);
}

static void a_call_can_become_the_snapshot_until_the_pool_is_in_use(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = CROSSING});
    size_t pages = 3, marked;
    struct virtine_arg args[] = {{VIRTINE_ARG_IN, &pages, sizeof pages},
                                 {VIRTINE_ARG_OUT, &marked, sizeof marked}};
    unsigned entry = (unsigned)virtine_find_entry(route.pool, "mark_heap", &route.error);

    assert_true(virtine_snapshot(route.pool, entry, args, 2, &route.error));
    assert_int_equal(mark_heap(&route, 10), 3);
    assert_int_equal(mark_heap(&route, 10), 3);
    assert_false(virtine_snapshot(route.pool, entry, args, 2, &route.error));
    assert_failed(route.error, VIRTINE_BAD_CALL, "before the first call");
    virtine_pool_close(route.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_CROSSING(no_call_sees_what_an_earlier_one_wrote),
        cmocka_unit_test(cleaning_in_the_background_restores_before_the_next_call),
        cmocka_unit_test(a_self_cleaning_guest_is_still_restored_when_it_parks),
        cmocka_unit_test(a_self_cleaning_guest_under_load_is_restored_every_10_ms),
        WITH_EACH_CROSSING(a_call_can_become_the_snapshot_until_the_pool_is_in_use),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
