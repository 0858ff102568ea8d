/* glibc's standard streams are variables, where newlib's are macros. */
#include <stdio.h>

FILE *virtine_glibc_stdin;
FILE *virtine_glibc_stdout;
FILE *virtine_glibc_stderr;

__attribute__((constructor(0))) static void name_streams(void)
{
    virtine_glibc_stdin = stdin;
    virtine_glibc_stdout = stdout;
    virtine_glibc_stderr = stderr;
}
