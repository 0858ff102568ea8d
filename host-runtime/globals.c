#include "globals.h"

#include <stdlib.h>
#include <string.h>

struct vt_baseline {
    const struct virtine_function *setup;
    char values[]; /* back to back, in the order of setup->globals */
};

struct packer {
    char *bytes;
    size_t size;
    size_t capacity;
    struct virtine_error *error;
};

struct vt_baseline *vt_globals_baseline(const struct virtine_program *program,
                                        struct virtine_error *error)
{
    const struct virtine_function *setup = program->setup;
    size_t size = 0;

    for (size_t i = 0; i < setup->global_count; i++)
        size += program->globals[setup->globals[i]].size;

    struct vt_baseline *baseline = malloc(sizeof *baseline + size);
    if (baseline == NULL) {
        vt_set_error(error, VIRTINE_NO_RESOURCES, "no memory for %zu bytes of globals", size);
        return NULL;
    }
    baseline->setup = setup;
    char *next = baseline->values;
    for (size_t i = 0; i < setup->global_count; i++) {
        const struct virtine_global *global = &program->globals[setup->globals[i]];

        next = mempcpy(next, global->address, global->size);
    }
    return baseline;
}

static bool add_patch(struct packer *packer, struct virtine_patch patch, const char *bytes)
{
    size_t extent = virtine_patch_extent(patch.size);

    if (packer->bytes == NULL || packer->capacity - packer->size < extent) {
        size_t capacity = 2 * packer->capacity + extent + 256;
        char *grown = realloc(packer->bytes, capacity);

        if (grown == NULL)
            return vt_fail(packer->error, VIRTINE_NO_RESOURCES, "no memory to copy the globals");
        packer->bytes = grown;
        packer->capacity = capacity;
    }
    char *next = mempcpy(packer->bytes + packer->size, &patch, sizeof patch);
    next = mempcpy(next, bytes + patch.offset, patch.size);
    packer->size += extent;
    memset(next, 0, (size_t)(packer->bytes + packer->size - next));
    return true;
}

/* The bounds cut a global into runs, of data and of pointers in turn. */
static bool add_global(struct packer *packer, const struct virtine_program *program, size_t number)
{
    const struct virtine_global *global = &program->globals[number];
    const char *bytes = global->address;
    size_t begin = 0;

    for (size_t run = 0; run <= global->pointer_bound_count; run++) {
        size_t end = run < global->pointer_bound_count ? global->pointer_bounds[run] : global->size;
        struct virtine_patch patch = {number, begin, end - begin};

        if (run % 2 == 0 && patch.size > 0 && !add_patch(packer, patch, bytes))
            return false;
        if (run % 2 == 1 &&
            memcmp(bytes + begin, (const char *)global->initial + begin, patch.size) != 0)
            return vt_fail(packer->error, VIRTINE_BAD_CALL,
                           "the program has changed a pointer in the global '%s', and a pointer "
                           "cannot be copied into a virtine; pass the data as an argument",
                           global->name);
        begin = end;
    }
    return true;
}

static bool add_globals(struct packer *packer, const struct virtine_function *function,
                        const struct vt_baseline *baseline)
{
    const struct virtine_program *program = function->program;
    size_t shared_count = baseline != NULL ? baseline->setup->global_count : 0;
    size_t own = 0, old = 0;

    /* Both lists are sorted. A call may reach what the set-up did, through pointers that it kept.
     */
    for (size_t shared = 0; shared <= shared_count; shared++) {
        size_t number = shared < shared_count ? baseline->setup->globals[shared] : SIZE_MAX;

        for (; own < function->global_count && function->globals[own] <= number; own++) {
            if (function->globals[own] < number &&
                !add_global(packer, program, function->globals[own]))
                return false;
        }
        if (shared == shared_count)
            break;

        const struct virtine_global *global = &program->globals[number];
        if (memcmp(global->address, baseline->values + old, global->size) != 0 &&
            !add_global(packer, program, number))
            return false;
        old += global->size;
    }
    return add_patch(packer, (struct virtine_patch){0}, "");
}

bool vt_globals_pack(const struct virtine_function *function, const struct vt_baseline *baseline,
                     struct virtine_arg *patches, struct virtine_error *error)
{
    struct packer packer = {.error = error};
    bool expected =
        function->global_count > 0 || (baseline != NULL && baseline->setup->global_count > 0);

    if (expected && !add_globals(&packer, function, baseline)) {
        free(packer.bytes);
        return false;
    }
    *patches = (struct virtine_arg){VIRTINE_ARG_IN, packer.bytes, packer.size};
    return true;
}
