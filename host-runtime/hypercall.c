#include "hypercall.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fault.h"

static const char *const built_in_names[VIRTINE_HC_USER] = {
    [VIRTINE_HC_READ] = " (read)",   [VIRTINE_HC_WRITE] = " (write)", [VIRTINE_HC_OPEN] = " (open)",
    [VIRTINE_HC_CLOSE] = " (close)", [VIRTINE_HC_SEEK] = " (seek)",   [VIRTINE_HC_STAT] = " (stat)",
    [VIRTINE_HC_FSTAT] = " (fstat)", [VIRTINE_HC_TIME] = " (time)",
};

static bool report_abort(const struct vt_vm *vm, struct virtine_error *error)
{
    char why[200];

    memcpy(why, vm->memory.areas[VT_AREA_HYPERCALL].bytes, sizeof why);
    why[sizeof why - 1] = '\0';
    return vt_fail(error, VIRTINE_ABORTED, "the guest gave up: %s", why);
}

static bool check_request(const struct vt_vm *vm, const struct virtine_hypercall_request *request,
                          struct virtine_error *error)
{
    uint64_t number = request->number;

    if (number >= VIRTINE_HC_LIMIT || (vm->mould->config.hypercalls & VIRTINE_ALLOW(number)) == 0) {
        const char *name = number < VIRTINE_HC_USER ? built_in_names[number] : NULL;

        vt_set_error(error, VIRTINE_DENIED,
                     "the guest made hypercall %" PRIu64 "%s, which is denied", number,
                     name != NULL ? name : "");
    } else if (request->size > VIRTINE_HYPERCALL_DATA_MAX ||
               request->capacity > VIRTINE_HYPERCALL_DATA_MAX) {
        vt_set_error(error, VIRTINE_BAD_REPLY, "the guest gave a false length in a hypercall");
    } else {
        return true;
    }
    vt_fault_locate(&vm->mould->image, request->caller, error);
    return false;
}

static int64_t handle(struct vt_hypercalls *hypercalls, const struct virtine_config *config,
                      struct virtine_hypercall *call)
{
    if (call->number < VIRTINE_HC_USER)
        return vt_files_serve(&hypercalls->files, config, hypercalls->args, hypercalls->count,
                              call);
    return config->handler != NULL ? config->handler(call, config->user) : -ENOSYS;
}

bool vt_hypercall_serve(struct vt_hypercalls *hypercalls, struct vt_vm *vm, uint32_t kind,
                        struct virtine_error *error)
{
    unsigned char *shared = vm->memory.areas[VT_AREA_HYPERCALL].bytes;
    struct virtine_hypercall_request request;
    struct virtine_hypercall call;

    if (kind == VIRTINE_REPLY_ABORT)
        return report_abort(vm, error);
    if (kind != VIRTINE_REPLY_HYPERCALL)
        return vt_fail(error, VIRTINE_BAD_REPLY, "the guest gave a reply of no known kind");

    request = *(volatile struct virtine_hypercall_request *)&vm->window->hypercall;
    if (!check_request(vm, &request, error))
        return false;
    if (hypercalls->data == NULL && (hypercalls->data = malloc(VIRTINE_HYPERCALL_DATA_MAX)) == NULL)
        return vt_fail(error, VIRTINE_NO_RESOURCES, "out of memory");

    call = (struct virtine_hypercall){
        .number = (unsigned)request.number,
        .args = {request.args[0], request.args[1], request.args[2], request.args[3]},
        .data = hypercalls->data,
        .size = request.size,
        .capacity = request.capacity,
    };
    memcpy(call.data, shared, request.size);
    /* A handler that sends back more than it wrote must not disclose our heap. */
    if (request.capacity > request.size)
        memset(call.data + request.size, 0, request.capacity - request.size);

    vm->window->hypercall_result = handle(hypercalls, &vm->mould->config, &call);
    if (call.reply_size > request.capacity)
        return vt_fail(error, VIRTINE_BAD_CALL,
                       "the handler of hypercall %" PRIu64 " sent back more than its capacity",
                       request.number);
    memcpy(shared, hypercalls->data, call.reply_size);
    vm->window->hypercall_reply_size = call.reply_size;
    if (call.reply_size > hypercalls->most_sent_back)
        hypercalls->most_sent_back = call.reply_size;
    return true;
}

void vt_hypercalls_end(struct vt_hypercalls *hypercalls, struct vt_vm *vm)
{
    if (hypercalls->files != NULL)
        vt_files_release(hypercalls->files);
    free(hypercalls->data);
    explicit_bzero(vm->memory.areas[VT_AREA_HYPERCALL].bytes, hypercalls->most_sent_back);
    vm->window->hypercall_result = 0;
    vm->window->hypercall_reply_size = 0;
}
