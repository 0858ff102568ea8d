/* virtinectl run: runs a command with the provider enabled. */
#include "aes.h"
#include "cli.h"
#include "overlay.h"
#include "store.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As env(1) has them, to stay clear of the command's own. */
enum {
    EXIT_NOT_STARTED = 125,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127
};

#define MAX_SETTINGS 32

/* Splits `text` in place. */
static bool parse_setting(char *text, struct setting *setting)
{
    char *equals = strchr(text, '=');

    if (!equals) {
        complain("--set takes KEY=VALUE, as in crossing=direct, not '%s'", text);
        return false;
    }
    *equals = '\0';
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (!config_is_setting(text)) {
        complain("there is no setting '%s'; see 'man openssl-virtine.cnf'", text);
        return false;
    }
    *setting = (struct setting){text, equals + 1};
    return true;
}

static bool isolates_aes(const char *config_text)
{
    const char *problem = overlay_load(NULL, config_text);

    if (!problem)
        problem = aes_self_test(NULL);
    if (problem)
        complain("not starting the command, because AES would not run in a virtine: %s", problem);
    return !problem;
}

static bool enable_provider(const struct setting *settings, size_t count)
{
    struct config base;
    char *text = NULL;

    if (config_read(&base, NULL))
        text = overlay_text(&base, settings, count);
    else
        complain("%s", base.problem);
    config_free(&base);

    const char *path = text && isolates_aes(text) ? store_config(text) : NULL;
    free(text);
    return path && setenv("OPENSSL_CONF", path, true) == 0;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"set", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct setting settings[MAX_SETTINGS];
    size_t count = 0;

    for (int option; (option = getopt_long(argc, argv, "+h", options, NULL)) != -1;) {
        if (option != 's')
            help_or_refuse(&run_command, option, EXIT_NOT_STARTED);
        if (count == MAX_SETTINGS) {
            complain("run takes at most %d settings", MAX_SETTINGS);
            return EXIT_NOT_STARTED;
        }
        if (!parse_setting(optarg, &settings[count++]))
            return EXIT_NOT_STARTED;
    }
    if (optind == argc) {
        complain("run needs a command, as in 'virtinectl run -- openssl list -providers'");
        return EXIT_NOT_STARTED;
    }
    if (!enable_provider(settings, count))
        return EXIT_NOT_STARTED;

    execvp(argv[optind], argv + optind);
    int problem = errno;
    complain("cannot run '%s': %s", argv[optind], strerror(problem));
    return problem == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

const struct command run_command = {
    .name = "run",
    .arguments = "[--set KEY=VALUE]... -- COMMAND [ARGUMENT...]",
    .summary = "Run a command with the provider enabled.",
    .details = "The command gets an OPENSSL_CONF that includes the config now in force, so every\n"
               "other setting stays. It is not started unless AES really runs in a virtine.\n\n"
               "  --set KEY=VALUE  a key of the provider's section, such as crossing=direct\n\n"
               "Exits with the command's status; or 125 if the provider could not be enabled,\n"
               "126 if the command could not be run, and 127 if it was not found.\n",
    .run = run,
};
