#include "mock_guest.h"

#include <openssl/provider.h>
#include <sanitizer/asan_interface.h>

#include "guest-crypto/aes/protocol.h"
#include "provider/libcrypto.h"

static struct input *input;

void mock_guest_load_provider(struct input *choices)
{
    input = choices;
    require(OSSL_PROVIDER_add_builtin(NULL, "virtine", OSSL_provider_init));
    require(OSSL_PROVIDER_load(NULL, "virtine") != NULL);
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

static void write_reply(const struct virtine_stream *script, size_t output_size)
{
    struct aes_reply *reply = script->out;
    unsigned char *bytes = script->out;

    if (script->out_size < sizeof *reply)
        return;
    reply->succeeded = take_below(input, 8) != 7;
    reply->output_size = take_claim(input, output_size);
    reply->view.flags = (uint8_t)take(input, 1);
    for (size_t i = 0; (unsigned char *)&reply->results[i + 1] <= bytes + script->out_size; i++) {
        struct aes_result *result = &reply->results[i];
        uint64_t number = take_claim(input, 8);

        result->return_size = take_claim(input, 16);
        result->written = take_claim(input, result->return_size);
        memset(result->data, 'x', sizeof result->data);
        memcpy(result->data, &number, sizeof number);
    }
    for (size_t edits = take_below(input, 4); edits > 0; edits--) {
        size_t offset = take_below(input, script->out_size);

        bytes[offset] = (unsigned char)take(input, 1);
    }
}

__typeof__(virtine_call) __wrap_virtine_call;
bool __wrap_virtine_call(struct virtine_pool *pool, unsigned entry, const struct virtine_arg *args,
                         unsigned count, struct virtine_error *error)
{
    bool faults = take_below(input, 32) == 31;
    struct virtine_stream *script = NULL;
    size_t output_size = 0;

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
        require_owned(stream->in, stream->in_size);
        require_owned(stream->out, stream->out_capacity);
        stream->out_size = 0;
        if (!faults)
            answer(stream);
        if (script == NULL)
            script = stream;
        if (stream->overlap)
            output_size = stream->out_size;
    }
    require(script != NULL);
    write_reply(script, output_size);
    *error = (struct virtine_error){faults ? VIRTINE_FAULT : VIRTINE_OK, "a mock fault"};
    return !faults;
}
