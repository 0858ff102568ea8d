/* One kind of cipher call, to be made over and over. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include <stdbool.h>
#include <stddef.h>

#define TAG_SIZE 16
#define OUTPUT_SLACK 64 /* room for padding */

enum pattern {
    STREAM,  /* an update */
    RECORD,  /* as TLS 1.3: IV, AAD, update, final and tag, on a keyed context */
    MESSAGE, /* key, IV, update, final and tag */
};

struct job {
    const char *cipher;
    enum pattern pattern;
    bool decrypt;
    size_t size; /* of the plaintext */

    /* From job_prepare(). */
    unsigned char *input;
    size_t input_size;
    unsigned char tag[TAG_SIZE];
};

struct peer;

/* Makes the input. To be decrypted as a record or message, it is first encrypted by `native`. */
void job_prepare(struct job *job, const struct peer *native);
void job_release(struct job *job);

/* Zeroed and page-aligned. Ends the program if there is no memory. */
void *allocate(size_t size);

#endif
