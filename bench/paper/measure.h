/* Times operations against each other, and prints the rows of one table. */
#ifndef BENCH_PAPER_MEASURE_H
#define BENCH_PAPER_MEASURE_H

#include <stddef.h>

/* Does the work once, and ends the program if its result is wrong. */
typedef void operation(void);

/* One KVM_RUN, as bare_run.h makes it. */
void run_bare(void);

/* Gives each operation's median time, in microseconds. They take turns, so that a change in the
 * machine's speed reaches them all. */
void measure(operation *const operations[], size_t count, double times[]);

/* `ratio` is of this row's time to that of `base`, which is "" in a baseline's own row. */
void print_row(const char *name, double time, double ratio, const char *base, const char *remark);

#endif
