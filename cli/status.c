/* virtinectl status: which processes use virtines, and how much. */
#include "cli.h"
#include "process.h"

#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const struct counter {
    const char *key; /* as the provider's parameters name it */
    const char *heading;
    int width;
    size_t offset;
} counters[] = {
    {"calls", "CALLS", 10, offsetof(struct virtine_counters, calls)},
    {"bytes", "BYTES", 13, offsetof(struct virtine_counters, bytes)},
    {"direct-crossings", "DIRECT", 9, offsetof(struct virtine_counters, direct)},
    {"polled-crossings", "POLLED", 10, offsetof(struct virtine_counters, polled)},
    {"restores", "RESTORES", 9, offsetof(struct virtine_counters, restores)},
    {"faults", "FAULTS", 6, offsetof(struct virtine_counters, faults)},
};

struct listing {
    bool json;
    unsigned shown;
    unsigned active;
    unsigned hidden;
};

static uint64_t value_of(const struct counter *counter, const struct pool *pool)
{
    return *(const uint64_t *)((const char *)&pool->counters + counter->offset);
}

static const char *state_of(const struct process *process)
{
    if (process->pool_count > 0)
        return "active";
    return process->has_module ? "loaded" : "off";
}

/* `text` is printable ASCII. */
static void print_json_string(const char *text)
{
    putchar('"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putchar('\\');
        putchar(*text);
    }
    putchar('"');
}

static void print_json(const struct process *process, bool first)
{
    printf("%s\n  {\"pid\": %d, \"name\": ", first ? "{\"processes\": [" : ",", process->pid);
    print_json_string(process->name);
    printf(", \"state\": \"%s\", \"pools\": {", state_of(process));
    for (unsigned i = 0; i < process->pool_count; i++) {
        fputs(i ? ", " : "", stdout);
        print_json_string(process->pools[i].name);
        for (size_t c = 0; c < COUNT(counters); c++)
            printf("%s\"%s\": %" PRIu64, c ? ", " : ": {", counters[c].key,
                   value_of(&counters[c], &process->pools[i]));
        putchar('}');
    }
    fputs("}}", stdout);
}

static void print_rows(const struct process *process, bool first)
{
    if (first) {
        printf("%7s %-15s %-6s %-4s", "PID", "COMMAND", "STATE", "POOL");
        for (size_t c = 0; c < COUNT(counters); c++)
            printf(" %*s", counters[c].width, counters[c].heading);
        putchar('\n');
    }
    if (process->pool_count == 0)
        printf("%7d %-15s %s\n", process->pid, process->name, state_of(process));
    for (unsigned i = 0; i < process->pool_count; i++) {
        const struct pool *pool = &process->pools[i];

        printf("%7d %-15s %-6s %-4s", process->pid, process->name, state_of(process), pool->name);
        for (size_t c = 0; c < COUNT(counters); c++)
            printf(" %*" PRIu64, counters[c].width, value_of(&counters[c], pool));
        putchar('\n');
    }
}

static void show(struct listing *listing, const struct process *process)
{
    (listing->json ? print_json : print_rows)(process, listing->shown == 0);
    listing->shown++;
    listing->active += process->pool_count > 0;
}

/* What would show more processes, or NULL. A security module may hide a few even from root. */
static const char *missing_right(void)
{
    if (geteuid() != 0)
        return "root";
    return prctl(PR_CAPBSET_READ, CAP_SYS_PTRACE) == 0 ? "CAP_SYS_PTRACE" : NULL;
}

static void finish(const struct listing *listing)
{
    if (listing->json) {
        printf("%s], \"hidden\": %u}\n", listing->shown ? "\n" : "{\"processes\": [",
               listing->hidden);
        return;
    }
    if (listing->shown == 0)
        puts("No process that you can see uses virtines.");

    const char *right = missing_right();
    if (listing->hidden > 0 && right)
        printf("Processes hidden from you: %u. Seeing them takes %s.\n", listing->hidden, right);
}

/* Returns 0 for anything but a process number. */
static pid_t parse_pid(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);

    return *end == '\0' && number > 0 && number <= INT_MAX ? (pid_t)number : 0;
}

static bool show_all(struct listing *listing)
{
    DIR *proc = opendir("/proc");

    if (!proc) {
        complain("cannot read /proc: %s", strerror(errno));
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(proc));) {
        struct process process;
        pid_t pid = parse_pid(entry->d_name);
        int problem = pid ? process_inspect(pid, &process) : ENOENT;

        listing->hidden += problem == EACCES;
        if (!problem && (process.pool_count > 0 || process.has_module))
            show(listing, &process);
    }
    closedir(proc);
    return true;
}

static bool show_one(struct listing *listing, const char *argument)
{
    struct process process;
    pid_t pid = parse_pid(argument);

    if (!pid) {
        complain("'%s' is not a process number", argument);
        return false;
    }
    int problem = process_inspect(pid, &process);
    if (problem == 0)
        show(listing, &process);
    else if (problem == ENOENT)
        complain("there is no process %d", pid);
    else if (problem == EACCES)
        complain("process %d is hidden from you; seeing it takes root, with CAP_SYS_PTRACE", pid);
    else
        complain("cannot inspect process %d: %s", pid, strerror(problem));
    return problem == 0;
}

static int status(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct listing listing = {0};

    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option != 'j')
            help_or_refuse(&status_command, option, EXIT_TROUBLE);
        listing.json = true;
    }
    if (argc - optind > 1) {
        complain("status takes one process number, or none for all processes");
        return EXIT_TROUBLE;
    }
    if (!(optind < argc ? show_one(&listing, argv[optind]) : show_all(&listing)))
        return EXIT_TROUBLE;
    finish(&listing);
    return listing.active > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
    .name = "status",
    .arguments = "[--json] [PID]",
    .summary = "Show which processes use virtines, with their counters.",
    .details = "A process is 'active' once it has called a virtine, 'loaded' if it has the\n"
               "provider but has made no call, and otherwise 'off'. Only root sees other users'\n"
               "processes, and those that have changed their user.\n\n"
               "Exits with 0 if a process shown is active, 1 if none is, and 2 on an error.\n",
    .run = status,
};
