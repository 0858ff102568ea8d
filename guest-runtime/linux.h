/* The built-in hypercalls, which take Linux's flags and structures, as glibc does. newlib has
 * others. Each function returns -1 and sets errno on failure. */
#ifndef VIRTINE_GUEST_LINUX_H
#define VIRTINE_GUEST_LINUX_H

#include <stdint.h>

struct linux_time {
    int64_t seconds;
    int64_t fraction;
};

struct linux_stat {
    uint64_t dev, ino, nlink;
    uint32_t mode, uid, gid;
    uint64_t rdev;
    int64_t size, blksize, blocks;
    struct linux_time atime, mtime, ctime;
    int64_t unused[3];
};

enum {
    LINUX_O_CREAT = 0100,
    LINUX_O_EXCL = 0200,
    LINUX_O_TRUNC = 01000,
    LINUX_O_APPEND = 02000,
    LINUX_O_NOFOLLOW = 0400000,
    LINUX_CLOCK_REALTIME = 0,
};

int virtine_glibc_open(const char *path, int flags, ...);
int virtine_glibc_stat(const char *path, struct linux_stat *status);
int virtine_glibc_fstat(int fd, struct linux_stat *status);
int virtine_glibc_clock_gettime(int clock, struct linux_time *now);

#endif
