/* Binds the module to whichever libcrypto loaded it.
 *
 * Linking against libcrypto would fix its major version. Leaving the symbols undefined would fail
 * where it was loaded with RTLD_LOCAL, as Python does. So the module defines each function that it
 * uses as a jump, and fills in the targets at load. To use another, add it to the list.
 */
#ifndef PROVIDER_LIBCRYPTO_H
#define PROVIDER_LIBCRYPTO_H

#include "provider.h"

/* Returns NULL, or the name of what is missing. `inside` is any address in the libcrypto. */
MUST_USE const char *libcrypto_bind(const void *inside);

/* False in a program that has a libcrypto of its own linked in, whose objects ours cannot use. */
bool libcrypto_is_the_programs(void);

/* Does the library context have a default property query? Before 3.5 libcrypto cannot say, and the
 * answer is no. */
bool libcrypto_shows_default_query(OSSL_LIB_CTX *library);

#endif
