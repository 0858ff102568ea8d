#include "config.h"

#include "cli.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `optional` files count as empty when they are missing. */
static bool read_file(struct config *config, const char *path, bool optional)
{
    config->path = realpath(path, NULL);
    if (!config->path) {
        snprintf(config->problem, sizeof(config->problem), "cannot read %s: %s", path,
                 strerror(errno));
        return optional && errno == ENOENT;
    }
    if (NCONF_load(config->values, config->path, NULL) <= 0) {
        snprintf(config->problem, sizeof(config->problem), "cannot read %s: %s", path,
                 openssl_errors());
        return false;
    }
    return true;
}

bool config_read(struct config *config, const char *path)
{
    *config = (struct config){.values = NCONF_new(NULL), .problem = "out of memory"};
    if (!config->values)
        return false;
    if (path)
        return read_file(config, path, false);

    char *in_force = CONF_get1_default_config_file();
    bool done = in_force && (!*in_force || read_file(config, in_force, !getenv("OPENSSL_CONF")));
    OPENSSL_free(in_force);
    return done;
}

void config_free(struct config *config)
{
    NCONF_free(config->values);
    free(config->path);
}

STACK_OF(CONF_VALUE) *config_entries(const struct config *config, const char *section)
{
    return section && config->path ? NCONF_get_section(config->values, section) : NULL;
}

const char *config_value(const struct config *config, const char *section, const char *key)
{
    STACK_OF(CONF_VALUE) *entries = config_entries(config, section);

    for (int i = 0; i < sk_CONF_VALUE_num(entries); i++) {
        const CONF_VALUE *entry = sk_CONF_VALUE_value(entries, i);

        if (strcmp(entry->name, key) == 0)
            return entry->value;
    }
    return NULL;
}

const char *config_module_section(const struct config *config, const char *module)
{
    return config_value(config, config_value(config, "default", "openssl_conf"), module);
}

const char *config_provider_section(const struct config *config, const char *provider)
{
    return config_value(config, config_module_section(config, "providers"), provider);
}

bool config_is_setting(const char *key)
{
    static const char *const keys[] = {
        "crossing", "poll_cpus", "exempt_programs", "activate", "identity", "module", "soft_load",
    };

    for (size_t i = 0; i < COUNT(keys); i++) {
        if (strcasecmp(key, keys[i]) == 0)
            return true;
    }
    return false;
}
