#include "memory.h"

#include <sys/mman.h>

#include "pages.h"

#define PRESENT UINT64_C(1)
#define WRITABLE UINT64_C(2)
#define USER UINT64_C(4)
#define NO_EXECUTE (UINT64_C(1) << 63)
#define FRAME_MASK UINT64_C(0x000ffffffffff000)

#define TABLE_SPAN (VT_TABLE_ROWS * VT_PAGE)
#define DIRECTORY_SPAN (VT_TABLE_ROWS * TABLE_SPAN)

/* The page tables start with the top table and the one below it, then a directory for each GiB.
 * The last level follows. Ranges are mapped in rising order, so each one's entries are adjacent.
 * No page table is mapped into the guest. */
struct mapper {
    unsigned char *bytes;
    uint64_t *directories;
    size_t next_table; /* an offset in `bytes` */
};

static uint64_t link_to(size_t offset)
{
    return (VT_PRIVATE_BASE + offset) | PRESENT | WRITABLE | USER;
}

/* Returns the first page's entry. */
static uint64_t *map(struct mapper *mapper, uint64_t address, size_t size, uint64_t physical,
                     uint64_t rights)
{
    uint64_t *first = NULL;

    for (size_t done = 0; done < size; done += VT_PAGE) {
        uint64_t *directory = &mapper->directories[(address + done) / TABLE_SPAN];
        uint64_t *entry;

        if (*directory == 0) {
            *directory = link_to(mapper->next_table);
            mapper->next_table += VT_PAGE;
        }
        entry = (uint64_t *)(mapper->bytes + ((*directory & FRAME_MASK) - VT_PRIVATE_BASE)) +
                (address + done) / VT_PAGE % VT_TABLE_ROWS;
        /* With shadow paging, KVM maps accessed neighbours ahead of their first use. */
        *entry = (physical + done) | rights | PRESENT | VT_PTE_ACCESSED;
        if (first == NULL)
            first = entry;
    }
    return first;
}

static size_t most_tables_for(size_t size)
{
    return size / TABLE_SPAN + 2;
}

static void build_tables(struct vt_memory *memory, const struct vt_snapshot *snapshot,
                         size_t directory_count)
{
    const struct vt_segment *code = &snapshot->image->segments[VT_CODE];
    const struct vt_segment *constants = &snapshot->image->segments[VT_CONSTANTS];
    uint64_t *top = (uint64_t *)memory->bytes;
    struct mapper mapper = {memory->bytes, top + 2 * VT_TABLE_ROWS,
                            (2 + directory_count) * VT_PAGE};

    top[0] = link_to(VT_PAGE);
    for (size_t i = 0; i < directory_count; i++)
        top[VT_TABLE_ROWS + i] = link_to((2 + i) * VT_PAGE);

    map(&mapper, VIRTINE_DOORBELL, VT_PAGE, VIRTINE_DOORBELL,
        USER | WRITABLE | NO_EXECUTE | VT_PTE_DIRTY);
    map(&mapper, VT_SYSTEM_PAGE, VT_PAGE,
        VT_PRIVATE_BASE + (size_t)(memory->system_page - memory->bytes), NO_EXECUTE);
    map(&mapper, code->address, code->size, code->address, USER);
    map(&mapper, constants->address, constants->size, constants->address, USER | NO_EXECUTE);
    for (struct vt_area *area = memory->areas; area < memory->areas + VT_AREA_KINDS; area++) {
        area->entries = map(&mapper, area->address, area->size,
                            VT_PRIVATE_BASE + (size_t)(area->bytes - memory->bytes),
                            USER | WRITABLE | NO_EXECUTE);
        area->directories = &mapper.directories[area->address / TABLE_SPAN];
    }
}

bool vt_memory_create(struct vt_memory *memory, const struct vt_snapshot *snapshot,
                      size_t window_size, struct virtine_error *error)
{
    const struct vt_segment *data = &snapshot->image->segments[VT_DATA];
    size_t directory_count = (VIRTINE_HEAP + snapshot->heap_size - 1) / DIRECTORY_SPAN + 1;
    size_t table_count = 2 + directory_count + 1 + most_tables_for(snapshot->shared_size);
    size_t area_total = 0;
    unsigned char *next;

    *memory = (struct vt_memory){
        .areas = {
            [VT_AREA_DATA] = {.address = data->address, .size = data->size},
            [VT_AREA_STACK] = {.address = VIRTINE_STACK_TOP - snapshot->stack_size,
                               .size = snapshot->stack_size},
            [VT_AREA_HYPERCALL] = {.address = VIRTINE_HYPERCALL_DATA,
                                   .size = VIRTINE_HYPERCALL_DATA_MAX},
            [VT_AREA_WINDOW] = {.address = VIRTINE_WINDOW, .size = window_size},
            [VT_AREA_HEAP] = {.address = VIRTINE_HEAP, .size = snapshot->heap_size},
        }};
    for (size_t i = 0; i < VT_AREA_KINDS; i++) {
        table_count += most_tables_for(memory->areas[i].size);
        area_total += memory->areas[i].size;
    }

    memory->size = (table_count + 1) * VT_PAGE + area_total;
    memory->bytes = vt_pages_map(memory->size, "a virtine", error);
    if (memory->bytes == NULL || !vt_pages_conceal(memory->bytes, memory->size, error))
        return false;

    memory->system_page = memory->bytes + table_count * VT_PAGE;
    next = memory->system_page + VT_PAGE;
    for (size_t i = 0; i < VT_AREA_KINDS; i++) {
        memory->areas[i].bytes = next;
        next += memory->areas[i].size;
    }
    /* Where transparent huge pages are the default, they would fill in a mostly empty virtine.
     * A window that was widened for one call is about to be filled anyway. */
    (void)madvise(memory->bytes, memory->size,
                  window_size >= 4 * TABLE_SPAN ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    build_tables(memory, snapshot, directory_count);
    return true;
}
