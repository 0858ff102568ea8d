/* The pool's secret, kept for starting new virtines in a locked page that nothing can read and
 * that core dumps leave out. It survives fork. All functions need the process lock. */
#ifndef VT_SECRET_H
#define VT_SECRET_H

#include "descriptor.h"

struct vt_secret;

MUST_USE struct vt_secret *vt_secret_new(struct virtine_error *error);

/* Puts it into the vCPU's MMX registers. */
MUST_USE bool vt_secret_install(struct vt_secret *secret, const struct vt_descriptor *vcpu,
                                struct virtine_error *error);

/* Accepts NULL. */
void vt_secret_free(struct vt_secret *secret);

#endif
