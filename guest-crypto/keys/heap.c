#include "heap.h"

#include <string.h>

#include <openssl/crypto.h>
#include <virtine/abi.h>
#include <virtine/guest.h>

#include "protocol.h"

#define GRAIN 16
/* Smaller blocks have a free list for each size. The larger ones share list 0. */
#define LISTS 64

/* Blocks lie end to end. Places are offsets in the heap, and 0 is none. */
struct block {
    _Alignas(GRAIN) uint32_t size; /* with this header */
    uint32_t place;                /* its own, while it is in use */
    uint32_t next_free;
};

/* A state, in the clear. It is built at the start of the heap, and the blocks come after. */
struct parcel {
    void *root;
    size_t size; /* with this header */
    unsigned char blocks[];
};

#define PARCEL ((struct parcel *)VIRTINE_HEAP)
#define FIRST_PLACE ((uint32_t)KEY_MOST_STATE_BYTES)

static struct {
    uint32_t used; /* bytes of blocks */
    size_t parcel_peak;
    uint32_t free_lists[LISTS];
} heap;

static struct block *block_at(uint32_t place)
{
    return (struct block *)((unsigned char *)VIRTINE_HEAP + place);
}

static uint32_t *free_list(uint32_t size)
{
    return &heap.free_lists[size / GRAIN < LISTS ? size / GRAIN : 0];
}

static void *allocate(size_t wanted, const char *file, int line)
{
    uint32_t size, place, *link;

    (void)file;
    (void)line;
    if (wanted == 0 || wanted > KEYS_HEAP_SIZE)
        return NULL;
    size = (uint32_t)(sizeof(struct block) + (wanted + GRAIN - 1) / GRAIN * GRAIN);
    link = free_list(size);
    while (*link != 0 && block_at(*link)->size != size)
        link = &block_at(*link)->next_free;
    if (*link != 0) {
        place = *link;
        *link = block_at(place)->next_free;
    } else {
        place = FIRST_PLACE + heap.used;
        if (size > KEYS_HEAP_SIZE - place)
            return NULL;
        heap.used += size;
        block_at(place)->size = size;
    }
    block_at(place)->place = place;
    return block_at(place) + 1;
}

static void release(void *bytes, const char *file, int line)
{
    struct block *block;

    (void)file;
    (void)line;
    if (bytes == NULL)
        return;
    block = (struct block *)bytes - 1;
    block->next_free = *free_list(block->size);
    *free_list(block->size) = block->place;
    block->place = 0;
}

static void *reallocate(void *bytes, size_t wanted, const char *file, int line)
{
    size_t had = bytes != NULL ? ((struct block *)bytes - 1)->size - sizeof(struct block) : 0;
    void *moved;

    if (wanted > 0 && wanted <= had)
        return bytes;
    moved = allocate(wanted, file, line);
    if (moved != NULL && had > 0)
        memcpy(moved, bytes, had);
    if (moved != NULL || wanted == 0)
        release(bytes, file, line);
    return moved;
}

virtine_setup void heap_serve_openssl(void);
virtine_setup void heap_serve_openssl(void)
{
    if (!CRYPTO_set_mem_functions(allocate, reallocate, release))
        virtine_abort("cannot give OpenSSL its heap");
}

static void note_parcel_size(size_t size)
{
    if (size > FIRST_PLACE)
        virtine_abort("the key is too large");
    if (size > heap.parcel_peak)
        heap.parcel_peak = size;
}

void heap_seal(struct sealer *sealer, void *root, struct virtine_stream *state)
{
    size_t size = sizeof *PARCEL;

    for (uint32_t at = FIRST_PLACE; at < FIRST_PLACE + heap.used; at += block_at(at)->size) {
        const struct block *block = block_at(at);

        if (block->place == 0)
            continue;
        if (SEAL_OVERHEAD + size + block->size > state->out_capacity)
            return;
        note_parcel_size(size + block->size);
        memcpy((unsigned char *)PARCEL + size, block, block->size);
        size += block->size;
    }
    *PARCEL = (struct parcel){root, size};
    seal(sealer, state->out, PARCEL, size);
    state->out_size = SEAL_OVERHEAD + size;
}

void *heap_unseal(struct sealer *sealer, const struct virtine_stream *state)
{
    size_t size = state->in_size - SEAL_OVERHEAD;
    uint32_t end = FIRST_PLACE;

    note_parcel_size(size);
    unseal(sealer, PARCEL, state->in, state->in_size);
    if (PARCEL->size != size)
        virtine_abort("the sealed key is damaged, or is from another process");
    for (size_t at = sizeof *PARCEL; at < size;) {
        const struct block *block = block_at((uint32_t)at);

        if (block->place > end)
            block_at(end)->size = block->place - end;
        memcpy(block_at(block->place), block, block->size);
        end = block->place + block->size;
        at += block->size;
    }
    heap.used = end - FIRST_PLACE;
    return PARCEL->root;
}

static void wipe_blocks(void)
{
    memset(block_at(FIRST_PLACE), 0, heap.used);
    memset(heap.free_lists, 0, sizeof heap.free_lists);
    heap.used = 0;
}

const void *heap_keep_only(const void *bytes, size_t size)
{
    note_parcel_size(size);
    memcpy(PARCEL, bytes, size);
    wipe_blocks();
    return PARCEL;
}

void heap_wipe(void)
{
    wipe_blocks();
    memset(PARCEL, 0, heap.parcel_peak);
    heap.parcel_peak = 0;
}
