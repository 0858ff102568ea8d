#include "pages.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

void *vt_pages_map(size_t size, const char *purpose, struct virtine_error *error)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (pages != MAP_FAILED)
        return pages;
    vt_set_error(error, VIRTINE_NO_RESOURCES,
                 "cannot map %zu bytes for %s: %m; raise the limit on memory (ulimit -v), or on "
                 "locked memory (ulimit -l) if the program uses mlockall",
                 size, purpose);
    return NULL;
}

void *vt_pages_map_file(int fd, size_t size)
{
    struct rlimit limit;
    void *pages;

    /* Growing a file past the limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size ||
        ftruncate(fd, (off_t)size) != 0)
        return NULL;
    pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void vt_pages_unmap(void *pages, size_t size)
{
    if (pages != NULL)
        munmap(pages, size);
}

bool vt_pages_conceal(void *pages, size_t size, struct virtine_error *error)
{
    if (madvise(pages, size, MADV_DONTDUMP) != 0 || madvise(pages, size, MADV_DONTFORK) != 0)
        return vt_fail(error, VIRTINE_NO_RESOURCES,
                       "cannot keep guest memory out of core dumps and forks: %m");
    return true;
}
