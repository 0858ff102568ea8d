/* The memory behind malloc(). */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include <virtine/guest.h>

void *sbrk(ptrdiff_t change)
{
    static size_t used;
    size_t size;
    char *end = (char *)virtine_heap(&size) + used;

    if (used + (size_t)change > size) {
        errno = ENOMEM;
        return (void *)-1;
    }
    used += (size_t)change;
    return end;
}

__attribute__((weak)) int posix_memalign(void **memory, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)) != 0)
        return EINVAL;

    void *allocated = memalign(alignment, size);
    if (allocated == NULL)
        return ENOMEM;
    *memory = allocated;
    return 0;
}
