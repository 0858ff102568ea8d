#include "aes.h"

#include "cli.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define BLOCK 16
#define TIMING_SECONDS 0.03

/* NIST SP 800-38A, F.2.1: the first block of CBC-AES128.Encrypt. */
static const unsigned char key[BLOCK] = {0x2b, 0x7e, 0x15, 0x16, 0x28, 0xae, 0xd2, 0xa6,
                                         0xab, 0xf7, 0x15, 0x88, 0x09, 0xcf, 0x4f, 0x3c};
static const unsigned char iv[BLOCK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static const unsigned char plaintext[BLOCK] = {0x6b, 0xc1, 0xbe, 0xe2, 0x2e, 0x40, 0x9f, 0x96,
                                               0xe9, 0x3d, 0x7e, 0x11, 0x73, 0x93, 0x17, 0x2a};
static const unsigned char ciphertext[BLOCK] = {0x76, 0x49, 0xab, 0xac, 0x81, 0x19, 0xb2, 0x46,
                                                0xce, 0xe9, 0x8e, 0x9b, 0x12, 0xe9, 0x19, 0x7d};

static bool is_ours(const EVP_CIPHER *cipher)
{
    return strcmp(OSSL_PROVIDER_get0_name(EVP_CIPHER_get0_provider(cipher)), PROVIDER_NAME) == 0;
}

/* Returns AES-128-CBC with the test's key, or NULL. */
static EVP_CIPHER_CTX *start(OSSL_LIB_CTX *library)
{
    EVP_CIPHER *cipher = EVP_CIPHER_fetch(library, "AES-128-CBC", NULL);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();

    if (!cipher || !context || !EVP_EncryptInit_ex2(context, cipher, key, iv, NULL)) {
        EVP_CIPHER_CTX_free(context);
        context = NULL;
    }
    EVP_CIPHER_free(cipher);
    return context;
}

static uint64_t counter(const EVP_CIPHER_CTX *context, const char *name)
{
    uint64_t value = 0;
    OSSL_PARAM request[] = {OSSL_PARAM_uint64(name, &value), OSSL_PARAM_END};

    OSSL_PROVIDER_get_params(EVP_CIPHER_get0_provider(EVP_CIPHER_CTX_get0_cipher(context)),
                             request);
    return value;
}

static const char *check_answer(EVP_CIPHER_CTX *context)
{
    unsigned char answer[2 * BLOCK];
    int size;

    if (!is_ours(EVP_CIPHER_CTX_get0_cipher(context)))
        return "the config's default_properties choose another provider";

    uint64_t calls = counter(context, "calls");
    if (!EVP_EncryptUpdate(context, answer, &size, plaintext, BLOCK))
        return openssl_errors();
    if (size != BLOCK || memcmp(answer, ciphertext, BLOCK) != 0)
        return "the ciphertext is wrong";
    return counter(context, "calls") > calls ? NULL : "no virtine was called";
}

const char *aes_self_test(OSSL_LIB_CTX *library)
{
    ERR_clear_error();

    EVP_CIPHER_CTX *context = start(library);
    const char *problem = context ? check_answer(context) : openssl_errors();
    EVP_CIPHER_CTX_free(context);
    return problem;
}

struct survey {
    OSSL_LIB_CTX *library;
    FILE *escapes;
    unsigned total;
};

/* Counts each cipher once: when the provider that offers it is the one that a fetch picks. */
static void survey_cipher(EVP_CIPHER *offered, void *argument)
{
    struct survey *survey = argument;
    const char *name = EVP_CIPHER_get0_name(offered);
    EVP_CIPHER *chosen =
        strcasestr(name, "aes") ? EVP_CIPHER_fetch(survey->library, name, NULL) : NULL;

    if (chosen && EVP_CIPHER_get0_provider(chosen) == EVP_CIPHER_get0_provider(offered)) {
        survey->total++;
        if (!is_ours(chosen))
            fprintf(survey->escapes, "%s%s", ftell(survey->escapes) > 0 ? ", " : "", name);
    }
    EVP_CIPHER_free(chosen);
}

char *aes_escapes(OSSL_LIB_CTX *library, unsigned *total)
{
    char *names = NULL;
    size_t size;
    struct survey survey = {.library = library, .escapes = open_memstream(&names, &size)};

    if (survey.escapes) {
        EVP_CIPHER_do_all_provided(library, survey_cipher, &survey);
        fclose(survey.escapes);
    }
    *total = survey.total;
    return names;
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool time_calls(EVP_CIPHER_CTX *context, int size, struct aes_timing *timing)
{
    static unsigned char buffer[AES_TIMING_MAX + BLOCK];
    uint64_t calls = 0, polled = counter(context, "polled-crossings");
    double began = seconds(), elapsed;

    do {
        int written;

        if (!EVP_EncryptUpdate(context, buffer, &written, buffer, size))
            return false;
        calls++;
    } while ((elapsed = seconds() - began) < TIMING_SECONDS);

    timing->microseconds = 1e6 * elapsed / (double)calls;
    timing->polled = counter(context, "polled-crossings") - polled > calls / 2;
    return true;
}

bool aes_time(OSSL_LIB_CTX *library, int size, struct aes_timing *timing)
{
    EVP_CIPHER_CTX *context = start(library);
    struct aes_timing warm_up;
    bool timed =
        context && time_calls(context, size, &warm_up) && time_calls(context, size, timing);

    EVP_CIPHER_CTX_free(context);
    return timed;
}
