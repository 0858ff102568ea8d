#include "descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static LIST_HEAD(, vt_descriptor) held;

/* The mark is the signal for asynchronous I/O, which we never turn on. It belongs to the open
 * file, and all KVM descriptors share one inode, so fstat() could not tell them apart. The value
 * depends on our address, to differ from that of another copy of this library. */
static int mark(void)
{
    return 35 + (int)((uintptr_t)&held / 4096 % 29);
}

static void forget(struct vt_descriptor *descriptor)
{
    descriptor->held = false;
    LIST_REMOVE(descriptor, link);
}

static void close_quietly(int fd)
{
    int cause = errno;

    close(fd);
    errno = cause;
}

bool vt_descriptor_adopt(struct vt_descriptor *descriptor, int fd)
{
    struct vt_descriptor *other;

    /* A program that has closed a standard stream may still write to it. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int stream = fd;

        fd = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close_quietly(stream);
    }
    if (fd < 0)
        return false;
    if (fcntl(fd, F_SETSIG, mark()) != 0) {
        close_quietly(fd);
        return false;
    }
    /* The kernel gave us this number, so an earlier holder of it has been closed. */
    LIST_FOREACH(other, &held, link)
    {
        if (other->fd == fd) {
            forget(other);
            break;
        }
    }
    descriptor->fd = fd;
    descriptor->held = true;
    LIST_INSERT_HEAD(&held, descriptor, link);
    return true;
}

bool vt_descriptor_is_ours(const struct vt_descriptor *descriptor)
{
    return descriptor->held && fcntl(descriptor->fd, F_GETSIG) == mark();
}

void vt_descriptor_close(struct vt_descriptor *descriptor)
{
    if (vt_descriptor_is_ours(descriptor))
        close(descriptor->fd);
    if (descriptor->held)
        forget(descriptor);
}
