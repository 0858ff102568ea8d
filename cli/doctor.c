/* virtinectl doctor: whether a program started here and now would have its AES isolated. */
#include "aes.h"
#include "cli.h"
#include "machine.h"
#include "overlay.h"
#include "paths.h"
#include "report.h"

#include <getopt.h>
#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/provider.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFERENCE "default_properties = ?provider=" PROVIDER_NAME

static const char *setting_of(const struct config *config, const char *key)
{
    return config_value(config, config_provider_section(config, PROVIDER_NAME), key);
}

static bool check_module(const char *path)
{
    OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();
    OSSL_PROVIDER *provider = library ? OSSL_PROVIDER_load(library, path) : NULL;
    const char *version = "?", *build = "?";
    OSSL_PARAM request[] = {
        OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_VERSION, (void *)&version, 0),
        OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_BUILDINFO, (void *)&build, 0),
        OSSL_PARAM_END,
    };

    if (provider) {
        OSSL_PROVIDER_get_params(provider, request);
        report(GOOD, "module", "%s, version %s (%s)", path, version, build);
        OSSL_PROVIDER_unload(provider);
    } else {
        report(FAIL, "module", "cannot load %s: %s", path, openssl_errors());
        report_fix("install the package, or set `module` in the provider's section to its path");
    }
    OSSL_LIB_CTX_free(library);
    return provider != NULL;
}

static void note_slips(const struct config *config)
{
    const char *diagnostics = config_value(config, "default", "config_diagnostics");
    STACK_OF(CONF_VALUE) *entries =
        config_entries(config, config_provider_section(config, PROVIDER_NAME));

    if (!diagnostics || strtol(diagnostics, NULL, 10) == 0)
        report(NOTE, "config", "without config_diagnostics = 1, a later mistake goes unnoticed");
    for (int i = 0; i < sk_CONF_VALUE_num(entries); i++) {
        const char *key = sk_CONF_VALUE_value(entries, i)->name;

        if (!config_is_setting(key))
            report(NOTE, "config", "'%s' is not a setting of the provider, and is ignored", key);
    }
}

/* Applies the config to the default library context. Returns whether it enables the provider. */
static bool check_config(const struct config *config)
{
    if (config->path && CONF_modules_load(config->values, NULL, 0) <= 0) {
        report(FAIL, "config", "%s does not load: %s", config->path, openssl_errors());
        report_fix("correct that file; compare it with %s", shipped_config_path());
        return false;
    }
    bool loaded = OSSL_PROVIDER_available(NULL, PROVIDER_NAME);
    if (!loaded && setting_of(config, "activate")) {
        report(FAIL, "config", "%s names the provider, but OpenSSL went on without it",
               config->path);
        report_fix("make sure that the module loads, and that its section has activate = 1");
        return false;
    }
    if (!loaded) {
        report(FAIL, "config", "%s does not enable the provider",
               config->path ? config->path : "an empty config");
        report_fix("start programs with 'virtinectl run -- COMMAND' (this one too), or set "
                   "OPENSSL_CONF=%s",
                   shipped_config_path());
        return false;
    }
    report(GOOD, "config", "%s enables the provider", config->path);
    note_slips(config);
    return true;
}

static bool check_answer(OSSL_LIB_CTX *library)
{
    const char *problem = aes_self_test(library);

    if (problem) {
        report(FAIL, "self-test", "%s", problem);
        report_fix("mend that cause; the config also needs " PREFERENCE);
    } else {
        report(GOOD, "self-test", "a virtine gave the known answer for AES-128-CBC");
    }
    return !problem;
}

static void check_ciphers(void)
{
    unsigned total;
    char *escapes = aes_escapes(NULL, &total);

    if (escapes && !*escapes) {
        report(GOOD, "ciphers", "all %u AES ciphers reach a virtine", total);
    } else {
        report(FAIL, "ciphers", "these do not reach a virtine: %s", escapes ? escapes : "unknown");
        report_fix("set " PREFERENCE "; if it is set, this OpenSSL has ciphers that need a newer "
                   "provider");
    }
    free(escapes);
}

/* Ways past the provider that a fetch does not show. */
static void check_bypasses(const struct config *config)
{
    const char *tls = config_module_section(config, "ssl_conf");
    const char *options =
        config_value(config, config_value(config, tls, "system_default"), "Options");
    const char *ktls = options ? strcasestr(options, "KTLS") : NULL;
    const char *exempt = setting_of(config, "exempt_programs");

    if (ktls && (ktls == options || ktls[-1] != '-')) {
        report(FAIL, "bypass", "with the KTLS option, the kernel encrypts TLS records");
        report_fix("remove KTLS from Options in the system_default section");
    }
    if (config_module_section(config, "engines"))
        report(NOTE, "bypass", "the config loads engines, and one that offers AES comes first");
    if (exempt && *exempt)
        report(NOTE, "bypass", "these programs keep the default provider: %s", exempt);
    report(NOTE, "bypass", "not covered: the random generator, kTLS, OpenVPN's DCO, AES_encrypt()");
}

/* Returns a library context with the shipped settings but for these, or NULL. */
static OSSL_LIB_CTX *open_library(const char *module, const char *crossing)
{
    const struct setting settings[] = {{"module", module}, {"crossing", crossing}};
    char *text = overlay_text(&(struct config){0}, settings, COUNT(settings));
    OSSL_LIB_CTX *library = text ? OSSL_LIB_CTX_new() : NULL;

    if (library && overlay_load(library, text) != NULL) {
        OSSL_LIB_CTX_free(library);
        library = NULL;
    }
    free(text);
    return library;
}

/* Frees `library`. Returns the microseconds for a small call, or 0. A crossing that `must_beat` a
 * time is a polled one, which means nothing if its thread had to share a CPU. */
static double measure(const char *name, OSSL_LIB_CTX *library, double must_beat)
{
    struct aes_timing small = {0}, large;

    if (!library || !aes_time(library, 16, &small) || !aes_time(library, AES_TIMING_MAX, &large))
        report(NOTE, name, "could not be measured: %s", openssl_errors());
    else if (must_beat > 0 && !(small.polled && small.microseconds < must_beat))
        report(NOTE, name, "could not be measured: no second CPU was free");
    else
        report(GOOD, name, "%7.2f us for 16 bytes, %7.2f us for 16 KiB", small.microseconds,
               large.microseconds);
    OSSL_LIB_CTX_free(library);
    return small.microseconds;
}

/* With the provider not enabled, shows whether it would work if it were. */
static bool check_answer_with_shipped_config(const char *module)
{
    OSSL_LIB_CTX *library = open_library(module, "direct");
    bool works = library && check_answer(library);

    OSSL_LIB_CTX_free(library);
    return works;
}

static void examine(void)
{
    struct config config;
    bool readable = config_read(&config, NULL);
    const char *configured = readable ? setting_of(&config, "module") : NULL;
    const char *module = configured ? configured : module_path();

    check_cpu();
    bool usable = check_kvm();
    usable &= check_module(module);
    if (!readable) {
        report(FAIL, "config", "%s", config.problem);
        report_fix("correct that file, or set OPENSSL_CONF=%s", shipped_config_path());
    }

    bool enabled = readable && check_config(&config);
    if (usable && (enabled ? check_answer(NULL) : check_answer_with_shipped_config(module))) {
        double direct = measure("direct", open_library(module, "direct"), 0);

        measure("polled", open_library(module, "polled"), direct);
        measure("native", OSSL_LIB_CTX_new(), 0);
    }
    if (enabled) {
        check_ciphers();
        check_bypasses(&config);
    }
    config_free(&config);
}

static int doctor(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = getopt_long(argc, argv, "h", options, NULL);

    if (option != -1)
        help_or_refuse(&doctor_command, option, EXIT_TROUBLE);
    if (optind < argc) {
        complain("doctor takes no arguments; to check a config, name it in OPENSSL_CONF");
        return EXIT_TROUBLE;
    }
    examine();
    printf("\nAES is %s.\n", report_has_failure() ? "NOT isolated" : "isolated");
    return report_has_failure() ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
    .name = "doctor",
    .arguments = "",
    .summary = "Check that AES is isolated, and say how to mend what is wrong.",
    .details = "Checks the CPU, KVM, the module and the config in force, for this user and\n"
               "this OPENSSL_CONF. Runs a known-answer test in a virtine, times both crossings,\n"
               "and lists any AES that would not reach a virtine.\n\n"
               "Exits with 0 if AES is isolated, 1 if it is not, and 2 on an error.\n",
    .run = doctor,
};
