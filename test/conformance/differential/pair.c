/* Keeps the contexts of both sides in step, and compares what each call showed. */
#include "differential.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct tally tally;

static struct pair current, copies;
static struct outcome outcomes[SIDES];
static uint64_t sequence_seed;
static FILE *history;
static char *history_text;
static size_t history_size;

__attribute__((format(printf, 1, 2))) static void differ(const char *format, ...)
{
    va_list arguments;

    fputs("\nThe last call differs in ", history);
    va_start(arguments, format);
    vfprintf(history, format, arguments);
    va_end(arguments);
    fail();
}

static void compare_numbers(const char *what, int64_t ours, int64_t theirs)
{
    if (ours != theirs)
        differ("%s: virtine %" PRId64 ", default %" PRId64, what, ours, theirs);
}

/* Offsets are reported from `origin`, an address on the subject's side. */
static void compare_bytes(const char *what, struct span ours, struct span theirs,
                          const uint8_t *origin)
{
    size_t first = 0;
    size_t last = ours.size - 1;

    compare_numbers(what, (int64_t)ours.size, (int64_t)theirs.size);
    if (ours.size == 0 || memcmp(ours.bytes, theirs.bytes, ours.size) == 0)
        return;
    while (ours.bytes[first] == theirs.bytes[first])
        first++;
    while (ours.bytes[last] == theirs.bytes[last])
        last--;
    origin = origin ? origin : ours.bytes;
    differ("%s, from byte %td (virtine %02x, default %02x) to byte %td", what,
           ours.bytes + first - origin, ours.bytes[first], theirs.bytes[first],
           ours.bytes + last - origin);
}

/* An error code is a library and a reason. */
static void compare_errors(const struct outcome *ours, const struct outcome *theirs)
{
    for (size_t i = 0; i < MAX_ERRORS; i++) {
        char texts[SIDES][256];

        if (ours->errors[i] == theirs->errors[i])
            continue;
        ERR_error_string_n(ours->errors[i], texts[SUBJECT], sizeof(texts[0]));
        ERR_error_string_n(theirs->errors[i], texts[REFERENCE], sizeof(texts[0]));
        differ("error %zu (returning %d and %d):\n  virtine %s\n  default %s", i, ours->returned,
               theirs->returned, texts[SUBJECT], texts[REFERENCE]);
    }
}

static void compare_outcomes(void)
{
    const struct outcome *ours = &outcomes[SUBJECT];
    const struct outcome *theirs = &outcomes[REFERENCE];

    compare_errors(ours, theirs);
    compare_numbers("the return value", ours->returned, theirs->returned);
    compare_numbers("the output length", ours->written, theirs->written);
    compare_bytes("the output", ours->around_output, theirs->around_output, ours->out);
    compare_bytes("what it left of the input", ours->input, theirs->input, NULL);
    for (size_t i = 0; i < MAX_PARAMS; i++) {
        compare_numbers("a parameter's return_size", (int64_t)ours->params[i].return_size,
                        (int64_t)theirs->params[i].return_size);
        compare_numbers("a pointer (0 untouched, 1 null, 2 set)", ours->params[i].pointer,
                        theirs->params[i].pointer);
        compare_bytes("a parameter", ours->params[i].buffer, theirs->params[i].buffer, NULL);
        compare_bytes("what a parameter points at", ours->params[i].pointee,
                      theirs->params[i].pointee, NULL);
    }
    fprintf(history, " -> %d, length %d\n", theirs->returned, theirs->written);
    tally.calls++;
    tally.refusals += !theirs->succeeded;
}

bool is_left_out(const struct call *call)
{
    return is_undefined(&current, call);
}

const struct outcome *call_both(struct call call)
{
    static const struct outcome left_out;
    const uint8_t *canary = some_bytes();

    if (is_left_out(&call)) {
        tally.left_out++;
        return &left_out;
    }
    fputs("  ", history);
    describe(history, &call);
    lend_entropy(NULL, NULL);
    perform(&current, SUBJECT, &call, canary, &outcomes[SUBJECT]);
    lend_entropy(&current, &outcomes[SUBJECT]);
    perform(&current, REFERENCE, &call, canary, &outcomes[REFERENCE]);
    compare_outcomes();
    learn(&current, &call, &outcomes[REFERENCE]);
    return &outcomes[REFERENCE];
}

static void release(struct pair *pair)
{
    for (enum side side = 0; side < SIDES; side++)
        EVP_CIPHER_CTX_free(pair->context[side]);
    *pair = (struct pair){0};
}

/* A copy equals its original, so the subject's copy must go on matching the reference itself. */
static void replace_subject_by_copy(void)
{
    EVP_CIPHER_CTX *original = current.context[SUBJECT];
    uint8_t record[8 * BLOCK];
    int written = 0;

    fputs("  copy the subject alone, use and free its original\n", history);
    current.context[SUBJECT] = copy_of(original);
    compare_numbers("whether it made a copy", current.context[SUBJECT] != NULL, true);
    memcpy(record, some_bytes(), sizeof(record));
    EVP_CipherUpdate(original, record, &written, record, 6 * BLOCK);
    EVP_CIPHER_CTX_free(original);
    ERR_clear_error();
}

void copy_contexts(void)
{
    if (!reference_can_be_copied(&current)) {
        replace_subject_by_copy();
        return;
    }
    fputs("  copy", history);
    release(&copies);
    copies = current;
    copies.known.is_copy = true;
    for (enum side side = 0; side < SIDES; side++) {
        copies.context[side] = copy_of(current.context[side]);
        bool copied = copies.context[side] != NULL;
        outcomes[side] = (struct outcome){.succeeded = copied, .returned = copied};
        collect_errors(&outcomes[side]);
    }
    compare_outcomes();
    if (!outcomes[REFERENCE].succeeded)
        release(&copies);
}

void switch_to_copies(void)
{
    struct pair originals = current;

    if (!copies.cipher)
        return;
    fputs("  switch between original and copy\n", history);
    current = copies;
    copies = originals;
    current.known.mac_is_current = false; /* it may lie in an output buffer that was reused */
    if (one_in(3)) {
        fputs("  free the other\n", history);
        release(&copies);
    }
}

void begin_sequence(const struct cipher *cipher, uint64_t seed)
{
    seed_choices(seed, cipher->family);
    sequence_seed = seed;
    history = open_memstream(&history_text, &history_size);
    assert_non_null(history);
    current = (struct pair){cipher, .context = {EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_new()}};
}

void end_sequence(void)
{
    release(&current);
    release(&copies);
    fclose(history);
    free(history_text);
    history = NULL;
}

void report_unfinished_sequence(void)
{
    if (!history)
        return;
    fflush(history);
    fprintf(stderr, "%s\nTo repeat it: differential-test 1 %" PRIu64 " %s\n", history_text,
            sequence_seed, EVP_CIPHER_get0_name(current.cipher->of[REFERENCE]));
    ERR_clear_error();
    end_sequence();
}
