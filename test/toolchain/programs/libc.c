/* Prints what the C library does. A virtine must print the same as glibc does natively. */
/* NOLINTBEGIN(cert-err34-c,clang-analyzer-unix.*): odd uses are what is being tested */
#include <arpa/inet.h>
#include <complex.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h> /* which newlib lacks */
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include <virtine.h>

/* Keep the compiler from working out the answers. */
static volatile double half = 0.5;
static volatile int zero;

static void show_characters(void)
{
    for (int c = -128; c < 256; c++) {
        printf("%d %d%d%d%d%d%d%d%d%d%d%d%d %d %d\n", c, !isalnum(c), !isalpha(c), !isblank(c),
               !iscntrl(c), !isdigit(c), !isgraph(c), !islower(c), !isprint(c), !ispunct(c),
               !isspace(c), !isupper(c), !isxdigit(c), tolower(c), toupper(c));
    }
}

static void show_formats(void)
{
    char text[12], *made = NULL;
    double real;
    long long whole;

    printf("%zu %" PRId64 " %hhd %#x %8.3f %g %e %a %Lf %-5s|%.2s\n", SIZE_MAX, INT64_MIN,
           (signed char)-3, 255, half / 3, 1e-7, 12345.678, half, 1.25L, "ab", "xyz");
    printf("%d %s\n", snprintf(text, sizeof text + zero, "%.17g", half / 5), text);
    printf("%d\n", asprintf(&made, "%05d", 42));
    puts(made);
    free(made);
    printf("%d\n", sscanf("0.125 -9000000000 word", "%lf %lld %11s", &real, &whole, text));
    printf("%g %lld %s %.17g %d\n", real, whole, text, strtod("1e-310", NULL), atoi(" 12x"));
    printf("%.17g %.17Lg %.17Lg\n", half * 1e-310, half * 1e-400L, half * 1e400L);
    errno = 0;
    whole = strtol("99999999999999999999", NULL, 10);
    printf("%lld %d\n", whole, errno == ERANGE);
}

static void show_maths(void)
{
    unsigned __int128 huge = ((unsigned __int128)1 << 100) + zero;
    double complex z = (half + I) * (2 - half * I) / (half - I);

    printf("%.14g %.14g %.14g %.14g %.14g %.14g %.6g\n", sin(half), exp(half), pow(3, half),
           log(half), atan2(half, -1), fmod(7, half * 3), cosf((float)half));
    printf("%g %g %ld %d %d\n", floor(-half), round(half), lround(half * 5), !isnan(sqrt(-half)),
           fpclassify(half * 1e-310) == FP_SUBNORMAL);
    printf("%a %.12g %.12g %x\n", fma(half / 5, 10, -1), creal(z), cabs(z), htonl(1 + zero));
    printf("%lu\n", (unsigned long)(huge / (1000000007000000009ULL + zero)));
}

static unsigned checksum(const unsigned char *bytes, size_t size)
{
    unsigned sum = 0;

    while (size-- > 0)
        sum = sum * 31 + *bytes++;
    return sum;
}

static void show_memory(void)
{
    static unsigned char bytes[5000];
    static const int shifts[] = {-1500, -17, -16, -1, 0, 1, 15, 16, 33, 1500};

    for (size_t size = 0; size < 1400; size += size < 70 ? 1 : 239) {
        for (size_t i = 0; i < sizeof shifts / sizeof *shifts; i++) {
            for (size_t at = 0; at < sizeof bytes; at++)
                bytes[at] = (unsigned char)(at % 251);
            memmove(bytes + 1601 + shifts[i], bytes + 1601, size);
            memset(bytes + 3503, (int)(i + 0x180), size);
            printf("%x ", checksum(bytes, sizeof bytes));
        }
        void *block = malloc(size + 1);
        printf("%d\n", (int)((uintptr_t)block % _Alignof(max_align_t)));
        free(block);
    }
}

static void show_files(void)
{
    char long_name[300] = "", *line = NULL;
    size_t room = 0;
    struct stat status;
    FILE *file = fopen("file", "w+");

    if (file == NULL)
        abort();
    fputs("one\ntwo\n", file);
    fseek(file, 4, SEEK_SET);
    printf("%zd\n", getline(&line, &room, file));
    printf("%s%ld %d\n", line, ftell(file), feof_unlocked(file) != 0);
    printf("%d\n", getc_unlocked(file));
    printf("%d\n", feof_unlocked(file) != 0);
    free(line);
    fclose(file);

    int fd = open("file", O_WRONLY | O_APPEND);
    printf("%zd\n", write(fd, "three", 5));
    printf("%d\n", fd < 0 ? -1 : fstat(fd, &status) + stat("file", &status));
    printf("%ld %d\n", fd < 0 ? 0 : status.st_size, fd >= 0 && S_ISREG(status.st_mode));
    printf("%zd\n", read(fd, long_name, 1 + zero));
    printf("%d\n", open("file", O_WRONLY | O_CREAT | O_EXCL, 0600) < 0 && errno == EEXIST);
    memset(long_name, 'x', sizeof long_name - 1);
    printf("%d\n", open(long_name, O_RDONLY) < 0 && errno == ENAMETOOLONG);
    puts(strerror(ENAMETOOLONG) != strerror(ENOENT) ? strerror(ENOENT) : "");
}

static void show_time(time_t host_time)
{
    time_t leap_day = 951782400 + zero;
    struct tm parts;
    struct timespec precise;
    struct timeval coarse;
    char text[64];

    memset(&parts, 0xff, sizeof parts);
    strftime(text, sizeof text, "%F %T %a %j", gmtime_r(&leap_day, &parts));
    parts.tm_mday += 400;
    printf("%s %ld %s\n", text, parts.tm_gmtoff, parts.tm_zone);
    printf("%ld\n", timegm(&parts));
    clock_gettime(CLOCK_REALTIME, &precise);
    gettimeofday(&coarse, NULL);
    printf("%d %d %d\n", labs(time(NULL) - host_time) < 100, labs(precise.tv_sec - host_time) < 100,
           coarse.tv_usec < 1000000);
}

static void show_jumps(void)
{
    static jmp_buf back;

    if (setjmp(back) == 0)
        longjmp(back, 1);
    puts("jumped");
}

virtine_permissive static void show_all(time_t host_time)
{
    char line[16];

    show_characters();
    show_formats();
    show_maths();
    show_memory();
    show_files();
    show_time(host_time);
    show_jumps();
    fprintf(stderr, "read %s", fgets(line, (int)sizeof line + zero, stdin));
    printf("no newline");
}

int main(void)
{
    printf("before, ");
    show_all(time(NULL));
    puts(", after");
    return 0;
}
/* NOLINTEND(cert-err34-c,clang-analyzer-unix.*) */
