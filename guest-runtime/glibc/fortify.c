/* What glibc's headers call under _FORTIFY_SOURCE and newlib lacks. `room` is the size of the
 * buffer. The flag that asks printf() to check its format is ignored. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

_Noreturn void __chk_fail(void);

static size_t within(size_t size, size_t room)
{
    if (size > room)
        __chk_fail();
    return size;
}

#define RETURN_PRINTED(call)  \
    va_list values;           \
    (void)flag;               \
    va_start(values, format); \
    int printed = call;       \
    va_end(values);           \
    return printed

#define PRINT_TO(name, type)                                                                     \
    int virtine_glibc___##name##_chk(type target, int flag, const char *format, ...)             \
    {                                                                                            \
        RETURN_PRINTED(v##name(target, format, values));                                         \
    }                                                                                            \
    int virtine_glibc___v##name##_chk(type target, int flag, const char *format, va_list values) \
    {                                                                                            \
        (void)flag;                                                                              \
        return v##name(target, format, values);                                                  \
    }

PRINT_TO(fprintf, FILE *)
PRINT_TO(dprintf, int)
PRINT_TO(asprintf, char **)

int virtine_glibc___printf_chk(int flag, const char *format, ...)
{
    RETURN_PRINTED(vprintf(format, values));
}

int virtine_glibc___vprintf_chk(int flag, const char *format, va_list values)
{
    (void)flag;
    return vprintf(format, values);
}

long virtine_glibc___read_chk(int fd, void *bytes, size_t size, size_t room)
{
    return read(fd, bytes, within(size, room));
}

char *virtine_glibc___fgets_chk(char *line, size_t room, int size, FILE *stream)
{
    return size <= 0 ? NULL : fgets(line, (int)within((size_t)size, room), stream);
}

size_t virtine_glibc___fread_chk(void *items, size_t room, size_t size, size_t count, FILE *stream)
{
    return size == 0 ? 0 : fread(items, size, within(count, room / size), stream);
}

void virtine_glibc___explicit_bzero_chk(void *bytes, size_t size, size_t room)
{
    explicit_bzero(bytes, within(size, room));
}
