#include <stdarg.h>

#include <openssl/err.h>

#include "guest-crypto/errors.h"
#include "provider.h"

const OSSL_ITEM provider_reason_strings[] = {
    {REASON_UNAVAILABLE, "cannot run a virtine"},
    {REASON_GUEST_FAILED, "the virtine failed"},
    {REASON_BEYOND_LIMIT, "beyond a limit of the virtine provider"},
    {REASON_NO_MEMORY, "out of memory"},
    {REASON_KEY_NOT_LOADED, "cannot load the protected key"},
    {REASON_KEY_REFUSED, "not possible with a protected key"},
    {0, NULL},
};

void provider_raise_at(const struct provider *provider, const char *file, int line,
                       const char *function, uint32_t reason, const char *format, ...)
{
    va_list args;

    provider->new_error(provider->handle);
    provider->set_error_debug(provider->handle, file, line, function);
    va_start(args, format);
    provider->set_error(provider->handle, reason, format, args);
    va_end(args);
}

void provider_raise_guest_errors(const struct provider *provider, const struct guest_errors *errors)
{
    for (size_t i = 0; i < GUEST_MOST_ERRORS && errors->codes[i] != 0; i++)
        (void)provider_raise(provider, errors->codes[i] & ~(uint32_t)ERR_SYSTEM_FLAG, NULL);
}
