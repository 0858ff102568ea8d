/* A virtine with no machine behind it: only the memory that the host reads after an exit. */
#ifndef TEST_MOCK_VM_H
#define TEST_MOCK_VM_H

#include "fuzz.h"
#include "host-runtime/vm.h"

extern const struct virtine_image test_image;

static inline void make_mock_vm(struct vt_vm *vm, struct vt_mould *mould)
{
    static struct virtine_window window;
    static struct kvm_run run;
    struct virtine_error error;

    require(vt_image_read(&mould->image, &test_image, &error));
    vm->mould = mould;
    vm->window = &window;
    vm->run = &run;
    vm->memory.areas[VT_AREA_STACK].address = VIRTINE_STACK_TOP - 4096;
    vm->memory.areas[VT_AREA_HYPERCALL] = (struct vt_area){
        .address = VIRTINE_HYPERCALL_DATA,
        .size = VIRTINE_HYPERCALL_DATA_MAX,
        .bytes = filled(VIRTINE_HYPERCALL_DATA_MAX, 0),
    };
}

#endif
