/* The built-in hypercalls, and the descriptors that one call may reach. */
#ifndef VT_FILES_H
#define VT_FILES_H

#include <virtine/runtime.h>

/* What one call has opened. */
struct vt_files;

/* Serves a hypercall below VIRTINE_HC_USER that the policy has allowed. `*files` starts as NULL
 * for each virtine call, whose arguments are `args`. Returns the result, or a negative errno. */
int64_t vt_files_serve(struct vt_files **files, const struct virtine_config *config,
                       const struct virtine_arg *args, unsigned count,
                       struct virtine_hypercall *call);

/* Closes what the guest left open. Called at the end of a call that set `*files`. */
void vt_files_release(struct vt_files *files);

#endif
