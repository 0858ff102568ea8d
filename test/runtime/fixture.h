/* What the runtime's tests share. */
#ifndef TEST_RUNTIME_FIXTURE_H
#define TEST_RUNTIME_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "guest.h"

extern const struct virtine_image test_image;

static inline struct virtine_route open_route(struct virtine_config config)
{
    struct virtine_route route;

    route.pool = virtine_pool_open(&test_image, &config, &route.error);
    if (route.pool == NULL)
        fail_msg("%s", route.error.message);
    return route;
}

#define assert_succeeded(route)                    \
    do {                                           \
        if ((route).error.status != VIRTINE_OK)    \
            fail_msg("%s", (route).error.message); \
    } while (0)

#define assert_failed(error, expected_status, words)                        \
    do {                                                                    \
        assert_int_equal((error).status, expected_status);                  \
        if (strstr((error).message, words) == NULL)                         \
            fail_msg("\"%s\" does not say \"%s\"", (error).message, words); \
    } while (0)

/* Registers a test once for each crossing, which it finds with CROSSING. */
#define WITH_CROSSING(test, crossing) \
    {#test " (" #crossing ")", test, NULL, NULL, (void *)(uintptr_t)VIRTINE_##crossing}
#define WITH_EACH_CROSSING(test) \
    WITH_CROSSING(test, DIRECT), WITH_CROSSING(test, POLLED), WITH_CROSSING(test, AUTO)
#define CROSSING ((enum virtine_crossing)(uintptr_t)*state)

#endif
