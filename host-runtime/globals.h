/* Copies a program's globals into its virtines, as the patches of <virtine/stub.h>.
 *
 * A call gets the host's current value of each global that it can reach. The virtine_setup
 * functions may have changed some in the snapshot, so one that they can reach is sent only if the
 * host has changed it since. Pointers are never sent: a guest has its own to the same things, and
 * the call fails if the host has changed one.
 */
#ifndef VT_GLOBALS_H
#define VT_GLOBALS_H

#include <virtine/stub.h>

#include "error.h"

/* The host's values of the globals that the set-up functions can reach. */
struct vt_baseline;

/* Takes them now. free() releases the result. */
struct vt_baseline *vt_globals_baseline(const struct virtine_program *program,
                                        struct virtine_error *error);

/* Makes `patches` the argument for one call. Its data is to free(), and is NULL if the guest
 * expects none. `baseline` is NULL unless the set-up functions have run. */
MUST_USE bool vt_globals_pack(const struct virtine_function *function,
                              const struct vt_baseline *baseline, struct virtine_arg *patches,
                              struct virtine_error *error);

#endif
