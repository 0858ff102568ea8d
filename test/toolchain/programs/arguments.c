/* Each kind of argument and result crosses into a virtine and back. */
#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"

#define KEY_SIZE (8 * 2)
enum {
    ROW = 3
};
enum colour {
    RED = -1,
    GREEN = 70000
};

struct tiny {
    char a, b, c;
};
struct mixed {
    double weight;
    short count;
};
struct floats {
    float x, y, z;
};
struct large {
    long values[20];
    unsigned flag : 1;
};
struct wide {
    _Alignas(64) int value;
};
union number {
    long whole;
    double real;
};
typedef float vector __attribute__((vector_size(16)));

virtine static long add_integers(signed char a, unsigned char b, short c, unsigned short d, int e,
                                 unsigned f, long g, bool h, enum colour i)
{
    inside();
    return (long)a + b + c + d + e + f + g + h + i;
}

#define IDENTITY(name, type)             \
    virtine static type name(type value) \
    {                                    \
        inside();                        \
        return value;                    \
    }

IDENTITY(same_bool, bool)
IDENTITY(same_char, signed char)
IDENTITY(same_huge, __int128)
IDENTITY(same_float, float)
IDENTITY(same_long_double, long double)
IDENTITY(same_complex, double complex)
IDENTITY(same_long_complex, long double complex)
IDENTITY(same_vector, vector)
IDENTITY(same_tiny, struct tiny)
IDENTITY(same_mixed, struct mixed)
IDENTITY(same_floats, struct floats)
IDENTITY(same_large, struct large)
IDENTITY(same_wide, struct wide)
IDENTITY(same_union, union number)

static void integers_keep_their_width_and_sign(void **state)
{
    __int128 huge = -((__int128)5 << 100) + 7;

    (void)state;
    assert_int_equal(add_integers(-1, 255, -300, 65535, -70000, 4000000000, -5000000000, true, RED),
                     -1000004511);
    assert_true(same_bool(true) && !same_bool(false));
    assert_int_equal(same_char(-128), -128);
    assert_true(same_huge(huge) == huge);
}

static void floating_point_keeps_every_bit(void **state)
{
    (void)state;
    assert_true(same_float(0.1F) == 0.1F);
    assert_true(same_long_double(1 / 3.0L) == 1 / 3.0L);
    assert_true(same_complex(1.5 - 2 * I) == 1.5 - 2 * I);
    assert_true(same_long_complex(0.1L + 2 * I) == 0.1L + 2 * I);
    assert_true(same_vector((vector){1, 2, 3, 4})[3] == 4);
}

static void structs_cross_by_value(void **state)
{
    struct large large = same_large((struct large){{[0] = 1, [19] = -20}, 1});
    struct mixed mixed = same_mixed((struct mixed){2.5, -3});
    struct floats floats = same_floats((struct floats){1, 2, 3});
    struct tiny tiny = same_tiny((struct tiny){'x', 'y', 'z'});

    (void)state;
    assert_memory_equal(&tiny, "xyz", 3);
    assert_true(mixed.weight == 2.5 && mixed.count == -3);
    assert_true(floats.x == 1 && floats.y == 2 && floats.z == 3);
    assert_true(large.values[0] == 1 && large.values[19] == -20 && large.flag);
    assert_int_equal(same_wide((struct wide){9}).value, 9);
    assert_true(same_union((union number){.real = 0.25}).real == 0.25);
}

/* There are too few registers for these, so some structs are split and others go in memory. */
virtine static struct large crowded(struct mixed a, long b, long c, long d, struct mixed e,
                                    struct mixed f, __int128 g, char *out virtine_out(size),
                                    short size)
{
    inside();
    memset(out, '*', size);
    return (struct large){{a.count, b, c, d, e.count, f.count, (long)(g >> 64)}};
}

static void parameters_stay_matched_when_registers_run_out(void **state)
{
    char out[] = "......";
    struct large got = crowded((struct mixed){0, 1}, 2, 3, 4, (struct mixed){0, 5},
                               (struct mixed){0, 6}, (__int128)7 << 64, out, 4);

    (void)state;
    for (int i = 0; i < 7; i++)
        assert_int_equal(got.values[i], i + 1);
    assert_string_equal(out, "****..");
}

virtine static long measure(const char *text, const char *other virtine_string, size_t size)
{
    inside();
    return text == NULL ? -1 : (long)(strlen(text) + strlen(other) + size);
}

virtine virtine_returns_string(2 * times) static char *laugh(int times, int extra)
{
    char *text = times + extra < 0 ? NULL : calloc(100, 1);

    inside();
    for (int i = 0; text != NULL && i < times + extra; i++)
        strncat(text, "ha", 3);
    return text;
}

static void strings_cross_both_ways(void **state)
{
    char *three = laugh(3, 0);
    char *none = laugh(0, 0);

    (void)state;
    assert_int_equal(measure("four", "", 100), 104);
    assert_int_equal(measure(NULL, "", 0), -1);
    assert_string_equal(three, "hahaha");
    assert_string_equal(none, "");
    assert_null(laugh(0, -1));
    free(three);
    free(none);
    expect_failure(VIRTINE_ABORTED, "longer than", laugh, 3, 1);
}

virtine static int transform(const unsigned char *key virtine_secret(KEY_SIZE),
                             const int *in virtine_in(count * sizeof *in),
                             long *out virtine_out((count + 1) * sizeof(long)),
                             struct mixed *both virtine_inout(sizeof(struct mixed) * ROW),
                             int count)
{
    int nonzero = 0;

    inside();
    if (in == NULL && out == NULL && both == NULL)
        return -1;
    for (int i = 0; in != NULL && out != NULL && i < count; i++) {
        nonzero += out[i] != 0;
        out[i] = in[i] + key[KEY_SIZE - 1];
        ((int *)in)[i] = 0;
    }
    if (both != NULL)
        both[ROW - 1].count++;
    return nonzero;
}

static const unsigned char key[KEY_SIZE] = {[KEY_SIZE - 1] = 100};

static void buffers_go_only_in_their_own_direction(void **state)
{
    int in[] = {1, 2};
    long out[] = {9, 9, 9, 9};
    struct mixed both[ROW] = {[ROW - 1] = {0.5, 7}};

    (void)state;
    assert_int_equal(transform(key, in, out, both, 2), 0);
    assert_memory_equal(in, ((int[]){1, 2}), sizeof in);
    assert_memory_equal(out, ((long[]){101, 102, 0, 9}), sizeof out);
    assert_true(both[ROW - 1].weight == 0.5 && both[ROW - 1].count == 8);
}

static void null_buffers_stay_null(void **state)
{
    (void)state;
    assert_int_equal(transform(NULL, NULL, NULL, NULL, -5), -1);
}

virtine static size_t count_ones(const char *bytes virtine_in(rows *columns), size_t rows,
                                 long columns)
{
    size_t ones = 0;

    inside();
    for (size_t i = 0; i < rows * columns; i++)
        ones += bytes[i] == 1;
    return ones;
}

static void a_buffer_may_be_empty_or_large(void **state)
{
    static char bytes[5 << 20];

    (void)state;
    memset(bytes, 1, sizeof bytes);
    assert_int_equal(count_ones(bytes, 0, 1), 0);
    assert_int_equal(count_ones(bytes, 5, 1 << 20), sizeof bytes);
}

static void negative_and_overflowing_lengths_fail(void **state)
{
    (void)state;
    expect_failure(VIRTINE_BAD_CALL, "", count_ones, "x", 1, -1);
    expect_failure(VIRTINE_BAD_CALL, "", count_ones, "x", SIZE_MAX, -1);
    expect_failure(VIRTINE_BAD_CALL, "", count_ones, "x", (size_t)1 << 32, 1L << 32);
}

virtine static void halve(struct virtine_stream *stream virtine_streamed)
{
    inside();
    stream->out_size = stream->in_size / 2;
}

static void a_stream_comes_back_at_the_guests_length(void **state)
{
    char out[] = "......";
    struct virtine_stream stream = {.in = "abcdef", .in_size = 6, .out = out, .out_capacity = 6};

    (void)state;
    halve(&stream);
    assert_int_equal(stream.out_size, 3);
    assert_string_equal(out, "abc...");
}

RUN_TESTS(cmocka_unit_test(integers_keep_their_width_and_sign),
          cmocka_unit_test(floating_point_keeps_every_bit),
          cmocka_unit_test(structs_cross_by_value),
          cmocka_unit_test(parameters_stay_matched_when_registers_run_out),
          cmocka_unit_test(strings_cross_both_ways),
          cmocka_unit_test(buffers_go_only_in_their_own_direction),
          cmocka_unit_test(null_buffers_stay_null),
          cmocka_unit_test(a_buffer_may_be_empty_or_large),
          cmocka_unit_test(negative_and_overflowing_lengths_fail),
          cmocka_unit_test(a_stream_comes_back_at_the_guests_length))
