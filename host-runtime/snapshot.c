#include "snapshot.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <virtine/abi.h>

#include "pages.h"

/* A copy, so that no page of the application is ever mapped into a guest. */
static bool load_shared(struct vt_snapshot *snapshot, struct virtine_error *error)
{
    const struct vt_segment *segments = snapshot->image->segments;
    const struct vt_segment *last =
        &segments[segments[VT_CONSTANTS].size > 0 ? VT_CONSTANTS : VT_CODE];

    snapshot->shared_size = last->address + last->size - VIRTINE_IMAGE_BASE;
    snapshot->shared = vt_pages_map(snapshot->shared_size, "the guest's code", error);
    if (snapshot->shared == NULL)
        return false;
    (void)madvise(snapshot->shared, snapshot->shared_size, MADV_POPULATE_WRITE);
    for (const struct vt_segment *segment = segments; segment <= last; segment++)
        memcpy(snapshot->shared + (segment->address - VIRTINE_IMAGE_BASE), segment->contents.start,
               segment->contents.size);
    return mprotect(snapshot->shared, snapshot->shared_size, PROT_READ) == 0 ||
           vt_fail(error, VIRTINE_NO_RESOURCES, "cannot protect the guest's code: %m");
}

static bool load_data(struct vt_snapshot *snapshot, struct virtine_error *error)
{
    const struct vt_segment *data = &snapshot->image->segments[VT_DATA];

    snapshot->page_count = (data->size + snapshot->heap_size) / VT_PAGE;
    snapshot->pages = vt_pages_map(snapshot->page_count * VT_PAGE, "the snapshot", error);
    if (snapshot->pages == NULL)
        return false;
    snapshot->saved = calloc(snapshot->page_count, sizeof *snapshot->saved);
    if (snapshot->saved == NULL)
        return vt_fail(error, VIRTINE_NO_RESOURCES, "out of memory");
    if (data->contents.size > 0)
        memcpy(snapshot->pages, data->contents.start, data->contents.size);
    for (size_t page = 0; page * VT_PAGE < data->contents.size; page++)
        snapshot->saved[page] = true;
    return true;
}

bool vt_snapshot_load(struct vt_snapshot *snapshot, const struct vt_image *image,
                      const struct virtine_config *config, struct virtine_error *error)
{
    *snapshot = (struct vt_snapshot){
        .image = image,
        .stack_size = vt_round_up(config->stack_size, VT_PAGE),
        .heap_size = vt_round_up(config->memory_size, VT_PAGE),
    };
    if (load_shared(snapshot, error) && load_data(snapshot, error))
        return true;
    vt_snapshot_free(snapshot);
    return false;
}

void vt_snapshot_free(struct vt_snapshot *snapshot)
{
    vt_pages_unmap(snapshot->shared, snapshot->shared_size);
    vt_pages_unmap(snapshot->pages, snapshot->page_count * VT_PAGE);
    free(snapshot->saved);
    *snapshot = (struct vt_snapshot){0};
}
