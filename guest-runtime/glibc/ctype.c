/* The tables that glibc's <ctype.h> macros index, from -128 to 255, in the "C" locale. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>

enum {
    FIRST = -128,
    COUNT = 384
};

static uint16_t classes[COUNT];
static int32_t lower_case[COUNT];
static int32_t upper_case[COUNT];

__attribute__((constructor(0))) static void fill_tables(void)
{
    /* In the order of glibc's bits, which it stores with the two bytes swapped. */
    static int (*const tests[])(int) = {isupper, islower, isalpha, isdigit, isxdigit, isspace,
                                        isprint, isgraph, isblank, iscntrl, ispunct,  isalnum};

    for (int c = FIRST; c < FIRST + COUNT; c++) {
        int byte = c == EOF ? c : (unsigned char)c;

        for (unsigned bit = 0; bit < sizeof tests / sizeof *tests; bit++)
            classes[c - FIRST] |= tests[bit](byte) ? __builtin_bswap16(1U << bit) : 0;
        lower_case[c - FIRST] = tolower(byte);
        upper_case[c - FIRST] = toupper(byte);
    }
}

const uint16_t *const *virtine_glibc___ctype_b_loc(void)
{
    static const uint16_t *const table = classes - FIRST;

    return &table;
}

const int32_t *const *virtine_glibc___ctype_tolower_loc(void)
{
    static const int32_t *const table = lower_case - FIRST;

    return &table;
}

const int32_t *const *virtine_glibc___ctype_toupper_loc(void)
{
    static const int32_t *const table = upper_case - FIRST;

    return &table;
}

/* glibc's accept any int, and programs pass them negative chars. */

int virtine_glibc_tolower(int c)
{
    return c >= FIRST && c < FIRST + COUNT ? lower_case[c - FIRST] : c;
}

int virtine_glibc_toupper(int c)
{
    return c >= FIRST && c < FIRST + COUNT ? upper_case[c - FIRST] : c;
}
