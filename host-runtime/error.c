#include "error.h"

#include <stdarg.h>
#include <stdio.h>

void vt_set_error(struct virtine_error *error, enum virtine_status status, const char *format, ...)
{
    va_list args;

    error->status = status;
    va_start(args, format);
    if (vsnprintf(error->message, sizeof error->message, format, args) < 0)
        error->message[0] = '\0';
    va_end(args);
    for (char *c = error->message; *c != '\0'; c++) {
        if (*c < ' ' || *c > '~')
            *c = '?';
    }
}
