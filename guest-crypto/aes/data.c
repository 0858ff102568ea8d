#include "data.h"

#include <string.h>

#include <virtine/guest.h>

/* The cipher works on one piece while the next moves over from the host's core. A piece is a whole
 * number of the groups of blocks that OpenSSL's assembly takes at once: 6, 8, 16 or 48. It is this
 * long because GCM's VAES code works out its powers of the hash key anew for each. */
#define PIECE ((size_t)4608)
/* The caller waits for the first piece to arrive and for the last to come back. So the first is
 * short, and so are all of them for a mode too slow to notice. */
#define SHORT_PIECE (PIECE / 3)
/* Until the last piece, output goes back by the page, out of the host's prefetcher's way. */
#define PAGE ((size_t)4096)
/* What is fetched further ahead of the cipher than this would leave the cache unused. */
#define MOST_AHEAD ((size_t)16384)

#define UNWRITTEN 0xa5

struct job {
    const struct context *context;
    const struct aes_step *step;
    struct virtine_stream *data;
    size_t *output_size;
};

static size_t min(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Runs the step on `size` of its input. */
static int run(const struct job *job, unsigned char *out, const unsigned char *in, size_t size,
               size_t *output_size)
{
    const struct cipher *cipher = job->context->cipher;
    size_t room = size + (size_t)job->step->spare_output;

    if (job->step->op == AES_OP_FINAL)
        return cipher->final(job->context->openssl, out, output_size, room);
    return context_update(job->context,
                          job->step->op == AES_OP_UPDATE ? cipher->update : cipher->one_call, out,
                          output_size, room, in, size);
}

static const unsigned char *input_of(const struct job *job)
{
    return (job->step->flags & AES_HAS_INPUT) != 0 ? job->data->in : NULL;
}

unsigned char *start_apart(struct virtine_stream *data)
{
    virtine_await(data, data->in_size);
    data->out = (unsigned char *)data->in + data->in_size / 64 * 64 + 64;
    return memset(data->out, UNWRITTEN, data->out_capacity);
}

/* Finds how much was written. Beyond what it states, OpenSSL writes only zeros: padding, or a wipe
 * when a tag is wrong. The exception is a stitched cipher, which fills its output or leaves all of
 * it alone. */
static void finish_apart(struct virtine_stream *data, size_t stated, bool all_or_nothing)
{
    unsigned char *out = data->out;
    size_t written = data->out_capacity;

    while (written > stated && out[written - 1] == UNWRITTEN)
        written--;
    if (all_or_nothing && written > 0)
        written = data->out_capacity;
    memset(out + written, 0, data->out_capacity - written);
    data->out_size = written;
}

static int run_apart(const struct job *job)
{
    enum aes_family family = job->context->cipher->family;
    size_t held = context_held(job->context), stated = 0;
    int result = run(job, start_apart(job->data), input_of(job), job->step->size, job->output_size);

    if (result && *job->output_size != SIZE_MAX)
        stated = family == AES_STITCHED ? job->data->out_capacity : *job->output_size;
    else if (family == AES_OCB) /* it gives out its last bytes before it checks the tag */
        stated = held - context_held(job->context);
    finish_apart(job->data, stated, family == AES_STITCHED);
    return result;
}

/* The caller's own buffers are one, so whatever OpenSSL does to them goes back. */
static int run_in_place(const struct job *job)
{
    struct virtine_stream *data = job->data;
    size_t written = data->in_size;
    int result;

    virtine_await(data, data->in_size);
    result = run(job, data->out, data->in, job->step->size, job->output_size);
    if (result && *job->output_size > written && *job->output_size <= data->out_capacity)
        written = *job->output_size;
    data->out_size = min(written, data->out_capacity);
    return result;
}

/* For a long run of lines, this is quicker than virtine_claim(). */
static void prefetch(const unsigned char *bytes, size_t start, size_t end)
{
    for (size_t at = start; at < end; at += 64)
        __builtin_prefetch(bytes + at);
}

void expect_data(const struct virtine_stream *data)
{
    if (data->in_size > SHORT_PIECE)
        prefetch(data->in, 0, SHORT_PIECE);
}

/* Works in place even if the caller does not, which halves the cache lines that change cores. The
 * output starts `held` bytes early, so that it never overtakes the input. */
static int run_in_pieces(const struct job *job, size_t held, bool whole)
{
    struct virtine_stream *data = job->data;
    const unsigned char *in = data->in;
    unsigned char *out = (unsigned char *)data->out - held;
    size_t size = data->in_size, arrived = 0, fetched = SHORT_PIECE;
    size_t piece = context_is_serial(job->context) ? SHORT_PIECE : PIECE;
    size_t done = 0, produced = 0, released = 0;

    data->out = out;
    do {
        bool last = whole || size - done < piece + piece / 3;
        size_t end = last ? size : done + (done == 0 ? SHORT_PIECE : piece);
        size_t piece_output = 0, ahead;

        if (done > PAGE && (last || produced >= released + PAGE)) {
            released = last ? produced / 64 * 64 : produced / PAGE * PAGE;
            virtine_release(data, released);
        }
        if (arrived < end)
            arrived = virtine_await(data, end);
        ahead = min(min(arrived, end + piece), done + MOST_AHEAD);
        prefetch(in, fetched, ahead);
        fetched = ahead;
        if (!run(job, out + produced, in + done, end - done, &piece_output))
            return 0;
        done = end;
        produced += piece_output;
    } while (done < size);
    data->out_size = *job->output_size = produced;
    return 1;
}

/* Would working in place give the same result as separate buffers? */
static bool may_work_in_place(const struct job *job)
{
    enum aes_family family = job->context->cipher->family;

    if ((job->step->flags & AES_HAS_INPUT) == 0 ||
        (context_view(job->context).flags & (AES_IN_RECORD | AES_COUNTS_BITS)) != 0)
        return false;
    if ((family <= AES_CBC || family == AES_OCB) && job->step->op == AES_OP_CIPHER &&
        job->step->size % 16 != 0)
        return false;
    return aes_family_streams(family) || family == AES_XTS;
}

int run_data_step(const struct context *context, const struct aes_step *step,
                  struct virtine_stream *data, size_t *output_size)
{
    struct job job = {context, step, data, output_size};
    bool in_place = (step->flags & AES_IN_PLACE) != 0;
    size_t held;

    if (data == NULL)
        return run(&job, NULL, (step->flags & AES_HAS_INPUT) != 0 ? (const void *)(step + 1) : NULL,
                   step->size, output_size);
    if ((step->flags & AES_HAS_OUTPUT) == 0) {
        virtine_await(data, data->in_size);
        return run(&job, NULL, input_of(&job), step->size, output_size);
    }
    held = step->op == AES_OP_UPDATE ? context_held(context) : 0;
    if (may_work_in_place(&job) && !(in_place && held > 0))
        return run_in_pieces(&job, held, context->cipher->family == AES_XTS);
    /* A stream mode with a key writes all its output, even for a TLS record that it refuses. */
    if (in_place || (context_is_stream(context) && (context_view(context).flags & AES_KEYED) != 0))
        return run_in_place(&job);
    return run_apart(&job);
}
