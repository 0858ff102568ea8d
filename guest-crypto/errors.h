/* Takes the place of OpenSSL's error queue, and keeps the reasons for the host to raise again. */
#ifndef GUEST_ERRORS_H
#define GUEST_ERRORS_H

#include <stdint.h>

#define GUEST_MOST_ERRORS 6

/* Each code is as ERR_PACK() makes it. The list ends at the first 0. */
struct guest_errors {
    uint32_t codes[GUEST_MOST_ERRORS];
};

/* Returns the errors raised since the last time, oldest first. */
struct guest_errors guest_errors_take(void);

#endif
