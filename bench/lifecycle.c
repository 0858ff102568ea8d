/* What the provider costs a process apart from steady work. OPENSSL_CONF chooses the provider.
 *
 *     lifecycle start    hashes a few bytes and ends, to be timed from outside
 *     lifecycle first    times the first record, and then the first in a forked child
 *     lifecycle resting  measures memory, and the CPU time of a process gone idle
 *
 * The last two print a JSON object.
 */
#include <err.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <openssl/err.h>
#include <openssl/evp.h>

#include "timing.h"

#define CONTEXTS 10000
#define BURST_NS 50e6
#define IDLE_NS 1e9

static unsigned char buffer[1 << 20];

static void check(int result, const char *what)
{
    if (result <= 0) {
        ERR_print_errors_fp(stderr);
        errx(EXIT_FAILURE, "%s failed", what);
    }
}

static EVP_CIPHER_CTX *keyed_context(void)
{
    static const unsigned char key[16];
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();

    check(context != NULL && EVP_EncryptInit_ex(context, EVP_aes_128_gcm(), NULL, key, NULL),
          "setting a key");
    return context;
}

/* Encrypts zeros. They begin as test case 2 of the GCM specification does. */
static void encrypt_record(EVP_CIPHER_CTX *context, int size)
{
    static const unsigned char iv[12];
    static const char expected[] =
        "\x03\x88\xda\xce\x60\xb6\xa3\x92\xf3\x28\xc2\xb9\x71\xb2\xfe\x78";
    int written;

    memset(buffer, 0, (size_t)size);
    check(EVP_EncryptInit_ex(context, NULL, NULL, NULL, iv) &&
              EVP_EncryptUpdate(context, buffer, &written, buffer, size) &&
              EVP_EncryptFinal_ex(context, buffer, &written),
          "encrypting");
    check(memcmp(buffer, expected, sizeof expected - 1) == 0, "the known-answer test");
}

static void time_first_record(const char *before, const char *after)
{
    const double start = wall_ns();
    EVP_CIPHER_CTX *context = keyed_context();

    encrypt_record(context, 16);
    printf("%s%.0f%s", before, wall_ns() - start, after);
    EVP_CIPHER_CTX_free(context);
}

static void time_first_in_parent(void)
{
    time_first_record("{\"parent_ns\": ", ", ");
}

static void time_first_in_child(void)
{
    time_first_record("\"child_ns\": ", "}\n");
}

static void in_child(void (*function)(void))
{
    int status;
    pid_t child;

    fflush(stdout);
    if ((child = fork()) == 0) {
        function();
        exit(EXIT_SUCCESS);
    }
    check(child > 0 && waitpid(child, &status, 0) == child && status == 0, "the child");
}

static double private_bytes(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    char text[4096] = "";
    const char *line;

    if (file == NULL || fread(text, 1, sizeof text - 1, file) == 0 ||
        (line = strstr(text, "Anonymous:")) == NULL)
        err(EXIT_FAILURE, "reading /proc/self/smaps_rollup");
    fclose(file);
    return 1024 * strtod(strchr(line, ' '), NULL);
}

static unsigned count_virtines(void)
{
    unsigned count = 0;
    glob_t descriptors;

    check(glob("/proc/self/fd/*", 0, NULL, &descriptors) == 0, "listing descriptors");
    for (char **path = descriptors.gl_pathv; *path != NULL; path++) {
        char target[64] = "";

        if (readlink(*path, target, sizeof target - 1) > 0 && strstr(target, "kvm-vcpu") != NULL)
            count++;
    }
    globfree(&descriptors);
    return count;
}

static void work_in_a_burst(void)
{
    EVP_CIPHER_CTX *context = keyed_context();
    const double end = wall_ns() + BURST_NS;

    while (wall_ns() < end) {
        encrypt_record(context, 16384);
        encrypt_record(context, sizeof buffer);
    }
    EVP_CIPHER_CTX_free(context);
}

/* A child has the snapshot and no virtine, so what it gains is the virtines' own. */
static void measure_virtines(void)
{
    const double before = private_bytes();
    unsigned count;

    work_in_a_burst();
    if ((count = count_virtines()) == 0)
        errx(EXIT_FAILURE, "there is no virtine; check OPENSSL_CONF");
    printf("{\"virtine_bytes\": %.0f, ", (private_bytes() - before) / count);
}

static void measure_contexts(void)
{
    static EVP_CIPHER_CTX *contexts[CONTEXTS];
    const double before = private_bytes();

    for (size_t i = 0; i < CONTEXTS; i++)
        encrypt_record(contexts[i] = keyed_context(), 16);
    printf("\"context_bytes\": %.0f, ", (private_bytes() - before) / CONTEXTS);
    for (size_t i = 0; i < CONTEXTS; i++)
        EVP_CIPHER_CTX_free(contexts[i]);
}

static double other_threads_cpu_ns(void)
{
    struct timespec own;
    const double all = cpu_ns();

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return all - ((double)own.tv_sec * 1e9 + (double)own.tv_nsec);
}

static void measure_idling(void)
{
    double before;

    work_in_a_burst();
    sleep_ns(IDLE_NS); /* the runtime takes half a second to see that calls have ended */
    before = other_threads_cpu_ns();
    sleep_ns(IDLE_NS);
    printf("\"idle_cpu_ns\": %.0f}\n", other_threads_cpu_ns() - before);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";

    check(EVP_Digest("start", 5, buffer, NULL, EVP_sha256(), NULL), "hashing");
    if (strcmp(mode, "first") == 0) {
        time_first_in_parent();
        in_child(time_first_in_child);
    } else if (strcmp(mode, "resting") == 0) {
        work_in_a_burst();
        in_child(measure_virtines);
        measure_contexts();
        measure_idling();
    } else if (strcmp(mode, "start") != 0) {
        errx(EXIT_FAILURE, "usage: lifecycle start|first|resting");
    }
    return EXIT_SUCCESS;
}
