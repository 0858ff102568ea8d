#include "arena.h"

#include <string.h>

#include <openssl/crypto.h>
#include <virtine/abi.h>
#include <virtine/guest.h>

#define GRAIN 16

/* Blocks lie end to end. There are only ever a few, so the search is a walk. */
struct block {
    _Alignas(GRAIN) size_t size; /* with this header */
    size_t taken;
};

struct arena {
    size_t used; /* bytes of blocks */
    void *roots[ARENA_ROOTS];
    _Alignas(GRAIN) unsigned char blocks[];
};

#define ARENA ((struct arena *)VIRTINE_HEAP)

/* The most bytes of blocks that this call has had. */
static size_t peak;

static size_t capacity(void)
{
    size_t size;

    virtine_heap(&size);
    return size - sizeof *ARENA;
}

static struct block *block_at(size_t offset)
{
    return (struct block *)(ARENA->blocks + offset);
}

static size_t offset_of(const struct block *block)
{
    return (size_t)((const unsigned char *)block - ARENA->blocks);
}

/* Makes the last block, which starts at `offset`, this large. */
static bool stretch_to(size_t offset, size_t size)
{
    if (size > capacity() - offset)
        return false;
    ARENA->used = offset + size;
    block_at(offset)->size = size;
    if (ARENA->used > peak)
        peak = ARENA->used;
    return true;
}

static size_t block_size_for(size_t size)
{
    return size > capacity() ? SIZE_MAX : sizeof(struct block) + (size + GRAIN - 1) / GRAIN * GRAIN;
}

void *CRYPTO_malloc(size_t num, const char *file, int line)
{
    size_t size = block_size_for(num), offset = 0;
    struct block *block;

    (void)file;
    (void)line;
    if (num == 0)
        return NULL;
    while (offset < ARENA->used && (block_at(offset)->taken || block_at(offset)->size < size))
        offset += block_at(offset)->size;
    block = block_at(offset);
    if (offset == ARENA->used) {
        if (!stretch_to(offset, size))
            return NULL;
    } else if (block->size > size) {
        *block_at(offset + size) = (struct block){block->size - size, false};
        block->size = size;
    }
    block->taken = true;
    return block + 1;
}

void CRYPTO_free(void *ptr, const char *file, int line)
{
    struct block *gap = NULL;

    (void)file;
    (void)line;
    if (ptr == NULL)
        return;
    ((struct block *)ptr - 1)->taken = false;
    for (size_t offset = 0; offset < ARENA->used;) {
        struct block *block = block_at(offset);

        offset += block->size;
        if (block->taken)
            gap = NULL;
        else if (gap == NULL)
            gap = block;
        else
            gap->size += block->size;
    }
    if (gap != NULL)
        ARENA->used = offset_of(gap);
}

void *CRYPTO_realloc(void *addr, size_t num, const char *file, int line)
{
    struct block *block;
    void *moved;

    if (addr == NULL || num == 0) {
        CRYPTO_free(addr, file, line);
        return CRYPTO_malloc(num, file, line);
    }
    block = (struct block *)addr - 1;
    if (block_size_for(num) <= block->size)
        return addr;
    if (offset_of(block) + block->size == ARENA->used)
        return stretch_to(offset_of(block), block_size_for(num)) ? addr : NULL;
    moved = CRYPTO_malloc(num, file, line);
    if (moved != NULL) {
        memcpy(moved, addr, block->size - sizeof *block);
        CRYPTO_free(addr, file, line);
    }
    return moved;
}

void *CRYPTO_zalloc(size_t num, const char *file, int line)
{
    void *bytes = CRYPTO_malloc(num, file, line);

    return bytes != NULL ? memset(bytes, 0, num) : NULL;
}

/* Freed bytes are sealed or wiped with the rest. */
void CRYPTO_clear_free(void *ptr, size_t num, const char *file, int line)
{
    (void)num;
    CRYPTO_free(ptr, file, line);
}

void **arena_unseal(struct sealer *sealer, const struct virtine_stream *state)
{
    if (state->in_size > 0)
        unseal(sealer, ARENA, state->in, state->in_size);
    if (state->in_size > 0 && ARENA->used != state->in_size - SEAL_OVERHEAD - sizeof *ARENA)
        virtine_abort("the sealed state is damaged, or is from another process");
    peak = ARENA->used;
    return ARENA->roots;
}

void arena_seal(struct sealer *sealer, struct virtine_stream *state)
{
    size_t size = sizeof *ARENA + ARENA->used;

    state->out_size = SEAL_OVERHEAD + size;
    if (state->out_size > state->out_capacity)
        virtine_abort("the state has outgrown the room for it");
    seal(sealer, state->out, ARENA, size);
}

void arena_wipe(void)
{
    memset(ARENA, 0, sizeof *ARENA + peak);
    peak = 0;
}
