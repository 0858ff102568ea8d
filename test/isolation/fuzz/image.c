/* Damages a real image. If it is still accepted, it is also loaded and given page tables. */
#include <elf.h>

#include "fuzz.h"
#include "host-runtime/pages.h"
#include "host-runtime/restore.h"

#define MOST_LOADED_END (VIRTINE_IMAGE_BASE + (8 << 20)) /* more is only slower */

extern const struct virtine_image test_image;

static void damage(struct input *input, unsigned char *bytes, size_t size)
{
    const Elf64_Ehdr *header = test_image.bytes;
    const size_t places[] = {0,
                             header->e_phoff,
                             header->e_shoff,
                             header->e_shoff + 256,
                             header->e_shoff + 512,
                             take_below(input, test_image.size)};
    size_t offset = places[take_below(input, COUNT(places))];
    size_t width = (size_t)1 << take_below(input, 4);
    uint64_t value = 0;

    offset += take(input, 1);
    if (offset + width > size)
        return;
    memcpy(&value, bytes + offset, width);
    value = take_claim(input, value);
    memcpy(bytes + offset, &value, width);
}

static void load(const struct vt_image *image)
{
    const struct virtine_config config = {.memory_size = VT_PAGE, .stack_size = VT_PAGE};
    struct virtine_error error;
    struct vt_snapshot snapshot;
    struct vt_memory memory;

    for (size_t kind = 0; kind < VT_SEGMENT_KINDS; kind++) {
        if (image->segments[kind].address + image->segments[kind].size > MOST_LOADED_END)
            return;
    }
    require(vt_snapshot_load(&snapshot, image, &config, &error));
    require(vt_memory_create(&memory, &snapshot, VT_PAGE, &error));
    require(memory.system_page[0] == 0); /* the page tables have not run into it */
    vt_restore_all(&memory, &snapshot);
    vt_pages_unmap(memory.bytes, memory.size);
    vt_snapshot_free(&snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    struct virtine_image file = test_image;
    struct virtine_error error;
    struct vt_image image;
    unsigned char *bytes;

    if (take_below(&input, 8) == 7)
        file.size = take_below(&input, file.size);
    file.bytes = bytes = memcpy(filled(file.size, 0), test_image.bytes, file.size);
    for (size_t count = take_below(&input, 8); count > 0; count--)
        damage(&input, bytes, file.size);

    if (vt_image_read(&image, &file, &error)) {
        const char *function = vt_image_function_at(&image, take_claim(&input, image.entry_point));
        unsigned last = image.entry_count - 1;

        require(function == NULL || strlen(function) < file.size);
        require((unsigned)vt_image_find_entry(&image, vt_image_entry_name(&image, last)) <= last);
        if (take_below(&input, 16) == 15)
            load(&image);
    } else {
        require_message(&error);
    }
    free(bytes);
    return 0;
}
