/* Functions whose arguments or results differ between glibc and newlib, or that newlib lacks. */
#include <assert.h>
#include <time.h>
#include <unistd.h>

#include <virtine/stub.h>

struct glibc_tm {
    struct tm standard;
    long offset;
    const char *zone;
};

/* newlib's return an int. */

long virtine_glibc_read(int fd, void *bytes, size_t size)
{
    return read(fd, bytes, size);
}

long virtine_glibc_write(int fd, const void *bytes, size_t size)
{
    return write(fd, bytes, size);
}

_Noreturn void virtine_glibc___assert_fail(const char *condition, const char *file, int line,
                                           const char *function)
{
    __assert_func(file, line, function, condition);
}

/* newlib's would close every stream, which takes a permission of its own. */
_Noreturn void virtine_glibc_exit(int status)
{
    virtine_flush();
    _exit(status);
}

uint32_t virtine_glibc_htonl(uint32_t value)
{
    return __builtin_bswap32(value);
}

uint16_t virtine_glibc_htons(uint16_t value)
{
    return __builtin_bswap16(value);
}

/* A guest's local time is UTC. */

struct glibc_tm *virtine_glibc_gmtime_r(const time_t *time, struct glibc_tm *result)
{
    *result = (struct glibc_tm){.zone = "GMT"};
    return gmtime_r(time, &result->standard) != NULL ? result : NULL;
}

struct glibc_tm *virtine_glibc_gmtime(const time_t *time)
{
    static struct glibc_tm result;

    return virtine_glibc_gmtime_r(time, &result);
}

time_t virtine_glibc_timegm(struct glibc_tm *time)
{
    time->standard.tm_isdst = 0;
    time->offset = 0;
    time->zone = "GMT";
    return mktime(&time->standard);
}
