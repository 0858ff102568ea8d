/* What /proc shows of a process's use of virtines. The kernel decides who may look. */
#ifndef PROCESS_H
#define PROCESS_H

#include <sys/types.h>
#include <virtine/runtime.h>

#define PROCESS_MAX_POOLS 16

struct process {
    pid_t pid;
    char name[64]; /* printable ASCII, as are the pools' names */
    bool has_module;
    unsigned pool_count;
    /* Pools that share a name, one for each library context, are added up. */
    struct pool {
        char name[64];
        struct virtine_counters counters;
    } pools[PROCESS_MAX_POOLS];
};

/* Returns 0, or an errno value: ENOENT for no such process, EACCES for another user's. */
int process_inspect(pid_t pid, struct process *process);

#endif
