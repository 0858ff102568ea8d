#include "settings.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#include <openssl/params.h>

/* OpenSSL can only be asked for a name, and minds its case. Returns NULL for an empty value. */
static const char *setting(const struct provider *provider, const char *lower, const char *capital,
                           const char *upper)
{
    char *value = NULL;
    OSSL_PARAM params[] = {
        OSSL_PARAM_utf8_ptr(lower, &value, 0),
        OSSL_PARAM_utf8_ptr(capital, &value, 0),
        OSSL_PARAM_utf8_ptr(upper, &value, 0),
        OSSL_PARAM_END,
    };

    if (!provider->get_core_params(provider->handle, params) || value == NULL || *value == '\0')
        return NULL;
    return value;
}

bool settings_activated_it(const struct provider *provider)
{
    return setting(provider, "activate", "activate", "activate") != NULL;
}

bool settings_exempt_this_program(const struct provider *provider)
{
    const char *list = setting(provider, "exempt_programs", "Exempt_programs", "EXEMPT_PROGRAMS");
    /* The file that was run. Unlike argv[0], programs do not choose or rewrite it. */
    const char *path = (const char *)getauxval(AT_EXECFN);

    while (list != NULL && path != NULL && *(list += strspn(list, ", \t")) != '\0') {
        size_t length = strcspn(list, ", \t");
        const char *name = memchr(list, '/', length) != NULL ? path : basename(path);

        if (strlen(name) == length && memcmp(name, list, length) == 0)
            return true;
        list += length;
    }
    return false;
}

bool settings_read(const struct provider *provider, struct virtine_config *config,
                   struct virtine_error *error)
{
    static const char *const crossings[] = {
        [VIRTINE_DIRECT] = "direct",
        [VIRTINE_POLLED] = "polled",
        [VIRTINE_AUTO] = "auto",
    };
    const char *crossing = setting(provider, "crossing", "Crossing", "CROSSING");

    config->poll_cpus = setting(provider, "poll_cpus", "Poll_cpus", "POLL_CPUS");
    for (config->crossing = 0; config->crossing <= VIRTINE_AUTO; config->crossing++) {
        if (strcasecmp(crossing != NULL ? crossing : "auto", crossings[config->crossing]) == 0)
            return true;
    }
    error->status = VIRTINE_BAD_CALL;
    (void)snprintf(error->message, sizeof error->message,
                   "crossing is \"%.60s\" in the OpenSSL configuration; set it to auto, direct or "
                   "polled",
                   crossing);
    return false;
}
