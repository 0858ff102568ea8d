/* Random generators for a program that has loaded this provider alone.
 *
 * `openssl speed -provider virtine` turns off the automatic default provider, and then needs
 * random bytes. It gets the default provider's own generators, from a private library context,
 * and nothing else of that provider. A program that has generators is offered none.
 */
#ifndef PROVIDER_RANDOM_H
#define PROVIDER_RANDOM_H

#include "provider.h"

/* May return NULL. The answer must not be cached. */
const OSSL_ALGORITHM *random_algorithms(struct provider *provider);

void random_teardown(struct provider *provider);

#endif
