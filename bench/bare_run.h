/* The least that a direct crossing can cost: one KVM_RUN of a ring 3 guest that leaves at once. */
#ifndef BENCH_BARE_RUN_H
#define BENCH_BARE_RUN_H

#include <stdint.h>

struct bare_run;

/* Both of these end the program, with the cause, if KVM fails. */
struct bare_run *bare_run_open(void);

/* Enters and leaves the guest `count` times. Nothing is copied, checked or restored. */
void bare_run(struct bare_run *guest, uint64_t count);

void bare_run_close(struct bare_run *guest);

#endif
