/* guest-runtime/syscalls.c is the other end. Flags, structures and error numbers are Linux's. */
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_OPEN = 64
};

/* A guest knows a descriptor by the host's own number. */
struct vt_files {
    unsigned opened;
    unsigned count;
    struct file {
        int fd;
        bool given; /* by the caller, who will close it */
    } table[];
};

static int64_t or_errno(int64_t result)
{
    return result < 0 ? -errno : result;
}

static struct vt_files *make_table(const struct virtine_config *config,
                                   const struct virtine_arg *args, unsigned count)
{
    struct vt_files *files =
        calloc(1, sizeof *files + ((size_t)count + 3 + MAX_OPEN) * sizeof(struct file));

    if (files == NULL)
        return NULL;
    for (int fd = STDIN_FILENO; config->stdio && fd <= STDERR_FILENO; fd++)
        files->table[files->count++] = (struct file){fd, true};
    for (const struct virtine_arg *arg = args; arg < args + count; arg++) {
        if (arg->kind == VIRTINE_ARG_FD && arg->data != NULL && arg->size == sizeof(int))
            files->table[files->count++] = (struct file){*(const int *)arg->data, true};
    }
    return files;
}

static bool is_reachable(const struct vt_files *files, int64_t fd)
{
    for (unsigned i = 0; i < files->count; i++) {
        if (files->table[i].fd == fd)
            return true;
    }
    return false;
}

static int64_t reply_with(struct virtine_hypercall *call, const void *data, size_t size)
{
    if (call->capacity < size)
        return -EINVAL;
    memcpy(call->data, data, size);
    call->reply_size = size;
    return 0;
}

static int64_t serve_fstat(int fd, struct virtine_hypercall *call)
{
    struct stat status = {0};

    return fstat(fd, &status) < 0 ? -errno : reply_with(call, &status, sizeof status);
}

static int64_t serve_read(int fd, struct virtine_hypercall *call)
{
    struct stat status;

    /* The guest continues a long read. Only a file is sure not to block then. */
    if (call->args[1] != 0 && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode))
        return 0;

    ssize_t size = read(fd, call->data, call->capacity);
    call->reply_size = size < 0 ? 0 : (size_t)size;
    return or_errno(size);
}

static int64_t serve_write(int fd, const struct virtine_hypercall *call)
{
    /* A guest that writes to a peer that has gone must not end the process with SIGPIPE. */
    ssize_t size = send(fd, call->data, call->size, MSG_NOSIGNAL);

    return or_errno(size < 0 && errno == ENOTSOCK ? write(fd, call->data, call->size) : size);
}

static int64_t serve_close(struct vt_files *files, int fd)
{
    int64_t result = -EBADF;

    for (unsigned i = files->count; i-- > 0;) {
        if (files->table[i].fd != fd)
            continue;
        result = files->table[i].given ? 0 : or_errno(close(fd));
        files->opened -= !files->table[i].given;
        files->table[i] = files->table[--files->count];
    }
    return result;
}

/* Turns an absolute path that starts with `directory` into one relative to it. */
static const char *relative_to(const char *directory, const char *path)
{
    char prefix[PATH_MAX];

    if (path[0] != '/' || realpath(directory, prefix) == NULL)
        return path;

    size_t length = strcmp(prefix, "/") == 0 ? 0 : strlen(prefix);
    if (strncmp(path, prefix, length) != 0 || path[length] != '/')
        return path;
    return path + length + strspn(path + length, "/");
}

/* /proc would show the guest the host's memory and descriptors. */
static bool is_ordinary(int fd, bool or_folder)
{
    struct stat status;
    struct statfs system;

    return fstat(fd, &status) == 0 && fstatfs(fd, &system) == 0 &&
           (S_ISREG(status.st_mode) || (or_folder && S_ISDIR(status.st_mode))) &&
           system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC;
}

/* Opens the guest's path below the config's directory. Returns a descriptor or a negative errno. */
static int open_below(const struct virtine_config *config, const struct virtine_hypercall *call,
                      struct open_how how, bool or_folder)
{
    const char *directory = config->directory != NULL ? config->directory : ".";
    char path[PATH_MAX];

    if (call->size >= sizeof path)
        return -ENAMETOOLONG;
    memcpy(path, call->data, call->size);
    path[call->size] = '\0';

    int root = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return -errno;
    how.flags |= O_CLOEXEC;
    how.resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS;
    int fd =
        (int)or_errno(syscall(SYS_openat2, root, relative_to(directory, path), &how, sizeof how));
    close(root);

    if (fd >= 0 && !is_ordinary(fd, or_folder)) {
        close(fd);
        return -EACCES;
    }
    return fd == -EXDEV ? -EACCES : fd;
}

static int64_t serve_open(struct vt_files *files, const struct virtine_config *config,
                          const struct virtine_hypercall *call)
{
    const uint64_t writing = O_ACCMODE | O_CREAT | O_TRUNC | O_APPEND;
    const uint64_t harmless = O_EXCL | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_SYNC;
    uint64_t flags = (uint64_t)call->args[0];
    uint64_t mode = (flags & O_CREAT) != 0 ? (uint64_t)call->args[1] & DEFFILEMODE : 0;

    if ((flags & ~(writing | harmless)) != 0)
        return -EINVAL;
    if ((flags & writing) != 0 && !config->write_files)
        return -EROFS;
    if (files->opened == MAX_OPEN)
        return -EMFILE;

    /* Merely opening a device or a FIFO has effects, so look first. */
    int fd = open_below(config, call, (struct open_how){.flags = O_PATH}, false);
    if (fd >= 0)
        close(fd);
    else if (fd != -ENOENT)
        return fd;

    flags |= O_NONBLOCK | O_NOCTTY;
    fd = open_below(config, call, (struct open_how){.flags = flags, .mode = mode}, false);
    if (fd >= 0) {
        files->table[files->count++] = (struct file){fd, false};
        files->opened++;
    }
    return fd;
}

static int64_t serve_stat(const struct virtine_config *config, struct virtine_hypercall *call)
{
    int fd = open_below(config, call, (struct open_how){.flags = O_PATH}, true);

    if (fd < 0)
        return fd;
    int64_t result = serve_fstat(fd, call);
    close(fd);
    return result;
}

static int64_t serve_time(struct virtine_hypercall *call)
{
    struct timespec now;

    if (call->args[0] != CLOCK_REALTIME && call->args[0] != CLOCK_MONOTONIC)
        return -EINVAL;
    clock_gettime((clockid_t)call->args[0], &now);
    return reply_with(call, &now, sizeof now);
}

static int64_t serve_on_descriptor(struct vt_files *files, struct virtine_hypercall *call)
{
    int fd = (int)call->args[0];

    if (fd < 0 || !is_reachable(files, call->args[0]))
        return -EBADF;
    switch (call->number) {
    case VIRTINE_HC_READ:
        return serve_read(fd, call);
    case VIRTINE_HC_WRITE:
        return serve_write(fd, call);
    case VIRTINE_HC_CLOSE:
        return serve_close(files, fd);
    case VIRTINE_HC_SEEK:
        return or_errno(lseek(fd, call->args[1], (int)call->args[2]));
    default:
        return serve_fstat(fd, call);
    }
}

int64_t vt_files_serve(struct vt_files **files, const struct virtine_config *config,
                       const struct virtine_arg *args, unsigned count,
                       struct virtine_hypercall *call)
{
    if (*files == NULL && (*files = make_table(config, args, count)) == NULL)
        return -ENOMEM;

    switch (call->number) {
    case VIRTINE_HC_READ:
    case VIRTINE_HC_WRITE:
    case VIRTINE_HC_CLOSE:
    case VIRTINE_HC_SEEK:
    case VIRTINE_HC_FSTAT:
        return serve_on_descriptor(*files, call);
    case VIRTINE_HC_OPEN:
        return serve_open(*files, config, call);
    case VIRTINE_HC_STAT:
        return serve_stat(config, call);
    case VIRTINE_HC_TIME:
        return serve_time(call);
    default:
        return -ENOSYS;
    }
}

void vt_files_release(struct vt_files *files)
{
    for (unsigned i = 0; i < files->count; i++) {
        if (!files->table[i].given)
            close(files->table[i].fd);
    }
    free(files);
}
