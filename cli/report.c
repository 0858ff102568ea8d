#include "report.h"

#include <stdarg.h>
#include <stdio.h>

static bool failed;

void report(enum verdict verdict, const char *topic, const char *format, ...)
{
    static const char *const labels[] = {[GOOD] = "ok", [NOTE] = "note", [FAIL] = "FAIL"};
    va_list arguments;

    failed |= verdict == FAIL;
    printf("%-5s %-9s ", labels[verdict], topic);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void report_fix(const char *format, ...)
{
    va_list arguments;

    printf("%-15s Fix: ", "");
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

bool report_has_failure(void)
{
    return failed;
}
