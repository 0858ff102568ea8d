/* A guest for --stubs, and with -DHOST the program that uses it through the installed library. */
#include <stdio.h>

#include <virtine.h>

virtine void remember(int value);
virtine int divide(struct virtine_route *route virtine_via, int divisor);

#ifdef HOST

extern const struct virtine_image image;

int main(void)
{
    static const struct virtine_config config = {.clean_in_background = true};
    struct virtine_route route;
    struct virtine_arg value = {VIRTINE_ARG_IN, &(int){40}, sizeof(int)};

    route.pool = virtine_pool_open(&image, &config, &route.error);
    if (route.pool == NULL ||
        !virtine_snapshot(route.pool, virtine_find_entry(route.pool, "remember", &route.error),
                          &value, 1, &route.error))
        return puts(route.error.message);
    /* With no route, a stub has a pool of its own. */
    remember(1000);
    for (int divisor = 2; divisor >= 0; divisor--) {
        int result = divide(&route, divisor);

        printf("%d %s\n", result, route.error.status == VIRTINE_FAULT ? "fault" : "ok");
    }
    virtine_pool_close(route.pool);
    return 0;
}

#else

static int total;

virtine_setup static void prepare(void)
{
    total = 2;
}

void remember(int value)
{
    total += value;
}

int divide(struct virtine_route *route, int divisor)
{
    return route == NULL ? total++ / divisor : -1;
}

#endif
