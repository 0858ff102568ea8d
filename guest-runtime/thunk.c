/* What the generated thunks call, and virtine_try() for calls that never leave the guest. */
#include <stdio.h>
#include <string.h>

#include <virtine.h>
#include <virtine/guest.h>
#include <virtine/stub.h>

/* Weak, so that only an image that uses streams holds them. Since 4.3, newlib has one list of
 * streams for all threads. */
#pragma weak fflush
#if __NEWLIB__ * 100 + __NEWLIB_MINOR__ >= 403
#pragma weak _fwalk_sglue
#pragma weak __sglue
#define FOR_EACH_STREAM(visit) (_fwalk_sglue ? _fwalk_sglue(_GLOBAL_REENT, visit, &__sglue) : 0)
#else
__attribute__((weak)) int _fwalk_reent(struct _reent *, int (*visit)(struct _reent *, FILE *));
#define FOR_EACH_STREAM(visit) \
    (_fwalk_reent && _GLOBAL_REENT->__sdidinit ? _fwalk_reent(_GLOBAL_REENT, visit) : 0)
#endif

void virtine_load_globals(const struct virtine_patch *patches, char *const addresses[])
{
    while (patches->size > 0) {
        memcpy(addresses[patches->global] + patches->offset, patches + 1, patches->size);
        patches = (const void *)((const char *)patches + virtine_patch_extent(patches->size));
    }
}

void virtine_return_string(struct virtine_stream *result, const char *text)
{
    size_t size = text == NULL ? 0 : strlen(text) + 1;

    if (size > result->out_capacity)
        virtine_abort("the result is longer than virtine_returns_string allows");
    memmove(result->out, text, size);
    result->out_size = size;
}

/* Flushing a stream that is being read would seek. */
static int flush_output(struct _reent *state, FILE *stream)
{
    (void)state;
    return (stream->_flags & __SWR) != 0 ? fflush(stream) : 0;
}

void virtine_flush(void)
{
    if (FOR_EACH_STREAM(flush_output) != 0)
        virtine_abort("its buffered output could not be written");
}

void virtine_attempt_begin(struct virtine_attempt *attempt, void (*function)(void),
                           struct virtine_error *error)
{
    (void)attempt;
    (void)function;
    *error = (struct virtine_error){VIRTINE_OK, ""};
}

bool virtine_attempt_end(struct virtine_attempt *attempt)
{
    (void)attempt;
    return true;
}
