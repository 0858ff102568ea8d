/* Reading an OpenSSL config. */
#ifndef CONFIG_H
#define CONFIG_H

#include <openssl/conf.h>
#include <stdbool.h>

struct config {
    CONF *values;
    char *path; /* absolute; NULL if there is no file, and then `values` is empty */
    char problem[1024];
};

/* Reads the file at `path`, or with NULL the one in force. On failure, sets `problem`.
 * Either way the caller frees `config`. */
bool config_read(struct config *config, const char *path);
void config_free(struct config *config);

/* The entries of `section`, which may be NULL; NULL counts as none. */
STACK_OF(CONF_VALUE) *config_entries(const struct config *config, const char *section);

/* The value of `key` in `section`, or NULL. Unlike NCONF_get_string(), it does not look in the
 * default section too. `section` may be NULL. */
const char *config_value(const struct config *config, const char *section, const char *key);

/* The name of the section that configures one of OpenSSL's modules, such as "providers". */
const char *config_module_section(const struct config *config, const char *module);

/* The name of a provider's section, or NULL. */
const char *config_provider_section(const struct config *config, const char *provider);

/* Whether the provider or OpenSSL reads this key of the provider's section. Both ignore others. */
bool config_is_setting(const char *key);

#endif
