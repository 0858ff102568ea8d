/* virtinectl: picks the command. */
#include "cli.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const commands[] = {
    &doctor_command,
    &protect_command,
    &run_command,
    &status_command,
};

static void print_usage(FILE *out)
{
    fputs("usage: virtinectl COMMAND [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'virtinectl COMMAND --help' tells more. 'virtinectl --version' shows the version.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    const char *name = argv[0];

    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        printf("virtinectl %s (%s)\n", VIRTINE_VERSION, OpenSSL_version(OPENSSL_VERSION));
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i]->run(argc, argv);
    }
    complain("there is no command '%s'; see 'virtinectl --help'", name);
    return EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_TROUBLE;
    }
    /* Each command loads the config that it means to, and sees the errors. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);

    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("cannot write the output: %s", strerror(errno));
        return EXIT_TROUBLE;
    }
    return status;
}
