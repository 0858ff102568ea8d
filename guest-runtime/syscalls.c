/* newlib's system calls, as hypercalls; host-runtime/files.c is the other end. One that is missing
 * here, such as fork(), fails the link of an image that can reach it. */
#include <errno.h>
#include <fcntl.h>
#include <reent.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <virtine/guest.h>

#include "linux.h"

static int64_t checked(int64_t result)
{
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

/* A hypercall carries only so much, so a long transfer takes several. */
static _READ_WRITE_RETURN_TYPE transfer(unsigned number, int fd, char *bytes, size_t size)
{
    bool reading = number == VIRTINE_HC_READ;
    size_t done = 0;

    size = MIN(size, INT32_MAX);
    for (;;) {
        size_t piece = MIN(size - done, VIRTINE_HYPERCALL_DATA_MAX);
        int64_t moved = virtine_hypercall(number, (int64_t[4]){fd, done > 0}, bytes + done,
                                          reading ? 0 : piece, bytes + done, reading ? piece : 0);

        if (moved < 0)
            return (int)(done > 0 ? (int64_t)done : checked(moved));
        done += (size_t)moved;
        if (done == size || (size_t)moved < piece)
            return (int)done;
    }
}

_READ_WRITE_RETURN_TYPE read(int fd, void *bytes, size_t size)
{
    return transfer(VIRTINE_HC_READ, fd, bytes, size);
}

_READ_WRITE_RETURN_TYPE write(int fd, const void *bytes, size_t size)
{
    return transfer(VIRTINE_HC_WRITE, fd, (char *)bytes, size);
}

int close(int fd)
{
    return (int)checked(virtine_hypercall(VIRTINE_HC_CLOSE, (int64_t[4]){fd}, NULL, 0, NULL, 0));
}

off_t lseek(int fd, off_t offset, int whence)
{
    const int64_t args[4] = {fd, offset, whence};

    return checked(virtine_hypercall(VIRTINE_HC_SEEK, args, NULL, 0, NULL, 0));
}

static int with_path(unsigned number, const int64_t args[4], const char *path, void *out,
                     size_t capacity)
{
    size_t size = strnlen(path, VIRTINE_HYPERCALL_DATA_MAX);

    return (int)checked(virtine_hypercall(number, args, path, size, out, capacity));
}

int virtine_glibc_open(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    const int64_t args[4] = {flags, (flags & LINUX_O_CREAT) != 0 ? va_arg(rest, int) : 0};
    va_end(rest);
    return with_path(VIRTINE_HC_OPEN, args, path, NULL, 0);
}

int open(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
    va_end(rest);

#define TRANSLATE(flag) ((flags & (flag)) != 0 ? LINUX_##flag : 0)
    return virtine_glibc_open(path,
                              (flags & O_ACCMODE) | TRANSLATE(O_CREAT) | TRANSLATE(O_EXCL) |
                                  TRANSLATE(O_TRUNC) | TRANSLATE(O_APPEND) | TRANSLATE(O_NOFOLLOW),
                              mode);
}

int virtine_glibc_stat(const char *path, struct linux_stat *status)
{
    return with_path(VIRTINE_HC_STAT, NULL, path, status, sizeof *status);
}

int virtine_glibc_fstat(int fd, struct linux_stat *status)
{
    const int64_t args[4] = {fd};

    return (int)checked(virtine_hypercall(VIRTINE_HC_FSTAT, args, NULL, 0, status, sizeof *status));
}

static int translate_stat(const struct linux_stat *from, struct stat *to)
{
    *to = (struct stat){
        .st_mode = from->mode,
        .st_nlink = (nlink_t)from->nlink,
        .st_size = from->size,
        .st_blksize = from->blksize,
        .st_blocks = from->blocks,
    };
    to->st_atime = from->atime.seconds;
    to->st_mtime = from->mtime.seconds;
    to->st_ctime = from->ctime.seconds;
    return 0;
}

int stat(const char *path, struct stat *status)
{
    struct linux_stat reply;

    return virtine_glibc_stat(path, &reply) < 0 ? -1 : translate_stat(&reply, status);
}

int fstat(int fd, struct stat *status)
{
    struct linux_stat reply;

    return virtine_glibc_fstat(fd, &reply) < 0 ? -1 : translate_stat(&reply, status);
}

/* stdio asks only to tune its buffers. Not answering spares printf() a second permission. */
int _fstat_r(struct _reent *state, int fd, struct stat *status)
{
    (void)state;
    (void)fd;
    (void)status;
    return -1;
}

int isatty(int fd)
{
    (void)fd;
    errno = ENOTTY;
    return 0;
}

int virtine_glibc_clock_gettime(int clock, struct linux_time *now)
{
    const int64_t args[4] = {clock};

    return (int)checked(virtine_hypercall(VIRTINE_HC_TIME, args, NULL, 0, now, sizeof *now));
}

int gettimeofday(struct timeval *now, void *zone)
{
    struct linux_time reply;

    (void)zone;
    if (virtine_glibc_clock_gettime(LINUX_CLOCK_REALTIME, &reply) < 0)
        return -1;
    *now = (struct timeval){reply.seconds, reply.fraction / 1000};
    return 0;
}
