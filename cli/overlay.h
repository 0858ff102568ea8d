/* A config that includes another and enables the provider on top of it. */
#ifndef OVERLAY_H
#define OVERLAY_H

#include "config.h"

#include <stddef.h>

/* One key of the provider's section. */
struct setting {
    const char *key;
    const char *value;
};

/* Returns the config's text, for the caller to free, or NULL after complaining. Whatever `base`
 * sets stays set, the shipped config fills in the rest, and `settings` override both. */
char *overlay_text(const struct config *base, const struct setting *settings, size_t count);

/* Configures `library`, or OpenSSL's default library context with NULL, from such a text.
 * Returns NULL if the provider is then loaded, else the reason. */
const char *overlay_load(OSSL_LIB_CTX *library, const char *text);

#endif
