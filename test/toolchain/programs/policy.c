/* What a virtine may ask of the host, and how its calls fail. Runs in an empty folder. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "expect.h"

enum mishap {
    NONE,
    NULL_POINTER,
    ASSERTION,
    EXIT,
    PRINT,
    SPIN
};

static const struct virtine_config brief = {.time_limit_ms = 50, .memory_size = 1 << 20};

virtine_config(brief) static int suffer(enum mishap mishap)
{
    int *volatile nowhere = NULL;

    assert(mishap != ASSERTION);
    if (mishap == EXIT)
        exit(3);
    if (mishap == PRINT)
        printf("left in the buffer");
    while (mishap == SPIN && nowhere == NULL)
        continue;
    return mishap == NULL_POINTER ? *nowhere : 5; /* NOLINT(clang-analyzer-core.NullDereference) */
}

static void each_failure_names_its_cause(void **state)
{
    (void)state;
    expect_failure(VIRTINE_FAULT, "in suffer()", suffer, NULL_POINTER);
    expect_failure(VIRTINE_ABORTED, "mishap != ASSERTION", suffer, ASSERTION);
    expect_failure(VIRTINE_ABORTED, "exit(3)", suffer, EXIT);
    expect_failure(VIRTINE_DENIED, "write", suffer, PRINT);
    expect_failure(VIRTINE_TIMEOUT, "", suffer, SPIN);
}

static void a_checked_call_sets_its_result_only_on_success(void **state)
{
    struct virtine_error error;
    int result = -1;

    (void)state;
    assert_false(virtine_try(&error, &result, suffer, NULL_POINTER));
    assert_int_equal(result, -1);
    assert_true(virtine_try(&error, &result, suffer, NONE));
    assert_int_equal(result, 5);
}

virtine_config(brief) static bool can_allocate(size_t size)
{
    void *volatile memory = malloc(size);
    bool could = memory != NULL;

    free(memory);
    return could;
}

static void the_heap_has_the_configured_size(void **state)
{
    (void)state;
    assert_true(can_allocate(900 << 10));
    assert_false(can_allocate(1 << 20));
}

static int64_t multiply(struct virtine_hypercall *call, void *factor)
{
    return call->args[0] * *(int *)factor;
}

static struct virtine_config with_handler = {.hypercalls = VIRTINE_ALLOW(VIRTINE_HC_USER),
                                             .handler = multiply};

virtine_config(with_handler) static int64_t ask(unsigned number)
{
    return virtine_hypercall(number, (int64_t[4]){6}, NULL, 0, NULL, 0);
}

static void the_programs_handler_serves_only_what_the_mask_allows(void **state)
{
    static int factor = 7;

    (void)state;
    with_handler.user = &factor;
    assert_int_equal(ask(VIRTINE_HC_USER), 42);
    expect_failure(VIRTINE_DENIED, "", ask, VIRTINE_HC_USER + 1);
}

/* Returns errno, or 0 if it could write. */
virtine_permissive static int write_to(int given virtine_fd, int target, bool close_first)
{
    if (close_first)
        close(given);
    return write(target, "x", 1) == 1 ? 0 : errno;
}

static void a_guest_reaches_only_the_descriptors_of_its_own_call(void **state)
{
    int pair[2];

    (void)state;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    assert_int_equal(write_to(pair[0], pair[0], false), 0);
    assert_int_equal(write_to(pair[1], pair[0], false), EBADF);
    assert_int_equal(write_to(-1, -1, false), EBADF);
    assert_int_equal(write_to(pair[0], pair[0], true), EBADF);
    assert_int_equal(close(pair[1]), 0);
    assert_int_equal(write_to(pair[0], pair[0], false), EPIPE);
    assert_int_equal(close(pair[0]), 0);
}

static const struct virtine_config reader = {.hypercalls = VIRTINE_ALLOW_BUILT_IN,
                                             .directory = "inner"};

/* Returns the last descriptor, or a negative errno. */
virtine_config(reader) static int open_inner(const char *path, int flags, int times)
{
    int fd = -1;

    while (times-- > 0)
        fd = open(path, flags, 0600);
    return fd < 0 ? -errno : fd;
}

static void open_reaches_only_regular_files_below_the_folder(void **state)
{
    (void)state;
    assert_int_equal(mkdir("inner", 0700) | mkfifo("inner/fifo", 0600) |
                         close(creat("outer", 0600)) | close(creat("inner/file", 0600)) |
                         symlink("../outer", "inner/out") | symlink("file", "inner/in"),
                     0);
    char *inner = realpath("inner/file", NULL);
    char *outer = realpath("outer", NULL);

    assert_true(open_inner("file", O_RDONLY, 1) >= 0);
    assert_true(open_inner("in", O_RDONLY, 1) >= 0);
    assert_true(open_inner(inner, O_RDONLY, 1) >= 0);
    assert_int_equal(open_inner("missing", O_RDONLY, 1), -ENOENT);
    for (const char **path = (const char *[]){"../outer", "out", outer, "fifo", ".", NULL}; *path;
         path++)
        assert_int_equal(open_inner(*path, O_RDONLY, 1), -EACCES);
    free(inner);
    free(outer);
}

static void files_are_read_only_unless_the_config_says_otherwise(void **state)
{
    (void)state;
    assert_int_equal(open_inner("file", O_WRONLY, 1), -EROFS);
    assert_int_equal(open_inner("file", O_RDONLY | O_TRUNC, 1), -EROFS);
    assert_int_equal(open_inner("new", O_RDONLY | O_CREAT, 1), -EROFS);
}

static void what_a_guest_opens_is_bounded_and_closed_for_it(void **state)
{
    int last = open_inner("file", O_RDONLY, 64);

    (void)state;
    assert_true(last >= 0);
    assert_int_equal(fcntl(last, F_GETFD), -1);
    assert_int_equal(open_inner("file", O_RDONLY, 65), -EMFILE);
}

virtine_permissive static long round_trip(int fd virtine_fd, char *bytes virtine_inout(size),
                                          size_t size)
{
    if (write(fd, bytes, size) != (ssize_t)size || lseek(fd, 1, SEEK_SET) != 1)
        return -1;
    return read(fd, bytes, size);
}

static void long_reads_and_writes_are_whole(void **state)
{
    static char bytes[200000];
    int fd = open("long", O_RDWR | O_CREAT, 0600);

    (void)state;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i % 101);
    assert_int_equal(round_trip(fd, bytes, sizeof bytes), sizeof bytes - 1);
    for (size_t i = 0; i < sizeof bytes - 1; i++)
        assert_int_equal(bytes[i], (i + 1) % 101);
    close(fd);
}

RUN_TESTS(cmocka_unit_test(each_failure_names_its_cause),
          cmocka_unit_test(a_checked_call_sets_its_result_only_on_success),
          cmocka_unit_test(the_heap_has_the_configured_size),
          cmocka_unit_test(the_programs_handler_serves_only_what_the_mask_allows),
          cmocka_unit_test(a_guest_reaches_only_the_descriptors_of_its_own_call),
          cmocka_unit_test(open_reaches_only_regular_files_below_the_folder),
          cmocka_unit_test(files_are_read_only_unless_the_config_says_otherwise),
          cmocka_unit_test(what_a_guest_opens_is_bounded_and_closed_for_it),
          cmocka_unit_test(long_reads_and_writes_are_whole))
