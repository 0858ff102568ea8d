/* Every way that C code gives up. Each fails the call, with its own reason. None uses printf(),
 * which would add most of stdio to an image. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <virtine/guest.h>

/* `parts` ends with NULL. */
static _Noreturn void give_up(const char *const parts[])
{
    char why[sizeof(struct virtine_error)] = "";

    for (; *parts != NULL; parts++)
        strlcat(why, *parts, sizeof why);
    virtine_abort(why);
}

void abort(void)
{
    virtine_abort("abort() was called");
}

void _exit(int status)
{
    char digits[12];

    give_up((const char *[]){"exit(", itoa(status, digits, 10), ") was called", NULL});
}

void __assert_func(const char *file, int line, const char *function, const char *condition)
{
    char digits[12];

    give_up((const char *[]){"assertion '", condition, "' failed in ", function ? function : "?",
                             " at ", file, ":", itoa(line, digits, 10), NULL});
}

/* The value that string functions cannot write past. A random one would be in the snapshot. */
const uint64_t __stack_chk_guard = 0xff0a0d00;

_Noreturn void __stack_chk_fail(void)
{
    virtine_abort("stack smashing detected");
}

_Noreturn void __chk_fail(void)
{
    virtine_abort("buffer overflow detected");
}

_Noreturn void virtine_undefined_behaviour(void)
{
    virtine_abort("-fsanitize=undefined found undefined behaviour");
}
