/* A restored virtine shows nothing of an earlier call, even of one that was hijacked. */
#include <unistd.h>

#include "harness.h"
#include "marks.h"

#define MARK UINT64_C(0x6d61726b21a5c3e7)
#define STEADY_FLAGS (~UINT64_C(0x8d5)) /* all but those that arithmetic sets */
/* The CPU is free to mark a component that is in its initial state as in use. */
#define XSAVE_HEADER 512
#define XSAVE_HEADER_END 576

static struct virtine_route open_marked(enum virtine_crossing crossing, bool like_the_provider)
{
    return open_route((struct virtine_config){
        .crossing = crossing,
        .max_virtines = 1,
        .memory_size = 5 << 19, /* more than one page table */
        .stack_size = MARKED_STACK_SIZE,
        .self_cleaning = like_the_provider,
        .secret = like_the_provider,
    });
}

static bool holds_mark(const struct registers *registers)
{
    return memmem(registers, sizeof *registers, &(uint64_t){MARK}, sizeof(uint64_t)) != NULL;
}

/* The registers that hold the secret are left out: a guest can read them anyway. */
static struct reach find_reach(struct virtine_route *route, bool secret)
{
    try_bases(route);
    return (struct reach){.x87 = !secret, .bases = route->error.status == VIRTINE_OK};
}

/* With no call in progress, a polled guest parks and is restored. */
static void settle(struct virtine_route *route)
{
    assert_succeeded(*route);
    while (virtine_pool_counters(route->pool).restores < virtine_pool_counters(route->pool).calls)
        usleep(200);
}

static void check_restore(enum virtine_crossing crossing, bool like_the_provider)
{
    struct virtine_route route = open_marked(crossing, like_the_provider);
    struct reach reach = find_reach(&route, like_the_provider);
    struct registers fresh, marked, restored;

    route.error.status = VIRTINE_OK;
    settle(&route);
    read_registers(&route, reach, &fresh);
    settle(&route);
    leave_marks(&route, MARK, reach, &marked);
    settle(&route);
    read_registers(&route, reach, &restored);
    settle(&route);

    assert_true(holds_mark(&marked));
    assert_int_not_equal(marked.selectors, fresh.selectors);
    assert_true(!reach.bases || (marked.fs_base != 0 && marked.gs_base != 0));
    assert_false(holds_mark(&restored));
    assert_int_equal(restored.flags & STEADY_FLAGS, fresh.flags & STEADY_FLAGS);
    assert_int_equal(restored.selectors, fresh.selectors);
    assert_int_equal(restored.fs_base | restored.gs_base, 0);
    assert_memory_equal(restored.extended, fresh.extended, XSAVE_HEADER);
    assert_memory_equal(restored.extended + XSAVE_HEADER_END, fresh.extended + XSAVE_HEADER_END,
                        sizeof fresh.extended - XSAVE_HEADER_END);

    leave_marks(&route, MARK, reach, &marked);
    settle(&route);
    assert_int_equal(count_marks(&route, ~MARK, false), 0);
    settle(&route);
    assert_true(count_marks(&route, ~MARK, true) > 1000);
    assert_int_equal(virtine_pool_counters(route.pool).faults, !reach.bases);
    virtine_pool_close(route.pool);
}

static void nothing_survives_in_memory_or_registers(void **state)
{
    check_restore(CROSSING, false);
}

static void nothing_but_the_secret_survives_in_a_pool_like_the_providers(void **state)
{
    check_restore(CROSSING, true);
}

static void a_polling_guest_clears_its_registers_between_calls(void **state)
{
    struct virtine_route route = open_marked(VIRTINE_POLLED, false);
    struct registers seen;

    (void)state;
    for (int round = 0; round < 50; round++) {
        return_with_marks(&route, MARK);
        read_registers(&route, (struct reach){0}, &seen);
        assert_succeeded(route);
        assert_false(holds_mark(&seen));
    }
    virtine_pool_close(route.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH_CROSSINGS(nothing_survives_in_memory_or_registers),
        WITH_BOTH_CROSSINGS(nothing_but_the_secret_survives_in_a_pool_like_the_providers),
        cmocka_unit_test(a_polling_guest_clears_its_registers_between_calls),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
