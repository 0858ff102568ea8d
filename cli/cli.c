#include "cli.h"

#include <openssl/err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void complain(const char *format, ...)
{
    va_list arguments;

    fputs("virtinectl: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void help_or_refuse(const struct command *command, int option, int failure)
{
    if (option != 'h') {
        complain("see 'virtinectl %s --help'", command->name);
        exit(failure);
    }
    printf("usage: virtinectl %s%s%s\n\n%s\n\n%s", command->name, *command->arguments ? " " : "",
           command->arguments, command->summary, command->details);
    exit(EXIT_SUCCESS);
}

const char *openssl_errors(void)
{
    static char line[1024];
    const char *detail = "";

    /* The oldest error is the cause. Those after it name the callers, which helps only if the cause
     * came with no detail. */
    unsigned long code = ERR_peek_error();
    if (code == 0)
        return "OpenSSL gave no reason";
    while (ERR_peek_error_data(&detail, NULL) && !*detail)
        ERR_get_error();

    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    snprintf(line, sizeof(line), "%s%s%s", reason ? reason : "", reason && *detail ? ": " : "",
             detail);
    ERR_clear_error();
    return line;
}
