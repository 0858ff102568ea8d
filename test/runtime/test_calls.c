/* Arguments, results and hypercalls. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

static const size_t sizes[] = {0, 1, 63, 64, 4095, 4097, 70001, 190000, 3000001};

static unsigned char *pattern(size_t size, unsigned step)
{
    unsigned char *bytes = malloc(size + 1);

    assert_non_null(bytes);
    for (size_t i = 0; i <= size; i++)
        bytes[i] = (unsigned char)(i * step + i / 251 + 1);
    return bytes;
}

static void buffers_go_in_and_out_at_any_size(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = CROSSING});

    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        size_t size = sizes[i];
        unsigned char *in = pattern(size, 3), *out = pattern(size, 5), *both = pattern(size, 7);
        unsigned char *sum = pattern(size, 7);

        for (size_t at = 0; at < size; at++)
            sum[at] += in[at];
        sum[size] = out[size];
        assert_int_equal(mix(&route, in, out, both, size), 0);
        assert_succeeded(route);
        assert_memory_equal(out, sum, size + 1);
        assert_memory_equal(both, in, size);
        free(in), free(out), free(both), free(sum);
    }
    virtine_pool_close(route.pool);
}

static void null_buffers_stay_null(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = CROSSING});
    unsigned char bytes[4] = {0};

    assert_int_equal(mix(&route, bytes, bytes, bytes, 4), 0);
    assert_int_equal(mix(&route, NULL, bytes, NULL, 4), 5);
    assert_succeeded(route);
    virtine_pool_close(route.pool);
}

static void check_stream(struct virtine_route *route, size_t size, bool overlap, bool in_place)
{
    size_t dropped = size / 7;
    unsigned char *in = pattern(size, 3), *out = in_place ? in : pattern(size, 5);
    unsigned char *expected = pattern(size, in_place ? 3 : 5);
    struct virtine_stream stream = {
        .in = in, .in_size = size, .out = out, .out_capacity = size, .overlap = overlap};

    for (size_t at = 0; at < size - dropped; at++)
        expected[at] = ~in[at];
    invert(route, &stream, 1000, dropped);
    assert_succeeded(*route);
    assert_int_equal(stream.out_size, size - dropped);
    assert_memory_equal(out, expected, size + 1);
    if (!in_place)
        free(out);
    free(in), free(expected);
}

static void a_stream_returns_just_the_bytes_that_the_guest_chose(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = CROSSING});

    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        for (unsigned kind = 0; kind < 4; kind++)
            check_stream(&route, sizes[i], kind & 1, kind & 2);
    }
    virtine_pool_close(route.pool);
}

static void a_stream_reads_its_input_from_a_file_or_says_why_not(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = CROSSING});
    unsigned char out[4] = {0};
    struct virtine_stream stream = {.in_size = 4, .out = out, .out_capacity = 4, .from_file = true};

    stream.file = memfd_create("input", MFD_CLOEXEC);
    assert_int_equal(write(stream.file, "\1\2\3", 3), 3);
    invert(&route, &stream, 1000, 0);
    assert_failed(route.error, VIRTINE_BAD_CALL, "ends after 3 of 4 bytes");

    assert_int_equal(write(stream.file, "\4", 1), 1);
    invert(&route, &stream, 1000, 0);
    assert_succeeded(route);
    assert_memory_equal(out, "\xfe\xfd\xfc\xfb", 4);

    close(stream.file);
    stream.file = -1;
    invert(&route, &stream, 1000, 0);
    assert_failed(route.error, VIRTINE_BAD_CALL, "Bad file descriptor");
    virtine_pool_close(route.pool);
}

static void arguments_past_the_limit_are_refused_unread(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = CROSSING});
    unsigned char byte = 0;

    mix(&route, &byte, &byte, &byte, VIRTINE_ARGS_MAX / 2);
    assert_failed(route.error, VIRTINE_BAD_CALL, "1 GiB");
    mix(&route, &byte, &byte, &byte, SIZE_MAX);
    assert_failed(route.error, VIRTINE_BAD_CALL, "1 GiB");
    virtine_pool_close(route.pool);
}

static void an_entry_point_is_found_by_name_and_called_without_a_stub(void **state)
{
    struct virtine_route route = open_route((struct virtine_config){.crossing = CROSSING});
    long amount = 7, result = 0;
    struct virtine_arg args[] = {{VIRTINE_ARG_IN, &amount, sizeof amount},
                                 {VIRTINE_ARG_OUT, &result, sizeof result}};
    int entry = virtine_find_entry(route.pool, "add_to_global", &route.error);

    errno = ENOTTY;
    assert_true(virtine_call(route.pool, (unsigned)entry, args, 2, &route.error));
    assert_int_equal(errno, ENOTTY);
    assert_int_equal(result, SET_UP_VALUE + 7);

    assert_int_equal(virtine_find_entry(route.pool, "add_to", &route.error), -1);
    assert_failed(route.error, VIRTINE_BAD_CALL, "add_to");
    assert_false(virtine_call(route.pool, 99, args, 2, &route.error));
    assert_failed(route.error, VIRTINE_BAD_CALL, "99");
    virtine_pool_close(route.pool);
}

static int64_t shout(struct virtine_hypercall *call, void *user)
{
    ++*(int *)user;
    memcpy(call->data + call->size - 1, "!!", 3);
    call->reply_size = call->size + 2;
    return call->args[0] + 10 * call->args[3];
}

static void a_hypercall_reaches_the_handler_only_if_allowed(void **state)
{
    int handled = 0;
    struct virtine_route route = open_route((struct virtine_config){
        .crossing = CROSSING,
        .hypercalls = VIRTINE_ALLOW(VIRTINE_HC_USER + 1),
        .handler = shout,
        .user = &handled,
    });
    char text[16] = "virtine";

    ask(&route, VIRTINE_HC_USER, text);
    assert_failed(route.error, VIRTINE_DENIED, "hypercall 32");
    assert_int_equal(handled, 0);
    assert_int_equal(ask(&route, VIRTINE_HC_USER + 1, text), 41);
    assert_string_equal(text, "virtine!!");
    assert_int_equal(handled, 1);
    virtine_pool_close(route.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_CROSSING(buffers_go_in_and_out_at_any_size),
        WITH_EACH_CROSSING(null_buffers_stay_null),
        WITH_EACH_CROSSING(a_stream_returns_just_the_bytes_that_the_guest_chose),
        WITH_EACH_CROSSING(a_stream_reads_its_input_from_a_file_or_says_why_not),
        WITH_CROSSING(arguments_past_the_limit_are_refused_unread, DIRECT),
        WITH_EACH_CROSSING(an_entry_point_is_found_by_name_and_called_without_a_stub),
        WITH_EACH_CROSSING(a_hypercall_reaches_the_handler_only_if_allowed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
