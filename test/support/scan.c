#include "scan.h"

#include <dirent.h>
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define TABLE_BITS 16
#define TABLE_SIZE (1 << TABLE_BITS)
#define MOST_THREADS 1024
#define TROUBLE 2

struct scan {
    /* A hash table that is at most a quarter full. Zero marks an empty place. */
    uint64_t words[TABLE_SIZE];
    uint8_t owners[TABLE_SIZE];
    size_t word_count, secret_count;
    struct secret {
        const char *name;
        char place[160];
    } secrets[SCAN_MOST_SECRETS];
    unsigned char buffer[1 << 16];
};

struct scan *scan_new(void)
{
    struct scan *scan = calloc(1, sizeof *scan);

    if (scan == NULL)
        err(TROUBLE, "scan");
    return scan;
}

void scan_free(struct scan *scan)
{
    free(scan);
}

static size_t place_of(const struct scan *scan, uint64_t word)
{
    size_t place = word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);

    while (scan->words[place] != 0 && scan->words[place] != word)
        place = (place + 1) % TABLE_SIZE;
    return place;
}

static size_t number_of(const struct scan *scan, const char *name)
{
    size_t number = 0;

    while (number < scan->secret_count && strcmp(scan->secrets[number].name, name) != 0)
        number++;
    return number;
}

static void add_word(struct scan *scan, size_t owner, uint64_t word)
{
    size_t place = place_of(scan, word);

    if (word == 0 || scan->words[place] != 0)
        return;
    if (++scan->word_count > TABLE_SIZE / 4)
        errx(TROUBLE, "too many bytes to scan for");
    scan->words[place] = word;
    scan->owners[place] = (uint8_t)owner;
}

void scan_add(struct scan *scan, const char *name, const void *bytes, size_t size)
{
    size_t owner = number_of(scan, name);

    if (owner == SCAN_MOST_SECRETS || size < WORD)
        errx(TROUBLE, "%s is too short, or one secret too many", name);
    if (owner == scan->secret_count)
        scan->secrets[scan->secret_count++].name = name;
    for (size_t at = 0; at + WORD <= size; at += WORD) {
        uint64_t word;

        memcpy(&word, (const char *)bytes + at, WORD);
        add_word(scan, owner, word);
        add_word(scan, owner, __builtin_bswap64(word));
        add_word(scan, owner, __builtin_rotateleft64(__builtin_bswap64(word), 32));
    }
}

const char *scan_found(const struct scan *scan, const char *name)
{
    size_t number = number_of(scan, name);

    if (number == scan->secret_count)
        errx(TROUBLE, "%s was never added to the scan", name);
    return scan->secrets[number].place[0] != '\0' ? scan->secrets[number].place : NULL;
}

static void search_buffer(struct scan *scan, size_t size, const char *where, uint64_t offset)
{
    for (size_t at = 0; at + WORD <= size; at++) {
        struct secret *secret;
        uint64_t word;

        memcpy(&word, scan->buffer + at, WORD);
        if (word == 0 || scan->words[place_of(scan, word)] == 0)
            continue;
        secret = &scan->secrets[scan->owners[place_of(scan, word)]];
        if (secret->place[0] == '\0')
            snprintf(secret->place, sizeof secret->place, "%s, at 0x%lx", where, offset + at);
    }
}

/* Returns false if some of it cannot be read. */
static bool search_range(struct scan *scan, int fd, uint64_t start, uint64_t end, const char *where)
{
    for (uint64_t at = start; at + WORD <= end;) {
        size_t wanted = end - at < sizeof scan->buffer ? end - at : sizeof scan->buffer;
        ssize_t size = pread(fd, scan->buffer, wanted, (off_t)at);

        if (size < (ssize_t)WORD)
            return false;
        search_buffer(scan, (size_t)size, where, at);
        at += (size_t)size - (WORD - 1);
    }
    return true;
}

static void forget_findings(struct scan *scan)
{
    for (size_t i = 0; i < scan->secret_count; i++)
        scan->secrets[i].place[0] = '\0';
}

void scan_file(struct scan *scan, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    forget_findings(scan);
    if (fd < 0 || fstat(fd, &status) != 0 ||
        !search_range(scan, fd, 0, (uint64_t)status.st_size, path))
        err(TROUBLE, "%s", path);
    close(fd);
}

static const char *proc_path(pid_t pid, const char *name)
{
    static char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return path;
}

/* proc(5) describes smaps. Each mapping's entry ends with its flags. */
static void search_memory(struct scan *scan, pid_t pid)
{
    int memory = open(proc_path(pid, "mem"), O_RDONLY | O_CLOEXEC);
    FILE *maps = fopen(proc_path(pid, "smaps"), "re");
    char line[4096], heading[120] = "";
    bool written = false;

    if (memory < 0 || maps == NULL)
        err(TROUBLE, "cannot read the memory of process %d", pid);
    while (fgets(line, sizeof line, maps) != NULL) {
        if (heading[0] == '\0') {
            snprintf(heading, sizeof heading, "%.*s", (int)strcspn(line, "\n"), line);
        } else if (strncmp(line, "Anonymous:", 10) == 0 || strncmp(line, "Swap:", 5) == 0) {
            written |= strtoul(strchr(line, ':') + 1, NULL, 10) > 0;
        } else if (strncmp(line, "VmFlags:", 8) == 0) {
            char *dash;
            uint64_t start = strtoull(heading, &dash, 16), end = strtoull(dash + 1, NULL, 16);
            bool exposed = strstr(line, " rd") != NULL || strstr(line, " dd") == NULL;

            /* Parts of a shared mapping, such as a vCPU's, may have no page behind them. */
            if (exposed && strstr(line, " sh") != NULL)
                search_range(scan, memory, start, end, heading);
            else if (exposed && written && !search_range(scan, memory, start, end, heading))
                err(TROUBLE, "cannot read %s", heading);
            heading[0] = '\0';
            written = false;
        }
    }
    fclose(maps);
    close(memory);
}

static size_t stop_threads(pid_t pid, pid_t threads[MOST_THREADS])
{
    DIR *folder = opendir(proc_path(pid, "task"));
    const struct dirent *entry;
    size_t count = 0;

    while (folder != NULL && count < MOST_THREADS && (entry = readdir(folder)) != NULL) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

        if (thread == 0)
            continue;
        /* KVM's own worker is listed as a thread, but cannot be traced. */
        if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0 && thread != pid)
            continue;
        if (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0 || waitpid(thread, NULL, __WALL) < 0)
            err(TROUBLE, "cannot stop thread %d", thread);
        threads[count++] = thread;
    }
    if (folder == NULL || count == 0)
        errx(TROUBLE, "there is no process %d", pid);
    closedir(folder);
    return count;
}

static void search_registers(struct scan *scan, pid_t thread, uintptr_t kind)
{
    struct iovec registers = {scan->buffer, sizeof scan->buffer};

    if (ptrace(PTRACE_GETREGSET, thread, kind, &registers) != 0)
        err(TROUBLE, "cannot read the registers of thread %d", thread);
    search_buffer(scan, registers.iov_len, SCAN_REGISTERS, 0);
}

void scan_process(struct scan *scan, pid_t pid)
{
    pid_t threads[MOST_THREADS];
    size_t count = stop_threads(pid, threads);

    forget_findings(scan);
    search_memory(scan, pid);
    for (size_t i = 0; i < count; i++) {
        search_registers(scan, threads[i], NT_PRSTATUS);
        search_registers(scan, threads[i], NT_X86_XSTATE);
        ptrace(PTRACE_DETACH, threads[i], NULL, NULL);
    }
}
