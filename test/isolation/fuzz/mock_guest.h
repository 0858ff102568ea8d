/* Stands in for libvirtine under the provider. It keeps the runtime's promises, and within them
 * says whatever the input chooses. */
#ifndef TEST_MOCK_GUEST_H
#define TEST_MOCK_GUEST_H

#include <openssl/provider.h>

#include "fuzz.h"

/* Fills in a call's outputs. Each stream already has a length, and that many zeros. */
typedef void mock_reply(const struct virtine_arg *args, unsigned count);

/* Loads the provider, which is linked in, into the default library context. */
OSSL_PROVIDER *mock_guest_load_provider(struct input *choices, mock_reply *write_reply);

#endif
