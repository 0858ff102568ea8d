/* What a guest may ask for in the middle of a call, and the policy that judges it. */
#ifndef VT_HYPERCALL_H
#define VT_HYPERCALL_H

#include "files.h"
#include "vm.h"

/* The hypercalls of one virtine call. Starts as zeros, but for `args` and `count`. */
struct vt_hypercalls {
    const struct virtine_arg *args;
    unsigned count;
    unsigned char *data; /* the handler's private copy */
    size_t most_sent_back;
    struct vt_files *files;
};

/* Answers a reply other than VIRTINE_REPLY_DONE. Returns true if the guest may carry on. */
MUST_USE bool vt_hypercall_serve(struct vt_hypercalls *hypercalls, struct vt_vm *vm, uint32_t kind,
                                 struct virtine_error *error);

void vt_hypercalls_end(struct vt_hypercalls *hypercalls, struct vt_vm *vm);

#endif
