/* The provider's section of the OpenSSL configuration. */
#ifndef PROVIDER_SETTINGS_H
#define PROVIDER_SETTINGS_H

#include "provider.h"

/* Is this program in exempt_programs? */
bool settings_exempt_this_program(const struct provider *provider);

/* Did a configuration file load the provider, as against the program itself? */
bool settings_activated_it(const struct provider *provider);

/* Sets `crossing` and `poll_cpus`. The text of the latter lasts as long as the provider. */
MUST_USE bool settings_read(const struct provider *provider, struct virtine_config *config,
                            struct virtine_error *error);

#endif
