#include "mock_guest.h"

#include <sanitizer/asan_interface.h>

#include "provider/libcrypto.h"

static struct input *input;
static mock_reply *reply;

OSSL_PROVIDER *mock_guest_load_provider(struct input *choices, mock_reply *write_reply)
{
    input = choices;
    reply = write_reply;
    require(OSSL_PROVIDER_add_builtin(NULL, "virtine", OSSL_provider_init));
    return OSSL_PROVIDER_load(NULL, "virtine");
}

const char *libcrypto_bind(const void *inside)
{
    return (void)inside, NULL;
}

bool libcrypto_is_the_programs(void)
{
    return true;
}

bool libcrypto_shows_default_query(OSSL_LIB_CTX *library)
{
    return (void)library, false;
}

__typeof__(virtine_pool_open) __wrap_virtine_pool_open;
struct virtine_pool *__wrap_virtine_pool_open(const struct virtine_image *image,
                                              const struct virtine_config *config,
                                              struct virtine_error *error)
{
    return (void)config, (void)error, (struct virtine_pool *)image;
}

__typeof__(virtine_pool_close) __wrap_virtine_pool_close;
void __wrap_virtine_pool_close(struct virtine_pool *pool)
{
    (void)pool;
}

/* A real guest could read or write all of it. */
static void require_owned(const void *bytes, size_t size)
{
    require(size == 0 || (bytes != NULL && __asan_region_is_poisoned((void *)bytes, size) == NULL));
}

static void answer(struct virtine_stream *stream)
{
    size_t size = take_claim(input, stream->out_capacity);

    stream->out_size = size < stream->out_capacity ? size : stream->out_capacity;
    if (stream->out_size > 0)
        memset(stream->out, 0, stream->out_size);
}

__typeof__(virtine_call) __wrap_virtine_call;
bool __wrap_virtine_call(struct virtine_pool *pool, unsigned entry, const struct virtine_arg *args,
                         unsigned count, struct virtine_error *error)
{
    bool faults = take_below(input, 32) == 31;

    (void)pool;
    (void)entry;
    for (const struct virtine_arg *arg = args; arg < args + count; arg++) {
        struct virtine_stream *stream = arg->data;

        if (arg->data == NULL)
            continue;
        if (arg->kind != VIRTINE_ARG_STREAM) {
            require_owned(arg->data, arg->size);
            continue;
        }
        require_owned(stream->in, stream->from_file ? 0 : stream->in_size);
        require_owned(stream->out, stream->out_capacity);
        stream->out_size = 0;
        if (!faults)
            answer(stream);
    }
    if (!faults)
        reply(args, count);
    *error = (struct virtine_error){faults ? VIRTINE_FAULT : VIRTINE_OK, "a mock fault"};
    return !faults;
}
