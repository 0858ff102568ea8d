/* Stands in for libvirtine under the provider. It keeps the runtime's promises, and within them
 * says whatever the input chooses. */
#ifndef TEST_MOCK_GUEST_H
#define TEST_MOCK_GUEST_H

#include "fuzz.h"

/* Loads the provider, which is linked in, into the default library context. */
void mock_guest_load_provider(struct input *choices);

#endif
