/* The cost of a call, and how much work repays it (the paper's section 6.1). */
#include <err.h>
#include <stdio.h>

#include <virtine.h>

#include "measure.h"

static const struct virtine_config polled = {.crossing = VIRTINE_POLLED};

static volatile int argument;
static int expected;

virtine static void empty(void)
{
}

virtine_config(polled) static void empty_polled(void)
{
}

__attribute__((noinline, aligned(64))) static int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

virtine static int isolated_fib(int n)
{
    return fib(n);
}

static void check(int result)
{
    if (result != expected)
        errx(1, "fib(%d) gave %d, not %d", argument, result, expected);
}

static void fib_natively(void)
{
    check(fib(argument));
}

static void fib_in_virtine(void)
{
    check(isolated_fib(argument));
}

int main(void)
{
    static const struct {
        int n, value;
        const char *remark;
    } cases[] = {
        {0, 0, ""},
        {15, 610, ""},
        {20, 6765, ""},
        {25, 75025, "paper: 1.03 x"},
        {30, 832040, "paper: 1.01 x"},
    };
    double times[3];

    measure((operation *[]){run_bare, empty}, 2, times);
    print_row("bare KVM_RUN", times[0], 0, "", "");
    print_row("empty call", times[1], times[1] / times[0], "KVM_RUN",
              "target: at most 1.1 x; paper: 5 us");

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char name[32];

        argument = cases[i].n;
        expected = cases[i].value;
        snprintf(name, sizeof name, "fib(%d)", argument);
        measure((operation *[]){fib_natively, fib_in_virtine}, 2, times);
        print_row(name, times[1], times[1] / times[0], "native", cases[i].remark);
    }

    measure((operation *[]){run_bare, empty_polled}, 2, times);
    print_row("empty call, polled", times[1], times[1] / times[0], "KVM_RUN", "");
    return 0;
}
