#include "restore.h"

#include <string.h>
#include <sys/mman.h>

#include "pages.h"

/* Clearing a dirty bit costs the guest a page fault, about a hundred times the price of restoring
 * the page. So the bits normally stay set, and are purged only when enough restores have gone by
 * to pay for it: soon after the dirty set has grown, and ever more rarely while it is steady. */
#define HARMLESS_DIRT 12 /* pages */
#define FIRST_PURGE_PERIOD 32
#define LAST_PURGE_PERIOD 8192

#define NOT_SAVED SIZE_MAX

/* Where an area's pages are in the snapshot. */
static size_t first_saved_page(const struct vt_memory *memory, size_t kind)
{
    if (kind == VT_AREA_DATA)
        return 0;
    return kind == VT_AREA_HEAP ? memory->areas[VT_AREA_DATA].size / VT_PAGE : NOT_SAVED;
}

static uint64_t read_entry(const uint64_t *entry)
{
    return __atomic_load_n(entry, __ATOMIC_RELAXED);
}

/* Finds the next run of dirty pages, from `*end` on. A page table that was never walked is
 * passed over whole. */
static bool next_dirty_run(const struct vt_area *area, size_t *start, size_t *end)
{
    size_t count = area->size / VT_PAGE;
    size_t skew = area->address / VT_PAGE % VT_TABLE_ROWS;
    size_t page = *end;

    while (page < count) {
        size_t table = (page + skew) / VT_TABLE_ROWS;
        size_t table_end = (table + 1) * VT_TABLE_ROWS - skew;

        if (table_end > count)
            table_end = count;
        if ((read_entry(&area->directories[table]) & VT_PTE_ACCESSED) == 0)
            page = table_end;
        while (page < table_end && (read_entry(&area->entries[page]) & VT_PTE_DIRTY) == 0)
            page++;
        if (page < table_end) {
            *start = page;
            while (page < count && (read_entry(&area->entries[page]) & VT_PTE_DIRTY) != 0)
                page++;
            *end = page;
            return true;
        }
    }
    return false;
}

/* Never reads the old contents, so no key passes through the host's registers. */
static void reset_pages(const struct vt_area *area, const struct vt_snapshot *snapshot,
                        size_t first_saved, size_t start, size_t end, bool already_zero)
{
    for (size_t page = start; page < end; page++) {
        unsigned char *bytes = area->bytes + page * VT_PAGE;

        if (first_saved != NOT_SAVED && snapshot->saved[first_saved + page])
            memcpy(bytes, snapshot->pages + (first_saved + page) * VT_PAGE, VT_PAGE);
        else if (!already_zero)
            memset(bytes, 0, VT_PAGE);
    }
}

/* Dropping the pages makes KVM drop its translations of them, so that the next write sets the
 * dirty bit again. Under mlockall() that fails, and the bits stay. */
static bool purge_pages(const struct vt_area *area, size_t start, size_t end)
{
    if (madvise(area->bytes + start * VT_PAGE, (end - start) * VT_PAGE, MADV_DONTNEED) != 0)
        return false;
    for (size_t page = start; page < end; page++)
        area->entries[page] &= ~VT_PTE_DIRTY;
    return true;
}

enum method {
    UNDER_GUEST,
    KEEP_BITS,
    PURGE_BITS,
};

/* Returns the number of dirty pages. */
static size_t restore_dirty(struct vt_memory *memory, const struct vt_snapshot *snapshot,
                            enum method method, size_t extent)
{
    size_t dirt = 0;

    for (size_t kind = 0; kind < VT_AREA_KINDS; kind++) {
        const struct vt_area *area = &memory->areas[kind];
        size_t start, end = 0;

        if (kind == VT_AREA_WINDOW) {
            size_t spared = method == UNDER_GUEST ? sizeof(struct virtine_window) : 0;

            end = extent > VT_PAGE ? vt_round_up(extent, VT_PAGE) / VT_PAGE : 1;
            memset(area->bytes + spared, 0, end * VT_PAGE - spared);
        }
        while (next_dirty_run(area, &start, &end)) {
            reset_pages(area, snapshot, first_saved_page(memory, kind), start, end, false);
            if (method == PURGE_BITS && purge_pages(area, start, end))
                reset_pages(area, snapshot, first_saved_page(memory, kind), start, end, true);
            dirt += end - start;
        }
    }
    return dirt;
}

void vt_restore(struct vt_memory *memory, const struct vt_snapshot *snapshot, size_t extent)
{
    size_t dirt = restore_dirty(memory, snapshot, KEEP_BITS, extent);

    if (memory->usual_dirt == 0) /* the first call since a purge */
        memory->usual_dirt = dirt;
    if (dirt <= HARMLESS_DIRT)
        return;
    if (memory->purge_period == 0 || dirt > 2 * memory->usual_dirt) {
        memory->usual_dirt = dirt;
        memory->purge_period = memory->restores_to_purge = FIRST_PURGE_PERIOD;
    }
    if (--memory->restores_to_purge == 0) {
        restore_dirty(memory, snapshot, PURGE_BITS, extent);
        if (memory->purge_period < LAST_PURGE_PERIOD)
            memory->purge_period *= 4;
        memory->restores_to_purge = memory->purge_period;
        memory->usual_dirt = 0;
    }
}

void vt_restore_under_guest(struct vt_memory *memory, const struct vt_snapshot *snapshot)
{
    restore_dirty(memory, snapshot, UNDER_GUEST, 0);
}

void vt_restore_all(struct vt_memory *memory, const struct vt_snapshot *snapshot)
{
    for (size_t kind = 0; kind < VT_AREA_KINDS; kind++) {
        const struct vt_area *area = &memory->areas[kind];
        size_t first_saved = first_saved_page(memory, kind);

        if (first_saved != NOT_SAVED)
            reset_pages(area, snapshot, first_saved, 0, area->size / VT_PAGE, true);
    }
}

void vt_snapshot_take(struct vt_snapshot *snapshot, const struct vt_memory *memory)
{
    for (size_t kind = 0; kind < VT_AREA_KINDS; kind++) {
        const struct vt_area *area = &memory->areas[kind];
        size_t first = first_saved_page(memory, kind);
        size_t start, end = 0;

        while (first != NOT_SAVED && next_dirty_run(area, &start, &end)) {
            memcpy(snapshot->pages + (first + start) * VT_PAGE, area->bytes + start * VT_PAGE,
                   (end - start) * VT_PAGE);
            memset(snapshot->saved + first + start, true, end - start);
        }
    }
}
