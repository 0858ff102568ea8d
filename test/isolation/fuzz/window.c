/* A mock guest changes the window between any two of the host's steps. */
#include "host-runtime/window.h"
#include "fuzz.h"
#include "host-runtime/pages.h"

#define MOST_ARGS 6
#define MOST_SIZE 5000
#define STAMP 7
#define INPUT_BYTE 0xc3
#define UNTOUCHED 0x5a

struct call {
    unsigned count;
    struct virtine_arg args[MOST_ARGS];
    struct virtine_stream streams[MOST_ARGS];
    struct virtine_stream *seen[MOST_ARGS]; /* the guest's copies of `streams` */
    struct vt_transfer transfer;
    struct vt_area window;
};

static void make_stream(struct input *input, struct virtine_stream *stream)
{
    *stream = (struct virtine_stream){.overlap = take_flag(input)};
    stream->in_size = take_below(input, MOST_SIZE);
    stream->in = filled(stream->in_size, INPUT_BYTE);
    if (take_flag(input)) {
        stream->out = (void *)stream->in;
        stream->out_capacity = stream->in_size;
    } else {
        stream->out_capacity = take_below(input, MOST_SIZE);
        stream->out = filled(stream->out_capacity, UNTOUCHED);
    }
}

static void make_args(struct input *input, struct call *call)
{
    call->count = (unsigned)take_below(input, MOST_ARGS + 1);
    for (unsigned i = 0; i < call->count; i++) {
        struct virtine_arg *arg = &call->args[i];

        arg->kind = (enum virtine_arg_kind)take_below(input, VIRTINE_ARG_FD + 1);
        arg->size = take_below(input, MOST_SIZE);
        if (take_below(input, 8) == 7)
            continue;
        if (arg->kind == VIRTINE_ARG_STREAM)
            make_stream(input, arg->data = &call->streams[i]);
        else
            arg->data = filled(arg->size, arg->kind == VIRTINE_ARG_OUT ? UNTOUCHED : INPUT_BYTE);
    }
}

static void free_args(struct call *call)
{
    for (unsigned i = 0; i < call->count; i++) {
        if (call->args[i].kind != VIRTINE_ARG_STREAM)
            free(call->args[i].data);
        if (call->streams[i].out != call->streams[i].in)
            free(call->streams[i].out);
        free((void *)call->streams[i].in);
    }
}

/* The guest never writes INPUT_BYTE, so any that stays in the window is the caller's. */
static void store(void *place, uint64_t value, size_t size)
{
    for (unsigned char *byte = place; size > 0; size--, value >>= 8)
        *byte++ = (unsigned char)value == INPUT_BYTE ? 0 : (unsigned char)value;
}

static void meddle(struct input *input, struct call *call)
{
    struct virtine_window *header = (struct virtine_window *)call->window.bytes;

    for (size_t moves = take_below(input, 4); moves > 0; moves--) {
        struct virtine_stream *seen = call->seen[take_below(input, MOST_ARGS)];
        size_t move = take_below(input, 4);

        if (move == 0 || seen == NULL) {
            unsigned char *place = call->window.bytes + take_below(input, call->window.size - 7);

            store(place, take(input, 8), 8);
        } else if (move == 1) {
            store(&seen->out_size, take_claim(input, seen->out_capacity), 8);
        } else if (move == 2) {
            store((void *)&seen->out, take_claim(input, (uintptr_t)seen->out), 8);
        } else {
            store(&header->output, take_claim(input, (uintptr_t)seen->out), sizeof header->output);
            header->released = (uint64_t)STAMP << 32 | (uint32_t)take_claim(input, seen->in_size);
        }
    }
}

static bool cross(struct input *input, struct call *call, struct virtine_error *error)
{
    const struct virtine_window *header = (struct virtine_window *)call->window.bytes;
    size_t piece = 64 + take_below(input, 2 * MOST_SIZE);

    require(vt_transfer_begin(&call->transfer, &call->window, STAMP, piece, error));
    for (unsigned i = 0; i < call->count; i++) {
        if (call->args[i].data == &call->streams[i])
            call->seen[i] = (void *)(call->window.bytes + (header->args[i] - VIRTINE_WINDOW));
    }
    do {
        meddle(input, call);
        if (!vt_transfer_take(&call->transfer, error))
            return false;
    } while (vt_transfer_feed(&call->transfer, piece));
    meddle(input, call);
    return vt_transfer_finish(&call->transfer, error);
}

static bool is_all(const unsigned char *bytes, size_t size, unsigned char value)
{
    return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Output that was taken early is zeros again, and the rest is as it was. */
static void require_no_output(const struct virtine_stream *stream)
{
    const unsigned char *out = stream->out;
    unsigned char before = stream->out == stream->in ? INPUT_BYTE : UNTOUCHED;
    const unsigned char *rest = memchr(out, before, stream->out_capacity);
    size_t zeroed = rest != NULL ? (size_t)(rest - out) : stream->out_capacity;

    require(stream->out_size == 0 && is_all(out, zeroed, 0));
    require(is_all(out + zeroed, stream->out_capacity - zeroed, before));
}

static void check_args(const struct call *call, bool done)
{
    for (unsigned i = 0; i < call->count; i++) {
        const struct virtine_arg *arg = &call->args[i];
        const struct virtine_stream *stream = &call->streams[i];

        if (arg->data == NULL)
            continue;
        if (arg->kind == VIRTINE_ARG_STREAM) {
            require(stream->out_size <= stream->out_capacity);
            require(stream->in == stream->out || is_all(stream->in, stream->in_size, INPUT_BYTE));
            if (!done)
                require_no_output(stream);
        } else if (arg->kind == VIRTINE_ARG_OUT) {
            require(done || is_all(arg->data, arg->size, UNTOUCHED));
        } else {
            require((done && arg->kind == VIRTINE_ARG_INOUT) ||
                    is_all(arg->data, arg->size, INPUT_BYTE));
        }
    }
}

static bool holds_input(const struct vt_area *window, size_t start)
{
    return memchr(window->bytes + start, INPUT_BYTE, window->size - start) != NULL;
}

static void check_wiping(const struct call *call)
{
    const struct vt_transfer *transfer = &call->transfer;

    require(vt_transfer_extent(transfer) <= call->window.size);
    require(!holds_input(&call->window, vt_transfer_extent(transfer)));
    vt_transfer_wipe(transfer);
    /* A guest that releases bytes before they arrive can keep them, as it could anyway. */
    if (transfer->wiped == 0 || transfer->output <= transfer->room.bytes + VIRTINE_STREAM_SLACK)
        require(!holds_input(&call->window, sizeof(struct virtine_window)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    struct virtine_error error;
    struct call call = {0};

    make_args(&input, &call);
    if (vt_transfer_plan(&call.transfer, call.args, call.count, &error)) {
        bool done;

        call.window.address = VIRTINE_WINDOW;
        call.window.size = vt_round_up(call.transfer.size, _Alignof(struct virtine_window));
        call.window.bytes = aligned_alloc(_Alignof(struct virtine_window), call.window.size);
        require(call.window.bytes != NULL);
        memset(call.window.bytes, 0, call.window.size);

        done = cross(&input, &call, &error);
        if (done) {
            check_wiping(&call);
        } else {
            vt_transfer_retract(&call.transfer);
            require_message(&error);
        }
        check_args(&call, done);
        free(call.window.bytes);
    }
    free_args(&call);
    return 0;
}
