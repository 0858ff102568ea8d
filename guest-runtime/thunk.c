/* What the generated thunks call, and virtine_try() for calls that never leave the guest. */
#include <stdio.h>
#include <string.h>

#include <virtine.h>
#include <virtine/guest.h>
#include <virtine/stub.h>

/* Weak, so that only an image that uses streams holds them. */
__attribute__((weak)) int _fwalk(struct _reent *state, int (*visit)(FILE *));
#pragma weak fflush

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
static int flush_output(FILE *stream)
{
    return (stream->_flags & __SWR) != 0 ? fflush(stream) : 0;
}

void virtine_flush(void)
{
    if (_fwalk != NULL && _GLOBAL_REENT->__sdidinit && _fwalk(_GLOBAL_REENT, flush_output) != 0)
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
