/* What generated stubs call: a pool for each config, made on first use, and the failure policy. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <virtine.h>
#include <virtine/stub.h>

#include "error.h"
#include "globals.h"
#include "slot.h"

struct virtine_stub_pool {
    const struct virtine_config *config;
    struct virtine_pool *pool;
    struct vt_baseline *baseline;
    struct virtine_stub_pool *next;
};

const struct virtine_config virtine_permissive_config = {
    .hypercalls = VIRTINE_ALLOW_BUILT_IN,
    .stdio = true,
    .write_files = true,
};

static _Thread_local struct virtine_attempt *current_attempt;

void virtine_attempt_begin(struct virtine_attempt *attempt, void (*function)(void),
                           struct virtine_error *error)
{
    error->status = VIRTINE_OK;
    error->message[0] = '\0';
    *attempt = (struct virtine_attempt){function, error, current_attempt};
    current_attempt = attempt;
}

bool virtine_attempt_end(struct virtine_attempt *attempt)
{
    current_attempt = attempt->outer;
    return attempt->error->status == VIRTINE_OK;
}

/* The stub has no way to return an error, and its result must not be taken for one. */
static void report(const struct virtine_function *function, void (*stub)(void),
                   const struct virtine_error *error)
{
    if (current_attempt == NULL || current_attempt->function != stub) {
        /* The message for a guest's own fault starts with the name already. */
        bool named = function == NULL || vt_is_guests_fault(error->status);

        fflush(stdout);
        fprintf(stderr, "%s: a virtine failed: %s%s%s\n", program_invocation_short_name,
                named ? "" : function->name, named ? "" : ": ", error->message);
        abort();
    }
    if (current_attempt->error->status == VIRTINE_OK)
        *current_attempt->error = *error;
}

static void close_pool(struct virtine_stub_pool *made)
{
    virtine_pool_close(made->pool);
    free(made->baseline);
    free(made);
}

static bool run_setup(const struct virtine_program *program, struct virtine_stub_pool *made,
                      struct virtine_error *error)
{
    struct virtine_arg patches;

    made->baseline = vt_globals_baseline(program, error);
    if (made->baseline == NULL || !vt_globals_pack(program->setup, NULL, &patches, error))
        return false;

    bool done = virtine_snapshot(made->pool, program->setup->entry, &patches, 1, error);
    free(patches.data);
    return done;
}

static struct virtine_stub_pool *open_pool(const struct virtine_program *program,
                                           const struct virtine_config *config,
                                           struct virtine_error *error)
{
    struct virtine_stub_pool *made = calloc(1, sizeof *made);

    if (made == NULL) {
        vt_set_error(error, VIRTINE_NO_RESOURCES, "no memory for a pool");
        return NULL;
    }
    made->config = config;
    made->pool = virtine_pool_open(program->image, config, error);
    if (made->pool != NULL && (program->setup == NULL || run_setup(program, made, error)))
        return made;
    close_pool(made);
    return NULL;
}

/* Takes no lock, which a fork could leave held. Threads that race to the first call may each make
 * a pool, of which one is kept. */
static struct virtine_stub_pool *find_pool(struct virtine_program *program,
                                           const struct virtine_config *config,
                                           struct virtine_error *error)
{
    struct virtine_stub_pool *first = __atomic_load_n(&program->pools, __ATOMIC_ACQUIRE);
    struct virtine_stub_pool *made = NULL;

    for (;;) {
        for (struct virtine_stub_pool *each = first; each != NULL; each = each->next) {
            if (each->config != config)
                continue;
            if (made != NULL)
                close_pool(made);
            return each;
        }
        if (made == NULL && (made = open_pool(program, config, error)) == NULL)
            return NULL;
        made->next = first;
        if (__atomic_compare_exchange_n(&program->pools, &first, made, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            return made;
    }
}

static bool call(const struct virtine_function *function, const struct virtine_config *config,
                 struct virtine_arg *args, unsigned count, struct virtine_error *error)
{
    if (function == NULL)
        return vt_fail(error, VIRTINE_BAD_IMAGE,
                       "the program has no image; link it with virtine-cc");
    /* What the program has printed comes before what the guest prints. */
    if (config != NULL && config->stdio)
        fflush(stdout);

    const struct virtine_stub_pool *found = find_pool(function->program, config, error);
    if (found == NULL || !vt_globals_pack(function, found->baseline, &args[count], error))
        return false;

    void *patches = args[count].data;
    bool done = virtine_call(found->pool, function->entry, args, count + (patches != NULL), error);
    free(patches);
    return done;
}

void virtine_stub_call(const struct virtine_function *function, void (*stub)(void),
                       const struct virtine_config *config, struct virtine_arg *args,
                       unsigned count)
{
    struct virtine_attempt *attempt = current_attempt;
    struct virtine_error error;
    int callers_errno = errno;

    /* A hypercall's handler may call virtines too, and has not asked for a checked call. */
    current_attempt = NULL;
    bool done = call(function, config, args, count, &error);
    current_attempt = attempt;
    if (!done)
        report(function, stub, &error);
    errno = callers_errno;
}

char *virtine_stub_call_string(const struct virtine_function *function, void (*stub)(void),
                               const struct virtine_config *config, struct virtine_arg *args,
                               unsigned count, size_t limit)
{
    struct virtine_stream result = {.out = limit < VIRTINE_ARGS_MAX ? malloc(limit + 1) : NULL,
                                    .out_capacity = limit + 1};
    struct virtine_error error;

    if (result.out == NULL) {
        vt_set_error(&error, VIRTINE_NO_RESOURCES, "no room for a result of %zu bytes", limit);
        report(function, stub, &error);
        return NULL;
    }
    args[count] = (struct virtine_arg){VIRTINE_ARG_STREAM, &result, 0};
    virtine_stub_call(function, stub, config, args, count + 1);
    if (result.out_size == 0) {
        free(result.out);
        return NULL;
    }

    /* The guest may have left out the terminator. */
    ((char *)result.out)[result.out_size - 1] = '\0';
    char *shrunk = realloc(result.out, result.out_size);
    return shrunk != NULL ? shrunk : result.out;
}
