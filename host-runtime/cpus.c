#include "cpus.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool read_cpu(const char **text, unsigned long *cpu)
{
    char *end;

    *text = skip_blanks(*text);
    if (!isdigit((unsigned char)**text))
        return false;
    *cpu = strtoul(*text, &end, 10);
    *text = skip_blanks(end);
    return *cpu < CPU_SETSIZE;
}

static bool read_range(const char **text, cpu_set_t *cpus)
{
    unsigned long first, last;

    if (!read_cpu(text, &first))
        return false;
    last = first;
    if (**text == '-') {
        ++*text;
        if (!read_cpu(text, &last) || last < first)
            return false;
    }
    for (; first <= last; first++)
        CPU_SET(first, cpus);
    return true;
}

bool vt_cpus_parse(const char *list, cpu_set_t *cpus, struct virtine_error *error)
{
    const char *text = list;

    CPU_ZERO(cpus);
    while (read_range(&text, cpus)) {
        if (*text == '\0')
            return true;
        text += *text == ',';
    }
    return vt_fail(error, VIRTINE_BAD_CALL,
                   "poll_cpus is \"%.60s\"; give CPU numbers below %d, as in 2,4-7", list,
                   CPU_SETSIZE);
}

/* Reads up to two numbers from a control group's file. Those that are missing are 0. */
static void read_numbers(const char *root, const char *group, const char *name, long long out[2])
{
    char path[PATH_MAX], line[64], *end;
    FILE *file;

    out[0] = out[1] = 0;
    if ((size_t)snprintf(path, sizeof path, "%s%s/%s", root, group, name) >= sizeof path ||
        (file = fopen(path, "re")) == NULL)
        return;
    if (fgets(line, sizeof line, file) != NULL) {
        out[0] = strtoll(line, &end, 10);
        out[1] = strtoll(end, NULL, 10);
    }
    (void)fclose(file);
}

/* A quota on any group above ours counts too. */
static bool group_is_rationed(char *group, bool version1, unsigned cpu_count)
{
    for (;;) {
        long long quota[2], period[2];
        char *slash = strrchr(group, '/');

        if (version1) {
            read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", quota);
            if (quota[0] > 0) {
                read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", period);
                quota[1] = period[0];
            }
        } else {
            read_numbers("/sys/fs/cgroup", group, "cpu.max", quota);
        }
        if (quota[0] > 0 && quota[0] / cpu_count < quota[1])
            return true;
        if (slash == NULL)
            return false;
        *slash = '\0';
    }
}

bool vt_cpus_are_rationed(unsigned cpu_count)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX];
    bool rationed = false;

    if (file == NULL)
        return false;
    /* Each line is ID:CONTROLLERS:PATH, with no controllers in version 2. */
    while (!rationed && fgets(line, sizeof line, file) != NULL) {
        char *rest = line, *controllers, *controller;

        line[strcspn(line, "\n")] = '\0';
        (void)strsep(&rest, ":");
        controllers = strsep(&rest, ":");
        while (rest != NULL && (controller = strsep(&controllers, ",")) != NULL) {
            if (strcmp(controller, "cpu") == 0 || *controller == '\0')
                rationed |= group_is_rationed(rest, *controller != '\0', cpu_count);
        }
    }
    (void)fclose(file);
    return rationed;
}
