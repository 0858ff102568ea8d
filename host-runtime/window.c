#include "window.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pages.h"

#define LINE ((size_t)64)
#define SLICE ((size_t)2048)
#define MOST_WARM_BYTES 4096
#define MOST_CLAIMED_BYTES 16384
/* A longer overlap stream moves between the cores by the page, not with the other arguments. It
 * starts on a page of its own, since a core's prefetcher would steal the rest of a shared one. */
#define SHORT_STREAM 2048
#define STREAM_HEADER vt_round_up(sizeof(struct virtine_stream), 16)

#define false_length(error) \
    vt_fail(error, VIRTINE_BAD_REPLY, "the guest returned a false length or place for its output")

static size_t min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static struct virtine_window *header(const struct vt_transfer *transfer)
{
    return (struct virtine_window *)transfer->window->bytes;
}

static size_t first_offset(unsigned count)
{
    return sizeof(struct virtine_window) + count * sizeof(uint64_t);
}

/* Gives an argument its place, and moves `*end` past it. An overlap stream's bytes come last. */
static size_t place(const struct virtine_arg *arg, size_t *end)
{
    const struct virtine_stream *stream = arg->data;
    size_t size = arg->size, offset;

    if (arg->kind == VIRTINE_ARG_STREAM)
        size = STREAM_HEADER + (stream->overlap ? 0 : max(stream->in_size, stream->out_capacity));
    /* No type of that size needs more alignment than this. */
    offset = vt_round_up(*end, size < 16 ? 8 : size < 32 ? 16 : size < LINE ? 32 : LINE);
    *end = offset + size;
    return offset;
}

static size_t overlap_input(const struct vt_transfer *transfer)
{
    return vt_round_up(transfer->fixed_end + VIRTINE_STREAM_SLACK,
                       transfer->overlap->in_size > SHORT_STREAM ? VT_PAGE : LINE);
}

static bool is_valid(const struct virtine_arg *arg, struct vt_transfer *transfer)
{
    struct virtine_stream *stream = arg->data;

    if (arg->kind != VIRTINE_ARG_STREAM)
        return arg->kind <= VIRTINE_ARG_FD;
    if ((stream->from_file ? stream->overlap : stream->in == NULL && stream->in_size > 0) ||
        (stream->out == NULL && stream->out_capacity > 0) ||
        (stream->overlap && transfer->overlap != NULL))
        return false;
    if (stream->overlap)
        transfer->overlap = stream;
    return true;
}

bool vt_transfer_plan(struct vt_transfer *transfer, const struct virtine_arg *args, unsigned count,
                      struct virtine_error *error)
{
    size_t end = first_offset(count), largest = 0;

    transfer->args = args;
    transfer->count = count;
    transfer->overlap = NULL;
    transfer->fed = transfer->taken = transfer->wiped = 0;
    for (unsigned i = 0; i < count && largest <= VIRTINE_ARGS_MAX; i++) {
        const struct virtine_stream *stream = args[i].data;

        if (args[i].data == NULL)
            continue;
        if (!is_valid(&args[i], transfer))
            return vt_fail(error, VIRTINE_BAD_CALL, "argument %u is malformed", i + 1);
        largest = max(largest, args[i].kind == VIRTINE_ARG_STREAM
                                   ? max(stream->in_size, stream->out_capacity)
                                   : args[i].size);
        place(&args[i], &end);
    }
    transfer->fixed_end = transfer->size = end;
    if (transfer->overlap != NULL)
        transfer->size = overlap_input(transfer) + transfer->overlap->in_size +
                         VIRTINE_STREAM_SLACK + transfer->overlap->out_capacity;
    if (max(largest, transfer->size) > VIRTINE_ARGS_MAX)
        return vt_fail(error, VIRTINE_BAD_CALL,
                       "the arguments are larger than the limit of 1 GiB, or a length is negative");
    return true;
}

static void copy(void *to, const void *from, size_t size)
{
    if (size > 0)
        memcpy(to, from, size);
}

/* With a size of 0, glibc's masked store takes 250 ns if the page has never been touched. */
static void wipe(void *bytes, size_t size)
{
    if (size > 0)
        explicit_bzero(bytes, size);
}

/* For longer copies glibc uses REP MOVSB, which on Zen 3 is ten times slower when the two addresses
 * lie a few bytes apart within their pages. A stream whose output starts early meets just that. */
static void copy_in_slices(unsigned char *to, const unsigned char *from, size_t size)
{
    for (size_t done = 0; done < size; done += SLICE)
        memcpy(to + done, from + done, min(size - done, SLICE));
}

/* memcpy() would leave the bytes in vector registers, and so in core dumps and signal frames. */
static void copy_secret(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* Not through pread(), where a cancelled thread would keep the virtine for ever. */
__attribute__((cold)) static bool read_file(unsigned char *to, int file, size_t size,
                                            struct virtine_error *error)
{
    for (size_t done = 0; done < size;) {
        long count = syscall(SYS_pread64, file, to + done, size - done, done);

        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return vt_fail(error, VIRTINE_BAD_CALL, "the file ends after %zu of %zu bytes", done,
                           size);
        else if (errno != EINTR)
            return vt_fail(error, VIRTINE_BAD_CALL, "cannot read the file: %m");
    }
    return true;
}

static bool put_stream(struct vt_transfer *transfer, const struct virtine_stream *stream,
                       size_t offset, struct virtine_error *error)
{
    unsigned char *bytes = transfer->window->bytes;
    size_t input = stream->overlap ? overlap_input(transfer) : offset + STREAM_HEADER;
    struct virtine_stream *seen = (struct virtine_stream *)(bytes + offset);

    /* Member by member: the padding of a whole struct would carry bytes of our stack. */
    seen->in = seen->out = (void *)(VIRTINE_WINDOW + input); /* NOLINT(performance-no-int-to-ptr) */
    seen->in_size = stream->in_size;
    seen->out_capacity = stream->out_capacity;
    seen->overlap = stream->overlap;
    if (stream->overlap) {
        size_t start = input - VIRTINE_STREAM_SLACK;

        transfer->room.address = VIRTINE_WINDOW + start;
        transfer->room.size = transfer->size - start;
        transfer->room.bytes = bytes + start;
    } else if (stream->from_file) {
        return read_file(bytes + input, stream->file, stream->in_size, error);
    } else {
        copy(bytes + input, stream->in, stream->in_size);
    }
    return true;
}

bool vt_transfer_begin(struct vt_transfer *transfer, const struct vt_area *window, uint32_t stamp,
                       size_t head, struct virtine_error *error)
{
    size_t end = first_offset(transfer->count);

    transfer->window = window;
    transfer->stamp = stamp;
    for (unsigned i = 0; i < transfer->count; i++) {
        const struct virtine_arg *arg = &transfer->args[i];
        size_t offset;

        if (arg->data == NULL)
            continue;
        offset = place(arg, &end);
        header(transfer)->args[i] = VIRTINE_WINDOW + offset;
        if (arg->kind == VIRTINE_ARG_STREAM) {
            if (!put_stream(transfer, arg->data, offset, error))
                return false;
        } else if (arg->kind == VIRTINE_ARG_SECRET) {
            copy_secret(window->bytes + offset, arg->data, arg->size);
        } else if (arg->kind != VIRTINE_ARG_OUT) {
            copy(window->bytes + offset, arg->data, arg->size);
        }
    }
    if (vt_transfer_feed(transfer, head) && transfer->overlap->in_size <= SHORT_STREAM)
        end = overlap_input(transfer) + transfer->fed;
    transfer->warm_size = min(end - sizeof(struct virtine_window), MOST_WARM_BYTES);
    header(transfer)->warm_size = (uint32_t)transfer->warm_size;
    return true;
}

bool vt_transfer_feed(struct vt_transfer *transfer, size_t piece)
{
    const struct virtine_stream *stream = transfer->overlap;

    if (stream == NULL || transfer->fed == stream->in_size)
        return false;
    piece = min(piece, stream->in_size - transfer->fed);
    copy_in_slices(transfer->room.bytes + VIRTINE_STREAM_SLACK + transfer->fed,
                   (const unsigned char *)stream->in + transfer->fed, piece);
    transfer->fed += piece;
    __atomic_store_n(&header(transfer)->arrived, transfer->fed, __ATOMIC_RELEASE);
    return true;
}

/* Copies the overlap stream's output, up to `size`, from the guest's `address` to the caller. */
static bool take_output(struct vt_transfer *transfer, uint64_t address, size_t size,
                        struct virtine_error *error)
{
    unsigned char *output = vt_area_at(&transfer->room, address, size);
    size_t taken = transfer->taken;

    if (output == NULL || size > transfer->overlap->out_capacity || size < taken ||
        (taken > 0 && output != transfer->output))
        return false_length(error);
    for (size_t piece; taken < size; taken += piece) {
        piece = min(size - taken, MOST_CLAIMED_BYTES);
        if (transfer->overlap->in_size > SHORT_STREAM) /* for writing, since a wipe follows */
            virtine_claim(output + taken, piece);
        copy_in_slices((unsigned char *)transfer->overlap->out + taken, output + taken, piece);
    }
    transfer->output = output;
    transfer->taken = size;
    return true;
}

bool vt_transfer_take(struct vt_transfer *transfer, struct virtine_error *error)
{
    uint64_t released = __atomic_load_n(&header(transfer)->released, __ATOMIC_ACQUIRE);
    size_t size = (uint32_t)released;

    if (transfer->overlap == NULL || released >> 32 != transfer->stamp)
        return true;
    /* The caller's output may be its input, which must not be overwritten before it is fed. */
    if (transfer->fed < transfer->overlap->in_size)
        size = min(size, transfer->fed);
    if (size <= transfer->taken)
        return true;
    if (!take_output(transfer, __atomic_load_n(&header(transfer)->output, __ATOMIC_RELAXED), size,
                     error))
        return false;
    explicit_bzero(transfer->output + transfer->wiped, size - transfer->wiped);
    transfer->wiped = size;
    return true;
}

/* Reads and checks the length of every stream, and completes the overlap stream. */
static bool finish_streams(struct vt_transfer *transfer, struct virtine_error *error)
{
    size_t end = first_offset(transfer->count);

    for (unsigned i = 0; i < transfer->count; i++) {
        struct virtine_stream *stream = transfer->args[i].data, *seen;
        uint64_t address;

        if (stream == NULL)
            continue;
        seen = (struct virtine_stream *)(transfer->window->bytes + place(&transfer->args[i], &end));
        if (transfer->args[i].kind != VIRTINE_ARG_STREAM)
            continue;
        stream->out_size = __atomic_load_n(&seen->out_size, __ATOMIC_RELAXED);
        if (stream->out_size > stream->out_capacity)
            return false_length(error);
        if (!stream->overlap)
            continue;
        address = (uintptr_t)__atomic_load_n(&seen->out, __ATOMIC_RELAXED);
        if (!take_output(transfer, address, stream->out_size, error))
            return false;
    }
    return true;
}

bool vt_transfer_finish(struct vt_transfer *transfer, struct virtine_error *error)
{
    unsigned char *bytes = transfer->window->bytes;
    size_t end = first_offset(transfer->count);

    virtine_claim(header(transfer)->args, transfer->warm_size);
    if (!finish_streams(transfer, error))
        return false;
    for (unsigned i = 0; i < transfer->count; i++) {
        const struct virtine_arg *arg = &transfer->args[i];
        const struct virtine_stream *stream = arg->data;
        size_t offset;

        if (arg->data == NULL)
            continue;
        offset = place(arg, &end);
        if (arg->kind == VIRTINE_ARG_OUT || arg->kind == VIRTINE_ARG_INOUT)
            copy(arg->data, bytes + offset, arg->size);
        else if (arg->kind == VIRTINE_ARG_STREAM && !stream->overlap)
            copy(stream->out, bytes + offset + STREAM_HEADER, stream->out_size);
    }
    return true;
}

size_t vt_transfer_extent(const struct vt_transfer *transfer)
{
    if (transfer->overlap == NULL)
        return transfer->fixed_end;
    return max(overlap_input(transfer) + transfer->fed,
               (size_t)(transfer->output - transfer->window->bytes) + transfer->taken);
}

void vt_transfer_wipe(const struct vt_transfer *transfer)
{
    unsigned char *rest;

    explicit_bzero(header(transfer)->args, transfer->fixed_end - sizeof(struct virtine_window));
    if (transfer->overlap == NULL)
        return;
    rest = transfer->room.bytes;
    if (transfer->wiped > 0) {
        wipe(rest, (size_t)(transfer->output - rest));
        rest = transfer->output + transfer->wiped;
    }
    wipe(rest, (size_t)(transfer->window->bytes + vt_transfer_extent(transfer) - rest));
}

void vt_transfer_retract(const struct vt_transfer *transfer)
{
    if (transfer->taken > 0)
        explicit_bzero(transfer->overlap->out, transfer->taken);
    for (unsigned i = 0; i < transfer->count; i++) {
        if (transfer->args[i].kind == VIRTINE_ARG_STREAM && transfer->args[i].data != NULL)
            ((struct virtine_stream *)transfer->args[i].data)->out_size = 0;
    }
}
