/* Whole pages of memory. */
#ifndef VT_PAGES_H
#define VT_PAGES_H

#include "error.h"

#define VT_PAGE ((size_t)4096)

static inline size_t vt_round_up(size_t size, size_t power_of_two)
{
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

/* Zeroed, writable and private. `purpose` names it in the error. */
MUST_USE void *vt_pages_map(size_t size, const char *purpose, struct virtine_error *error);

/* Gives a new, empty memory file this size and maps it shared. Returns NULL if it cannot. */
MUST_USE void *vt_pages_map_file(int fd, size_t size);

/* Accepts NULL. */
void vt_pages_unmap(void *pages, size_t size);

/* Keeps a mapping out of core dumps and forked children. */
MUST_USE bool vt_pages_conceal(void *pages, size_t size, struct virtine_error *error);

#endif
