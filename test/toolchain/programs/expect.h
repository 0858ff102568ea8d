/* For the CMocka programs that virtine-cc builds. */
#ifndef EXPECT_H
#define EXPECT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <virtine.h>
#include <virtine/guest.h>

/* Stops the program unless it is called in a guest. */
static inline void inside(void)
{
    virtine_heap(&(size_t){0});
}

/* function(...) fails with this status, and a message that holds `text`. */
#define expect_failure(expected, text, function, ...)                      \
    do {                                                                   \
        struct virtine_error error;                                        \
        assert_false(virtine_try_void(&error, function, __VA_ARGS__));     \
        if (error.status != (expected) || !strstr(error.message, text))    \
            fail_msg("status %d, '%s'", (int)error.status, error.message); \
    } while (0)

#define RUN_TESTS(...)                                    \
    int main(void)                                        \
    {                                                     \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

#endif
