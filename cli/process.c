/* The process may be hostile, and the reader root: nothing in it is trusted. */
#include "process.h"

#include "cli.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <virtine/counters.h>

#define LINK_PREFIX "/memfd:" VIRTINE_COUNTERS_PREFIX
#define DELETED " (deleted)"

static void copy_printable(char *to, size_t capacity, const char *from, size_t size)
{
    if (size >= capacity)
        size = capacity - 1;
    for (size_t i = 0; i < size; i++)
        to[i] = isprint((unsigned char)from[i]) ? from[i] : '?';
    to[size] = '\0';
}

/* Returns the first line of /proc/PID/`file` that `matches`, for the caller to free, or NULL. */
static char *find_line(pid_t pid, const char *file, bool (*matches)(const char *line))
{
    char path[64], *line = NULL;
    size_t capacity = 0;
    bool found = false;

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
    FILE *in = fopen(path, "re");
    if (!in)
        return NULL;
    while (!found && getline(&line, &capacity, in) > 0)
        found = matches(line);
    fclose(in);
    if (found)
        return line;
    free(line);
    return NULL;
}

static bool is_any_line(const char *line)
{
    return line != NULL;
}

static bool is_namespace_pids(const char *line)
{
    return strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0;
}

static bool is_module_mapping(const char *line)
{
    return strstr(line, "/" PROVIDER_NAME ".so\n") || strstr(line, "/" PROVIDER_NAME ".so" DELETED);
}

/* A process in a container knows itself by another number. */
static pid_t pid_in_own_namespace(pid_t pid)
{
    char *line = find_line(pid, "status", is_namespace_pids);

    if (line)
        pid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
    free(line);
    return pid;
}

/* Whether a descriptor's link, of `size` bytes, is to a pool's counters. If so, names the pool. */
static bool names_a_pool(const char *target, size_t size, struct pool *pool)
{
    const size_t prefix = strlen(LINK_PREFIX), suffix = strlen(DELETED);

    if (size < prefix + suffix || memcmp(target, LINK_PREFIX, prefix) != 0)
        return false;
    copy_printable(pool->name, sizeof(pool->name), target + prefix, size - prefix - suffix);
    return true;
}

/* The descriptor can become a device or a pipe at any moment, so it is pinned and checked before it
 * is opened. It is read, not mapped, because it can also shrink. */
static bool read_table(const char *link, struct virtine_counter_table *table)
{
    char path[64];
    struct stat status;
    int pinned = open(link, O_PATH | O_CLOEXEC);

    if (pinned < 0)
        return false;
    snprintf(path, sizeof(path), "/proc/self/fd/%d", pinned);
    bool plain = fstat(pinned, &status) == 0 && S_ISREG(status.st_mode) &&
                 status.st_size >= (off_t)sizeof(*table);
    int file = plain ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    close(pinned);
    if (file < 0)
        return false;

    bool whole = read(file, table, sizeof(*table)) == (ssize_t)sizeof(*table);
    close(file);
    return whole && table->version == VIRTINE_COUNTERS_VERSION;
}

static void add_pool(struct process *process, const struct pool *pool)
{
    for (unsigned i = 0; i < process->pool_count; i++) {
        struct virtine_counters *sum = &process->pools[i].counters;

        if (strcmp(process->pools[i].name, pool->name) == 0) {
            sum->calls += pool->counters.calls;
            sum->bytes += pool->counters.bytes;
            sum->direct += pool->counters.direct;
            sum->polled += pool->counters.polled;
            sum->restores += pool->counters.restores;
            sum->faults += pool->counters.faults;
            return;
        }
    }
    if (process->pool_count < PROCESS_MAX_POOLS)
        process->pools[process->pool_count++] = *pool;
}

/* Returns 0, or EACCES: the right to list descriptors is not yet the right to follow them. */
static int inspect_descriptor(struct process *process, const char *number)
{
    char link[PATH_MAX], target[PATH_MAX];
    struct virtine_counter_table table;
    struct pool pool;

    snprintf(link, sizeof(link), "/proc/%d/fd/%s", process->pid, number);
    ssize_t size = readlink(link, target, sizeof(target));
    if (size < 0)
        return errno == EACCES ? EACCES : 0;

    /* A forked child may still hold its parent's table. */
    if (names_a_pool(target, size, &pool) && read_table(link, &table) &&
        table.pid == pid_in_own_namespace(process->pid)) {
        pool.counters = virtine_counters_sum(&table);
        add_pool(process, &pool);
    }
    return 0;
}

static int find_pools(struct process *process)
{
    char path[64];
    int problem = 0;

    snprintf(path, sizeof(path), "/proc/%d/fd", process->pid);
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    for (const struct dirent *entry; !problem && (entry = readdir(folder));)
        problem = inspect_descriptor(process, entry->d_name);
    closedir(folder);
    return problem;
}

int process_inspect(pid_t pid, struct process *process)
{
    *process = (struct process){.pid = pid};

    int problem = find_pools(process);
    if (problem)
        return problem;

    char *line = find_line(pid, "comm", is_any_line);
    if (!line)
        return ENOENT;
    copy_printable(process->name, sizeof(process->name), line, strcspn(line, "\n"));
    free(line);

    line = find_line(pid, "maps", is_module_mapping);
    process->has_module = line != NULL;
    free(line);
    return 0;
}
