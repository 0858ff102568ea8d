/* Says what a guest did wrong, and where. */
#ifndef VT_FAULT_H
#define VT_FAULT_H

#include "vm.h"

/* For a guest that stopped other than at the doorbell. */
void vt_fault_explain(const struct vt_vm *vm, struct virtine_error *error);

/* Appends the name of the function at a guest address to the message, if there is one. */
void vt_fault_locate(const struct vt_image *image, uint64_t address, struct virtine_error *error);

#endif
