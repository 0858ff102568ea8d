/* js SCRIPT...: runs each script in a virtine of its own, and prints its value. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <virtine.h>
#include <virtine/guest.h>

#include "engine.h"

/* A script may print, and has two seconds and 64 MiB. */
static const struct virtine_config limits = {
    .hypercalls = VIRTINE_ALLOW(VIRTINE_HC_WRITE) | VIRTINE_ALLOW(VIRTINE_HC_TIME),
    .stdio = true,
    .memory_size = 64 << 20,
    .stack_size = 8 << 20,
    .time_limit_ms = 2000,
};

static duk_context *engine;

/* The snapshot is taken after this. Every script finds the engine started and untouched, and no
 * one has to shut it down. Math.random() therefore repeats from one script to the next. */
virtine_setup static void start(void)
{
    engine = engine_start();
    if (engine == NULL)
        virtine_abort("no memory for the engine");
}

static char *evaluate(const char *script, int *threw virtine_out(sizeof *threw))
    virtine_config(limits) virtine_returns_string(65536);

static char *evaluate(const char *script, int *threw)
{
    return (char *)engine_run(engine, script, threw);
}

int main(int argc, char **argv)
{
    int status = 0;

    if (argc < 2)
        errx(2, "usage: js SCRIPT...");
    for (int i = 1; i < argc; i++) {
        struct virtine_error error;
        char *value = NULL;
        int threw = 0;

        if (!virtine_try(&error, &value, evaluate, argv[i], &threw) || threw) {
            warnx("script %d: %s", i, threw ? value : error.message);
            status = 1;
        } else {
            puts(value);
        }
        free(value);
    }
    return status;
}
