/* The doctor's findings, one to a line. */
#ifndef REPORT_H
#define REPORT_H

#include <stdbool.h>

enum verdict {
    GOOD,
    NOTE,
    FAIL
};

__attribute__((format(printf, 3, 4))) void report(enum verdict verdict, const char *topic,
                                                  const char *format, ...);

/* Says how to mend the last finding. */
__attribute__((format(printf, 1, 2))) void report_fix(const char *format, ...);

bool report_has_failure(void);

#endif
