#include "image.h"

#include <elf.h>
#include <string.h>

#include <virtine/abi.h>

#include "pages.h"

#define bad_image(error, why) \
    vt_fail(error, VIRTINE_BAD_IMAGE, "not a virtine image: %s; build it with virtine-cc", why)

static bool slice(struct vt_bytes whole, uint64_t offset, uint64_t size, struct vt_bytes *part)
{
    if (offset > whole.size || size > whole.size - offset)
        return false;
    *part = (struct vt_bytes){whole.start + offset, size};
    return true;
}

/* Copies element `index` of the table at `offset`, which need not be aligned. */
static bool read_row(struct vt_bytes whole, uint64_t offset, size_t index, void *row, size_t size)
{
    struct vt_bytes table;

    if (!slice(whole, offset, (index + 1) * size, &table))
        return false;
    memcpy(row, table.start + index * size, size);
    return true;
}

/* Returns NULL unless a whole string is there. */
static const char *string_at(struct vt_bytes table, size_t offset)
{
    if (offset >= table.size || memchr(table.start + offset, '\0', table.size - offset) == NULL)
        return NULL;
    return (const char *)table.start + offset;
}

static bool read_segments(struct vt_image *image, struct vt_bytes file, const Elf64_Ehdr *header,
                          struct virtine_error *error)
{
    uint64_t end = VIRTINE_IMAGE_BASE;
    int last_kind = -1;

    for (size_t i = 0; i < header->e_phnum; i++) {
        struct vt_segment *segment;
        Elf64_Phdr row;
        int kind;

        if (!read_row(file, header->e_phoff, i, &row, sizeof row))
            return bad_image(error, "it is cut short");
        if (row.p_type != PT_LOAD || row.p_memsz == 0)
            continue;
        if ((row.p_flags & PF_W) != 0 && (row.p_flags & PF_X) != 0)
            return bad_image(error, "a segment is both writable and executable");
        kind = (row.p_flags & PF_X) != 0 ? VT_CODE : VT_CONSTANTS;
        if ((row.p_flags & PF_W) != 0)
            kind = VT_DATA;
        if (kind <= last_kind)
            return bad_image(error, "its segments are not code, constants and data, in order");
        if (row.p_vaddr % VT_PAGE != 0 || row.p_vaddr < end || row.p_vaddr > VIRTINE_IMAGE_LIMIT ||
            row.p_memsz > VIRTINE_IMAGE_LIMIT - row.p_vaddr || row.p_filesz > row.p_memsz)
            return bad_image(error, "a segment is misplaced, or ends past the limit of 510 MiB");

        segment = &image->segments[kind];
        if (!slice(file, row.p_offset, row.p_filesz, &segment->contents))
            return bad_image(error, "it is cut short");
        segment->address = row.p_vaddr;
        segment->size = vt_round_up(row.p_memsz, VT_PAGE);
        end = segment->address + segment->size;
        last_kind = kind;
    }
    if (header->e_entry - image->segments[VT_CODE].address >= image->segments[VT_CODE].size)
        return bad_image(error, "its entry point is not in its code");
    image->entry_point = header->e_entry;
    return true;
}

static bool read_section(struct vt_bytes file, const Elf64_Ehdr *header, size_t index,
                         Elf64_Shdr *row, struct vt_bytes *contents)
{
    return index < header->e_shnum && read_row(file, header->e_shoff, index, row, sizeof *row) &&
           slice(file, row->sh_offset, row->sh_size, contents);
}

static bool read_names(struct vt_image *image, struct vt_bytes file, const Elf64_Ehdr *header,
                       struct virtine_error *error)
{
    struct vt_bytes section_names, contents;
    Elf64_Shdr row;

    if (!read_section(file, header, header->e_shstrndx, &row, &section_names))
        return bad_image(error, "it has no section names");
    for (size_t i = 0; i < header->e_shnum; i++) {
        const char *name;

        if (!read_section(file, header, i, &row, &contents))
            continue;
        name = string_at(section_names, row.sh_name);
        if (name != NULL && strcmp(name, VIRTINE_ENTRY_SECTION) == 0)
            image->entry_names = contents;
        else if (row.sh_type == SHT_SYMTAB &&
                 read_section(file, header, row.sh_link, &row, &image->symbol_names))
            image->symbols = contents;
    }
    for (size_t i = 0; i < image->entry_names.size; i++)
        image->entry_count += image->entry_names.start[i] == '\0';
    if (image->entry_count == 0)
        return bad_image(error, "it lists no entry points");
    return true;
}

bool vt_image_read(struct vt_image *image, const struct virtine_image *file,
                   struct virtine_error *error)
{
    struct vt_bytes bytes = {file->bytes, file->size};
    Elf64_Ehdr header;

    *image = (struct vt_image){0};
    if (!read_row(bytes, 0, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != EM_X86_64 || header.e_type != ET_EXEC)
        return bad_image(error, "it is no static x86-64 ELF executable");
    return read_segments(image, bytes, &header, error) && read_names(image, bytes, &header, error);
}

const char *vt_image_entry_name(const struct vt_image *image, unsigned entry)
{
    const char *name = (const char *)image->entry_names.start;

    if (entry >= image->entry_count)
        return NULL;
    while (entry-- > 0)
        name += strlen(name) + 1;
    return name;
}

int vt_image_find_entry(const struct vt_image *image, const char *name)
{
    const char *candidate = (const char *)image->entry_names.start;

    for (unsigned entry = 0; entry < image->entry_count; entry++) {
        if (strcmp(candidate, name) == 0)
            return (int)entry;
        candidate += strlen(candidate) + 1;
    }
    return -1;
}

const char *vt_image_function_at(const struct vt_image *image, uint64_t address)
{
    Elf64_Sym symbol;

    for (size_t i = 0; read_row(image->symbols, 0, i, &symbol, sizeof symbol); i++) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && address - symbol.st_value < symbol.st_size)
            return string_at(image->symbol_names, symbol.st_name);
    }
    return NULL;
}
