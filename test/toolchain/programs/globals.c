/* A call sees the host's globals, and changes only its own copy. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

int counter = 1;
static int constructed;
static const char *names[] = {"zero", "one"};
static int *alias = &counter;
static struct {
    int before;
    const char *label;
    char after;
} settings[2] = {{1, "a", 2}, {3, "bc", 4}};
static union {
    long number;
    void *pointer;
} either;

static int scale = 1;
static int squares[4];
static int *heap;
static int read_late = 1;
static int (*callback)(void);

__attribute__((constructor)) static void construct(void)
{
    constructed++;
}

static int get_read_late(void)
{
    return read_late;
}

virtine_setup static void prepare(void)
{
    inside();
    heap = calloc(1, sizeof *heap);
    callback = get_read_late;
    for (int i = 0; i < 4; i++)
        squares[i] += i * i * scale;
}

virtine static int bump(void)
{
    static int calls;

    inside();
    return ++counter + 100 * calls++ + 1000 * (*heap)++;
}

virtine static int square(int i)
{
    return squares[i];
}

static void setup_runs_once_in_the_guest_with_the_hosts_globals(void **state)
{
    (void)state;
    scale = 10;
    assert_int_equal(square(3), 90);
    assert_int_equal(square(3), 90);
    assert_int_equal(squares[3], 0);
    assert_null(heap);
}

static void the_hosts_later_change_wins_over_the_setups(void **state)
{
    (void)state;
    squares[3] = 5;
    assert_int_equal(square(3), 5);
    squares[3] = 0;
}

static void changes_reach_neither_the_host_nor_the_next_call(void **state)
{
    (void)state;
    counter = 41;
    assert_int_equal(bump(), 42);
    assert_int_equal(bump(), 42);
    assert_int_equal(counter, 41);
    counter = 1;
    assert_int_equal(bump(), 2);
}

virtine static int bump_twice(void)
{
    bump();
    return bump();
}

static void a_virtine_called_from_a_virtine_is_a_plain_call(void **state)
{
    int (*volatile through_pointer)(void) = bump_twice;

    (void)state;
    counter = 0;
    assert_int_equal(through_pointer(), 1102);
}

virtine static int call_back(void)
{
    return callback();
}

static void a_global_reached_through_the_setups_pointer_is_copied(void **state)
{
    (void)state;
    read_late = 8;
    assert_int_equal(call_back(), 8);
}

virtine static int follow(int i)
{
    inside();
    return *alias + names[i][0] + settings[i].before + settings[i].label[1] + settings[i].after;
}

static void pointers_lead_to_the_guests_own_copies(void **state)
{
    (void)state;
    counter = 1000;
    settings[1].before = 20000;
    settings[1].after = 30;
    assert_int_equal(follow(1), 1000 + 'o' + 20000 + 'c' + 30);
}

virtine static long read_either(void)
{
    return either.number;
}

static void a_changed_pointer_fails_the_call(void **state)
{
    const char *label = settings[1].label;

    (void)state;
    settings[1].label = "other";
    expect_failure(VIRTINE_BAD_CALL, "'settings'", follow, 0);
    assert_int_equal(square(1), 10);
    settings[1].label = label;
    either.pointer = &either;
    expect_failure(VIRTINE_BAD_CALL, "'either'", read_either);
}

virtine static int times_constructed(void)
{
    return constructed;
}

static void constructors_run_only_on_the_host(void **state)
{
    (void)state;
    assert_int_equal(times_constructed(), 1);
}

static const struct virtine_config unused_so_far = {.memory_size = 1 << 20};

static virtine_config(unused_so_far) long negate(long value)
{
    return -value - (*heap)++;
}

static void *negate_many(void *sum)
{
    for (long i = 0; i < 100; i++)
        *(long *)sum += negate(i);
    return NULL;
}

static void threads_may_race_to_the_first_call(void **state)
{
    pthread_t threads[6];
    long sums[6] = {0};

    (void)state;
    for (int i = 0; i < 6; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, negate_many, &sums[i]), 0);
    for (int i = 0; i < 6; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(sums[i], -4950);
    }
}

static void a_forked_child_may_call(void **state)
{
    int status;

    (void)state;
    counter = 6;
    if (fork() == 0)
        _exit(bump());
    wait(&status);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 7);
}

RUN_TESTS(cmocka_unit_test(setup_runs_once_in_the_guest_with_the_hosts_globals),
          cmocka_unit_test(the_hosts_later_change_wins_over_the_setups),
          cmocka_unit_test(changes_reach_neither_the_host_nor_the_next_call),
          cmocka_unit_test(a_virtine_called_from_a_virtine_is_a_plain_call),
          cmocka_unit_test(a_global_reached_through_the_setups_pointer_is_copied),
          cmocka_unit_test(pointers_lead_to_the_guests_own_copies),
          cmocka_unit_test(a_changed_pointer_fails_the_call),
          cmocka_unit_test(constructors_run_only_on_the_host),
          cmocka_unit_test(threads_may_race_to_the_first_call),
          cmocka_unit_test(a_forked_child_may_call))
