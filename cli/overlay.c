/* In an OpenSSL config a section may be opened again, and a key's last value wins. So the overlay
 * includes the base and then adds to the base's own sections, whatever they are called. */
#include "overlay.h"

#include "cli.h"
#include "paths.h"

#include <ctype.h>
#include <openssl/provider.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct overlay {
    FILE *out;
    const struct config *base;
    const struct config *shipped;
    const char *init_section;
};

/* Quotes keep `$`, `#` and spaces literal, but a line break can only be written outside them. */
static void write_quoted(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '\n' || *text == '\r')
            fprintf(out, "\"\\%c\"", *text == '\n' ? 'n' : 'r');
        else
            fprintf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    }
    fputs("\"\n", out);
}

static void set(struct overlay *overlay, const char *section, const char *key, const char *value)
{
    fputc('[', overlay->out);
    for (; *section; section++) {
        bool plain = isalnum((unsigned char)*section) || *section == '_';

        fprintf(overlay->out, "%s%c", plain ? "" : "\\", *section);
    }
    fprintf(overlay->out, "]\n%s = ", key);
    write_quoted(overlay->out, value);
}

/* The section that `key` names in `parent`. If the base has none, it becomes `fallback`. */
static const char *subsection(struct overlay *overlay, const char *parent, const char *key,
                              const char *fallback)
{
    const char *name = config_value(overlay->base, parent, key);

    if (!name)
        set(overlay, parent, key, fallback);
    return name ? name : fallback;
}

static bool is_activated(const struct config *config, const char *section)
{
    static const char *const refusals[] = {"0", "no", "false", "off"};
    const char *value = config_value(config, section, "activate");

    for (size_t i = 0; value && i < COUNT(refusals); i++) {
        if (strcasecmp(value, refusals[i]) == 0)
            return false;
    }
    return value != NULL;
}

/* OpenSSL supplies the default provider unasked only while the config activates no other. */
static bool has_default_provider(const struct config *config)
{
    const char *section = config_module_section(config, "providers");
    STACK_OF(CONF_VALUE) *providers = config_entries(config, section);
    bool others = false;

    for (int i = 0; i < sk_CONF_VALUE_num(providers); i++)
        others |= is_activated(config, sk_CONF_VALUE_value(providers, i)->value);
    return !others || is_activated(config, config_provider_section(config, "default"));
}

static void keep_default_provider(struct overlay *overlay, const char *providers)
{
    const struct config *shipped = overlay->shipped;
    const char *properties =
        config_value(shipped, config_module_section(shipped, "random"), "properties");

    set(overlay, subsection(overlay, providers, "default", "virtinectl_default"), "activate", "1");
    if (properties && !config_module_section(overlay->base, "random"))
        set(overlay, subsection(overlay, overlay->init_section, "random", "virtinectl_random"),
            "properties", properties);
}

/* Returns the provider's section. */
static const char *add_provider(struct overlay *overlay, const char *providers)
{
    const char *section = subsection(overlay, providers, PROVIDER_NAME, "virtinectl_virtine");
    const char *shipped = config_provider_section(overlay->shipped, PROVIDER_NAME);

    if (!config_value(overlay->base, section, "module"))
        set(overlay, section, "module", module_path());
    if (!config_provider_section(overlay->base, PROVIDER_NAME)) {
        STACK_OF(CONF_VALUE) *entries = config_entries(overlay->shipped, shipped);

        for (int i = 0; i < sk_CONF_VALUE_num(entries); i++) {
            const CONF_VALUE *entry = sk_CONF_VALUE_value(entries, i);

            set(overlay, section, entry->name, entry->value);
        }
    }
    set(overlay, section, "activate", "1");
    return section;
}

/* A query may name `provider` only once, so one that already does is left as it is. */
static void prefer_provider(struct overlay *overlay)
{
    const char *section =
        subsection(overlay, overlay->init_section, "alg_section", "virtinectl_algorithms");
    const char *before = config_value(overlay->base, section, "default_properties");

    if (!before || !*before) {
        set(overlay, section, "default_properties", "?provider=" PROVIDER_NAME);
    } else if (!strstr(before, "provider")) {
        set(overlay, section, "default_properties", before);
        fputs("default_properties = ${default_properties},?provider=" PROVIDER_NAME "\n",
              overlay->out);
    }
}

static void write_overlay(struct overlay *overlay, const struct setting *settings, size_t count)
{
    fputs("# Written by 'virtinectl run'. Running programs may still need this file.\n",
          overlay->out);
    if (overlay->base->path) {
        fputs(".include ", overlay->out);
        write_quoted(overlay->out, overlay->base->path);
    }
    set(overlay, "default", "config_diagnostics", "1");
    overlay->init_section = subsection(overlay, "default", "openssl_conf", "virtinectl_init");

    const char *providers =
        subsection(overlay, overlay->init_section, "providers", "virtinectl_providers");
    if (has_default_provider(overlay->base))
        keep_default_provider(overlay, providers);
    const char *section = add_provider(overlay, providers);
    for (size_t i = 0; i < count; i++)
        set(overlay, section, settings[i].key, settings[i].value);
    prefer_provider(overlay);
}

char *overlay_text(const struct config *base, const struct setting *settings, size_t count)
{
    struct config shipped;
    char *text = NULL;
    size_t size;

    if (config_read(&shipped, shipped_config_path())) {
        FILE *out = open_memstream(&text, &size);

        if (out) {
            write_overlay(&(struct overlay){out, base, &shipped, NULL}, settings, count);
            fclose(out);
        }
    }
    if (!text)
        complain("%s", shipped.problem);
    config_free(&shipped);
    return text;
}

const char *overlay_load(OSSL_LIB_CTX *library, const char *text)
{
    BIO *in = BIO_new_mem_buf(text, -1);
    CONF *values = NCONF_new_ex(library, NULL);
    bool loaded = in && values && NCONF_load_bio(values, in, NULL) > 0 &&
                  CONF_modules_load(values, NULL, 0) > 0;

    NCONF_free(values);
    BIO_free(in);
    if (!loaded)
        return openssl_errors();
    /* OpenSSL goes on without a module that does not load, and keeps no error. */
    if (!OSSL_PROVIDER_available(library, PROVIDER_NAME))
        return "the module " PROVIDER_NAME ".so did not load; see 'virtinectl doctor'";
    return NULL;
}
