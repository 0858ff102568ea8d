/* What the fuzzers share: reading choices from the input, and checking. Past its end, the input is
 * all zeros. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <virtine/runtime.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition)                                                          \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                \
        }                                                                           \
    } while (0)

struct input {
    const uint8_t *next;
    size_t left;
};

/* A little-endian number of up to 8 bytes. */
static inline uint64_t take(struct input *input, size_t size)
{
    uint64_t number = 0;

    for (size_t i = 0; i < size && input->left > 0; i++, input->left--)
        number |= (uint64_t)*input->next++ << 8 * i;
    return number;
}

static inline size_t take_below(struct input *input, size_t limit)
{
    return take(input, limit <= 256 ? 1 : limit <= 65536 ? 2 : 4) % limit;
}

static inline bool take_flag(struct input *input)
{
    return (take(input, 1) & 1) != 0;
}

/* What a lying guest might say in place of `truth`: the truth, a near miss, or anything. */
static inline uint64_t take_claim(struct input *input, uint64_t truth)
{
    switch (take_below(input, 5)) {
    case 0:
        return truth;
    case 1:
        return truth + take(input, 1);
    case 2:
        return truth - take(input, 1);
    case 3:
        return take(input, 2);
    default:
        return take(input, 8);
    }
}

/* Exactly `size` bytes, so that AddressSanitizer sees the first one too many. */
static inline unsigned char *filled(size_t size, int value)
{
    unsigned char *bytes = malloc(size); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */

    require(bytes != NULL);
    return memset(bytes, value, size);
}

/* Whatever the guest supplied, a message must be fit for a log. */
static inline void require_message(const struct virtine_error *error)
{
    size_t length = strnlen(error->message, sizeof error->message);

    require(error->status != VIRTINE_OK && length > 0 && length < sizeof error->message);
    for (size_t i = 0; i < length; i++)
        require(error->message[i] >= ' ' && error->message[i] <= '~');
}

#endif
