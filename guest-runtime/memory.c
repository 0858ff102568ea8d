/* Copying and filling. newlib's memcpy() and memset() bypass the cache, and its memmove() goes
 * byte by byte. */
#include <stdint.h>
#include <string.h>

/* From this size on, the string instructions repay their start-up. */
enum {
    LARGE = 1024
};

typedef unsigned char block __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t word __attribute__((aligned(1), may_alias));
typedef uint32_t half_word __attribute__((aligned(1), may_alias));

/* Moves from one to two `type`s' worth of bytes, reading all before writing any. */
#define MOVE_ENDS(type, to, from, size)                              \
    do {                                                             \
        type first = *(const type *)(from);                          \
        type last = *(const type *)((from) + (size) - sizeof(type)); \
        *(type *)(to) = first;                                       \
        *(type *)((to) + (size) - sizeof(type)) = last;              \
    } while (0)

static void move_small(char *to, const char *from, size_t size)
{
    if (size >= sizeof(block)) {
        MOVE_ENDS(block, to, from, size);
    } else if (size >= sizeof(word)) {
        MOVE_ENDS(word, to, from, size);
    } else if (size >= sizeof(half_word)) {
        MOVE_ENDS(half_word, to, from, size);
    } else if (size > 0) {
        char middle = from[size / 2];

        MOVE_ENDS(char, to, from, size);
        to[size / 2] = middle;
    }
}

void *memmove(void *destination, const void *source, size_t size)
{
    char *to = destination;
    const char *from = source;

    if (size <= 2 * sizeof(block)) {
        move_small(to, from, size);
    } else if ((uintptr_t)to - (uintptr_t)from < size) {
        block first = *(const block *)from;

        for (size_t end = size; end > sizeof(block); end -= sizeof(block))
            *(block *)(to + end - sizeof(block)) = *(const block *)(from + end - sizeof(block));
        *(block *)to = first;
    } else if (size >= LARGE && (uintptr_t)from - (uintptr_t)to >= size) {
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    } else {
        block last = *(const block *)(from + size - sizeof(block));

        for (size_t at = 0; at < size - sizeof(block); at += sizeof(block))
            *(block *)(to + at) = *(const block *)(from + at);
        *(block *)(to + size - sizeof(block)) = last;
    }
    return destination;
}

void *memcpy(void *destination, const void *source, size_t size) __attribute__((alias("memmove")));

void *memset(void *destination, int byte, size_t size)
{
    char *to = destination;
    block fill[2] = {(block){0} + (unsigned char)byte, (block){0} + (unsigned char)byte};

    if (size <= sizeof fill) {
        move_small(to, (const char *)fill, size);
    } else if (size >= LARGE) {
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
    } else {
        for (size_t at = 0; at < size - sizeof(block); at += sizeof(block))
            *(block *)(to + at) = fill[0];
        *(block *)(to + size - sizeof(block)) = fill[0];
    }
    return destination;
}
