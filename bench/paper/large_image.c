/* An empty call into a 16 MiB image (the paper's section 6.2). The padding is writable data, the
 * only kind that a restore has to look at. */
#include <err.h>

#include <virtine.h>

#include "measure.h"

static char padding[16 << 20] = {42};

virtine static void empty(void)
{
}

/* Keeps the padding in the image. */
virtine int take(unsigned at)
{
    return padding[at]++;
}

int main(void)
{
    double times[2];

    measure((operation *[]){run_bare, empty}, 2, times);
    if (take(0) != 42 || take(sizeof padding - 1) != 0 || padding[0] != 42)
        errx(1, "the padding is not the guest's own");
    print_row("empty call, 16 MiB image", times[1], times[1] / times[0], "KVM_RUN",
              "target: at most 2 x; paper: 2300 us");
    return 0;
}
