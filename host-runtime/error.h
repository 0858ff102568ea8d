/* The one way that the runtime reports a failure. */
#ifndef VT_ERROR_H
#define VT_ERROR_H

#include <virtine/runtime.h>

#define MUST_USE __attribute__((warn_unused_result))

/* Fills `error`. The format may use %m. Whatever is not printable ASCII becomes '?', since guests
 * and users supply some of the text. */
__attribute__((format(printf, 3, 4), cold)) void
vt_set_error(struct virtine_error *error, enum virtine_status status, const char *format, ...);

/* vt_set_error() as an expression that is false. */
#define vt_fail(...) (vt_set_error(__VA_ARGS__), false)

#endif
