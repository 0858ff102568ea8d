/* What the commands of virtinectl share. */
#ifndef CLI_H
#define CLI_H

#define PROVIDER_NAME "virtine"
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* 0 and 1 are a command's answer, yes or no. This means that it could not give one. */
#define EXIT_TROUBLE 2

struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    const char *details; /* for `virtinectl NAME --help` */
    /* `argv` starts at the command's name. Returns the exit status. */
    int (*run)(int argc, char **argv);
};

extern const struct command doctor_command;
extern const struct command protect_command;
extern const struct command run_command;
extern const struct command status_command;

/* Prints "virtinectl: " and the message on standard error. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* Answers an option that the command does not handle itself: 'h' prints its help and exits with 0;
 * anything else, which getopt has already named, exits with `failure`. */
_Noreturn void help_or_refuse(const struct command *command, int option, int failure);

/* Empties OpenSSL's error stack into one line, which lasts until the next call. */
const char *openssl_errors(void);

#endif
