/* Which CPUs polling may use. */
#ifndef VT_CPUS_H
#define VT_CPUS_H

#include <sched.h>

#include "error.h"

/* Reads a list such as "2, 4-7". */
MUST_USE bool vt_cpus_parse(const char *list, cpu_set_t *cpus, struct virtine_error *error);

/* Does a control group allow this process less time than `cpu_count` CPUs have? Polling would
 * then spend time that the application needs, however idle the cores look. */
bool vt_cpus_are_rationed(unsigned cpu_count);

#endif
